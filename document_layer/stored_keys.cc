#include "document_layer/stored_keys.h"

#include <algorithm>

#include "base/wording.h"
#include "document_layer/bson/compare.h"
#include "document_layer/bson/text.h"
#include "document_layer/commands/request.h"
#include "document_layer/database.h"
#include "document_layer/index/index_keys.h"
#include "document_layer/table.h"

namespace gemel::document {
namespace {

using bson::Value;
using storage::kDefaultSpace;

constexpr std::size_t kMostValueBytes = 200;
constexpr std::size_t kMostFields = 100;
constexpr std::size_t kMostEntriesPerIndex = 20;
constexpr std::size_t kMostOplogEntries = 5;
constexpr int kOplogEntriesToSearch = 1000;

struct Verb {
  std::string_view name;
  std::string_view word;
};
constexpr Verb kVerbs[] = {{"i", "insert"}, {"u", "update"}, {"d", "delete"}};

std::string Show(Value value) { return Shortened(bson::ToText(value), kMostValueBytes); }

/// A command line has no types, so the text may stand for several values: 7 and "7".
std::vector<bson::OwnedValue> IdsSpelledBy(std::string_view text) {
  std::vector<bson::OwnedValue> ids{bson::OwnedValue(text)};
  // Whatever split the command into words may have taken the quotes away.
  std::string digits(text.starts_with("ObjectId") ? text.substr(text.find('(') + 1) : text);
  std::erase_if(digits, [](char c) { return c == '"' || c == '\'' || c == ')'; });
  if (const auto bytes = FromHex(digits); bytes && bytes->size() == bson::kObjectIdSize) {
    ids.emplace_back(Value(bson::Type::kObjectId, *bytes));
    return ids;
  }
  try {
    const std::string holder = bson::FromText(fmt::format("{{id: {}}}", text));
    const Value id = bson::Document(holder).First().value;
    if (!id.IsIdenticalTo(text) && !id.is_array()) ids.emplace_back(id);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): then it is only a string.
  }
  return ids;
}

class Lister {
 public:
  Lister(State& state, const Collection& collection) : state_(state), collection_(collection) {}

  KeyListing List(const KeyQuery& query) && {
    if (query.key) {
      ids_ = IdsSpelledBy(*query.key);
      AddNamedDocuments();
    } else {
      AddFirstDocuments(query.limit);
    }
    AddOplog();
    return std::move(listing_);
  }

 private:
  void AddNamedDocuments() {
    if (!collection_.has_id_index()) Fail(Code::kBadValue, "this collection has no _id index");
    for (const bson::OwnedValue& id : ids_) {
      if (const std::optional<Row> row = collection_.FindById(state_.store, id.get(), buffer_)) {
        const std::string copy(row->document.bytes());  // It would not outlast the next look-up.
        AddDocument(row->record, bson::Document(copy));
      }
    }
  }

  void AddFirstDocuments(std::size_t limit) {
    const auto cursor = state_.engine.Scan(kDefaultSpace, RecordsFrom(collection_.id, 0));
    for (cursor->SeekToFirst(); cursor->valid() && limit > 0; cursor->Next(), --limit) {
      AddDocument(RecordOfKey(cursor->key()), collection_.Decode(cursor->value(), buffer_));
    }
    listing_.has_more = cursor->valid();
  }

  void AddDocument(RecordId record, bson::Document document) {
    StoredKey shown{RecordKey(collection_.id, record), "document",
                    fmt::format("record {}, {} bytes of BSON", record, document.bytes().size())};
    for (const bson::Field& field : document) {
      if (shown.cells.size() == kMostFields) break;
      shown.cells.push_back({.column = std::string(field.name), .value = Show(field.value)});
    }
    if (const std::size_t left_out = document.CountFields() - shown.cells.size(); left_out > 0) {
      shown.cells.push_back({.column = fmt::format("({} more)", left_out), .state = ""});
    }
    listing_.keys.push_back(std::move(shown));
    for (const std::shared_ptr<Index>& index : collection_.indexes) {
      if (index->ready()) AddEntries(*index, record, document);
    }
  }

  void AddEntries(const Index& index, RecordId record, bson::Document document) {
    IndexKeys keys;
    keys.Collect(index, document, record);
    const std::span<const IndexEntry> entries = keys.entries();
    for (const IndexEntry& entry : entries.first(std::min(entries.size(), kMostEntriesPerIndex))) {
      if (!state_.engine.Get(kDefaultSpace, entry.key)) continue;
      const std::string values = keys.Describe(index, entry);
      const bson::Document named(values);
      listing_.keys.push_back({entry.key, "index entry",
                               fmt::format("of {}: {} leads to record {}", index.name,
                                           named.empty() ? "it" : Show(named), record)});
    }
  }

  bool Concerns(bson::Document entry) const {
    if (!entry.Get("ns").IsIdenticalTo(collection_.full_name())) return false;
    const Value changed = entry.Get("o2").is_document() ? entry.Get("o2") : entry.Get("o");
    return ids_.empty() || std::ranges::any_of(ids_, [&](const bson::OwnedValue& id) {
             return std::is_eq(bson::Compare(changed.document().Get("_id"), id.get()));
           });
  }

  void AddOplog() {
    const auto cursor = state_.engine.Scan(kDefaultSpace, RecordsFrom(kOplogId, 0));
    std::vector<StoredKey> latest;
    cursor->SeekToLast();
    for (int left = kOplogEntriesToSearch;
         left > 0 && cursor->valid() && latest.size() < kMostOplogEntries; --left, cursor->Prev()) {
      const bson::Document entry(cursor->value());
      const Verb* verb = FindRow(kVerbs, entry.Get("op").string());
      if (verb == nullptr || !Concerns(entry)) continue;
      const Duration wall = std::chrono::milliseconds(entry.Get("wall").date());
      const Value updated = entry.Get("o2");
      latest.push_back({std::string(cursor->key()),
                        "oplog entry",
                        Show(entry.Get("ts")),
                        {{.column = std::string(verb->word),
                          .value = Show(entry.Get("o")),
                          .timestamp = wall.count(),
                          .detail = verb->name == "u" ? "of " + Show(updated) : ""}}});
    }
    listing_.keys.insert(listing_.keys.end(), latest.rbegin(), latest.rend());
  }

  State& state_;
  const Collection& collection_;
  std::vector<bson::OwnedValue> ids_;
  std::string buffer_;
  KeyListing listing_;
};

}  // namespace

std::optional<KeyListing> ListKeys(Database& database, const KeyQuery& query) {
  const std::shared_ptr<Collection> collection =
      database.state().catalog.Find(query.database, query.table);
  if (collection == nullptr) return std::nullopt;
  return Lister(database.state(), *collection).List(query);
}

}  // namespace gemel::document
