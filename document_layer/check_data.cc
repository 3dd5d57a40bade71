#include "document_layer/check_data.h"

#include <set>

#include "base/wording.h"
#include "document_layer/bson/text.h"
#include "document_layer/bson/validate.h"
#include "document_layer/index/index_keys.h"
#include "document_layer/index/key_version.h"
#include "document_layer/store/catalog_entry.h"
#include "storage/checking.h"

namespace gemel::document {
namespace {

using bson::Document;
using storage::kDefaultSpace;
using storage::KeyRange;
using storage::ShowKey;

constexpr std::size_t kMostIdBytes = 100;

Document WholeDocument(std::string_view bytes) {
  const Document document = bson::Validate(bytes);
  if (document.bytes().size() != bytes.size()) Fail(Code::kInvalidBSON, "bytes follow its end");
  return document;
}

std::string NameOf(Document document, RecordId record) {
  const bson::Value id = document.Get("_id");
  return id.missing() ? fmt::format("record {}", record)
                      : "_id " + Shortened(bson::ToText(id), kMostIdBytes);
}

class DataCheck {
 public:
  explicit DataCheck(const storage::Reader& reader) : reader_(reader) {}

  Findings Run() && {
    std::vector<std::shared_ptr<Collection>> collections;
    ForEach(KeyRange::WithPrefix(kCatalogPrefix), "the catalogue", [&](auto key, auto entry) {
      collections.push_back(DecodeEntry(key, WholeDocument(entry)));
    });
    for (const auto& collection : collections) CheckCollection(*collection);

    for (const KeyRange& keys :
         {RecordsFrom(kOplogId, 0), KeyRange{PreImageKey(0, 0), PreImageKey(UINT64_MAX, 0)}}) {
      ForEach(keys, "the oplog", [](auto, auto entry) { WholeDocument(entry); });
    }
    FindOrphans({IndexPrefix(0), IndexPrefix(UINT32_MAX)}, "index");
    FindOrphans({RecordPrefix(kOplogId + 1), RecordPrefix(UINT32_MAX)}, "collection");

    findings_.summary = fmt::format("{}, {}, {}", Counted(collections.size(), "collection"),
                                    Counted(documents_, "document"),
                                    Counted(entries_, "index entry", "index entries"));
    return std::move(findings_);
  }

 private:
  /// An entry that `visit` fails on is a fault of `owner`.
  template <class Visit>
  void ForEach(const KeyRange& keys, std::string_view owner, Visit visit) {
    const auto cursor = reader_.Scan(kDefaultSpace, keys);
    for (cursor->SeekToFirst(); cursor->valid(); cursor->Next()) {
      try {
        visit(cursor->key(), cursor->value());
      } catch (const std::exception& error) {
        findings_.AddFault(fmt::format("{}: what is under the key {} cannot be read: {}", owner,
                                       ShowKey(cursor->key()), error.what()));
      }
    }
  }

  void CheckCollection(const Collection& collection) {
    owned_.insert(RecordPrefix(collection.id));
    std::vector<Index*> indexes;
    for (const auto& index : collection.indexes) {
      owned_.insert(IndexPrefix(index->id));
      const bool is_current = index->ready() && index->key_version == CurrentKeyVersion(*index);
      if (is_current) indexes.push_back(index.get());
    }

    std::vector<std::uint64_t> entries_found(indexes.size());
    ForEach(KeyRange::WithPrefix(RecordPrefix(collection.id)), collection.full_name(),
            [&](std::string_view key, std::string_view stored) {
              const RecordId record = RecordOfKey(key);
              if (key != RecordKey(collection.id, record)) Fail(Code::kBadValue, "a bad key");
              const Document document = Decode(collection, stored);
              ++documents_;
              for (std::size_t i = 0; i < indexes.size(); ++i) {
                entries_found[i] += FindEntriesOf(collection, *indexes[i], document, record);
              }
            });
    for (std::size_t i = 0; i < indexes.size(); ++i) {
      CheckIndex(collection, *indexes[i], entries_found[i]);
    }
  }

  Document Decode(const Collection& collection, std::string_view stored) {
    if (stored.size() < bson::kSizePrefix ||
        LoadLittle<std::uint32_t>(stored.data()) > bson::kMaxDocumentSize) {
      Fail(Code::kInvalidBSON, "its size is not that of a document");
    }
    if (collection.compressor == nullptr) return WholeDocument(stored);
    collection.compressor->Expand(stored, buffer_);
    return WholeDocument(buffer_);
  }

  /// Returns how many of them are there.
  std::uint64_t FindEntriesOf(const Collection& collection, Index& index, Document document,
                              RecordId record) {
    keys_.Clear();
    keys_.Collect(index, document, record);
    keys_.NoteArrays(index);
    std::uint64_t found = 0;
    for (const IndexEntry& entry : keys_.entries()) {
      if (reader_.Get(kDefaultSpace, entry.key) == entry.value) {
        ++found;
      } else {
        AddFault(collection, index, "lacks an entry for " + NameOf(document, record));
      }
    }
    return found;
  }

  void CheckIndex(const Collection& collection, const Index& index, std::uint64_t entries_found) {
    if (index.has_unsaved_arrays) AddFault(collection, index, "does not know that it has arrays");
    const KeyRange keys = KeyRange::WithPrefix(IndexPrefix(index.id));
    std::uint64_t entries = 0;
    ForEach(keys, collection.full_name(), [&](auto, auto) { ++entries; });
    entries_ += entries;
    // Going back from each entry to its document is slow, and needed only if there are too many.
    if (entries == entries_found) return;
    ForEach(keys, collection.full_name(), [&](std::string_view key, std::string_view value) {
      if (IsCalledFor(collection, index, key, value)) return;
      AddFault(collection, index, "has an entry that no document calls for: " + ShowKey(key));
    });
  }

  bool IsCalledFor(const Collection& collection, const Index& index, std::string_view key,
                   std::string_view value) {
    if (value.size() < sizeof(RecordId)) return false;
    const RecordId record = RecordOfEntry(value);
    const auto stored = reader_.Get(kDefaultSpace, RecordKey(collection.id, record));
    if (!stored) return false;
    keys_.Clear();
    keys_.Collect(index, Decode(collection, *stored), record);
    const IndexEntry* entry = keys_.Find(key);
    return entry != nullptr && entry->value == value;
  }

  void FindOrphans(const KeyRange& keys, std::string_view kind) {
    for (const std::string& prefix : storage::PrefixesIn(reader_, keys, keys.begin.size())) {
      if (owned_.contains(prefix)) continue;
      findings_.AddFault(fmt::format("the keys under {} belong to no {}", ShowKey(prefix), kind));
    }
  }

  void AddFault(const Collection& collection, const Index& index, std::string_view fault) {
    findings_.AddFault(
        fmt::format("{}: the index {} {}", collection.full_name(), index.name, fault));
  }

  const storage::Reader& reader_;
  Findings findings_;
  std::set<std::string> owned_;  // The prefixes of all collections and indexes.
  std::uint64_t documents_ = 0;
  std::uint64_t entries_ = 0;
  IndexKeys keys_;
  std::string buffer_;
};

}  // namespace

Findings CheckData(const storage::Reader& reader) { return DataCheck(reader).Run(); }

}  // namespace gemel::document
