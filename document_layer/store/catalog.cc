#include "document_layer/store/catalog.h"

#include <algorithm>
#include <functional>

#include "base/strings.h"
#include "document_layer/aggregate/editing.h"
#include "document_layer/error.h"
#include "document_layer/index/index_keys.h"
#include "document_layer/index/key_version.h"
#include "document_layer/oplog/commands.h"
#include "document_layer/oplog/oplog.h"
#include "document_layer/query/collation.h"
#include "document_layer/store/catalog_entry.h"
#include "document_layer/store/transaction.h"

namespace gemel::document {
namespace {

using bson::Document;
using bson::Value;
using storage::kDefaultSpace;
using storage::KeyRange;

constexpr std::size_t kMaxFullNameSize = 255;

/// Takes the store out of its transaction for a while. Only documents and their index entries are
/// held back in one; the catalogue keeps its own account of what is uncommitted.
class Outside {
 public:
  explicit Outside(Store& store) : store_(store), transaction_(store.transaction()) {
    store.Enter(nullptr);
  }
  Outside(const Outside&) = delete;
  ~Outside() { store_.Enter(transaction_); }

 private:
  Store& store_;
  Transaction* transaction_;
};

/// Erases the entries of half-built indexes that storage still lists and `collection` does not.
void EraseAbandoned(const Store& store, const Collection& collection, storage::WriteBatch& batch) {
  const std::string key = CatalogKey(collection.database, collection.name);
  const std::optional<std::string_view> entry = store.Get(key);
  if (!entry) return;
  for (const IndexId id : UnreadyIndexesIn(Document(*entry))) {
    if (std::ranges::count(collection.indexes, id, &Index::id) > 0) continue;
    batch.EraseRange(kDefaultSpace, KeyRange::WithPrefix(IndexPrefix(id)));
  }
}

void EraseCollection(const Store& store, const Collection& collection, storage::WriteBatch& batch) {
  EraseAbandoned(store, collection, batch);
  batch.Erase(kDefaultSpace, CatalogKey(collection.database, collection.name));
  batch.EraseRange(kDefaultSpace, KeyRange::WithPrefix(RecordPrefix(collection.id)));
  for (const auto& index : collection.indexes) {
    batch.EraseRange(kDefaultSpace, KeyRange::WithPrefix(IndexPrefix(index->id)));
  }
}

bool IsOplog(std::string_view database, std::string_view name) {
  return database == "local" && name == "oplog.rs";
}

/// It is in no listing, and made anew for each use so that its totals are never stale.
std::shared_ptr<Collection> MakeOplogCollection() {
  std::string options;
  return MakeCollection("local", "oplog.rs", bson::Builder(options).Add("capped", true).Finish());
}

}  // namespace

void Catalog::Forget() {
  if (!databases_) return;
  for (const auto& [database, collections] : *databases_) {
    for (const auto& [name, collection] : collections) collection->dropped = true;
  }
  databases_.reset();
}

Catalog::Databases& Catalog::databases() {
  if (!databases_) Load();
  return *databases_;
}

void Catalog::Load() {
  const Outside outside(store_);
  const bool has_loaded_before = next_id_ > 1;
  if (const auto stored = store_.Get(kNextIdKey)) {
    next_id_ = std::max(next_id_, LoadBig<std::uint32_t>(stored->data()));
  }
  const Time now = new_context_().now;
  Databases loaded;
  std::vector<std::shared_ptr<Collection>> all;
  for (Scan scan(store_, KeyRange::WithPrefix(kCatalogPrefix)); scan.Next();) {
    const auto collection = DecodeEntry(scan.key(), Document(scan.value()));
    collection->rules = RulesOf(*collection, new_context_);
    loaded[collection->database][collection->name] = collection;
    // A restore may have brought ids that another member of a replica set gave out.
    next_id_ = std::max(next_id_, collection->id + 1);
    for (const auto& index : collection->indexes) {
      next_id_ = std::max(next_id_, index->id + 1);
      if (index->ready()) collection->logged_indexes.push_back(index->id);
      index->counted_since = now;
    }
    all.push_back(collection);
  }
  databases_ = std::move(loaded);
  try {
    for (const auto& collection : all) {
      // A full disk leads to a reload, and no read would succeed if that had to write. So the
      // half-built waits for the collection's next redefinition, or for the next start.
      if (has_loaded_before) std::erase_if(collection->indexes, std::not_fn(&Index::ready));
      if (!has_loaded_before || !collection->is_draft) Recover(*collection);
    }
  } catch (...) {
    Forget();
    throw;
  }
}

// Whoever was filling a draft or building an index was never told that it exists.
void Catalog::Recover(Collection& collection) {
  if (collection.is_draft && oplog_.takes_writes()) return Drop(collection);
  for (const auto& index : std::vector(collection.indexes)) {
    if (!index->ready()) DropIndex(collection, *index);
  }
  RebuildOutdatedIndexes(store_, *this, collection);
}

std::shared_ptr<Collection> Catalog::Find(std::string_view database, std::string_view name) {
  if (Transaction* transaction = store_.transaction()) return FindIn(*transaction, database, name);
  std::shared_ptr<Collection> found = FindLatest(database, name);
  return found == nullptr && IsOplog(database, name) ? MakeOplogCollection() : found;
}

std::shared_ptr<Collection> Catalog::FindLatest(std::string_view database, std::string_view name) {
  const auto collections = databases().find(database);
  if (collections == databases().end()) return nullptr;
  const auto found = collections->second.find(name);
  return found == collections->second.end() ? nullptr : found->second;
}

std::shared_ptr<Collection> Catalog::FindOrCreate(std::string_view database,
                                                  std::string_view name) {
  std::shared_ptr<Collection> found = Find(database, name);
  return found != nullptr ? found : Create(database, name, Document());
}

std::vector<std::string> Catalog::DatabaseNames() {
  std::vector<std::string> names;
  for (const auto& [name, collections] : databases()) names.push_back(name);
  return names;
}

std::vector<std::shared_ptr<Collection>> Catalog::CollectionsOf(std::string_view database) {
  std::vector<std::shared_ptr<Collection>> found;
  if (const auto collections = databases().find(database); collections != databases().end()) {
    for (const auto& [name, collection] : collections->second) found.push_back(collection);
  }
  return found;
}

std::optional<StoredView> Catalog::FindView(std::string_view database, std::string_view name) {
  const std::shared_ptr<Collection> views = Find(database, kViewsCollection);
  if (views == nullptr || Find(database, name) != nullptr) return std::nullopt;
  const std::string id = fmt::format("{}.{}", database, name);
  std::string buffer;
  for (Scan scan(store_, KeyRange::WithPrefix(RecordPrefix(views->id))); scan.Next();) {
    const Document definition = views->Decode(scan.value(), buffer);
    if (!definition.Get("_id").IsIdenticalTo(id)) continue;
    return StoredView{RecordOfKey(scan.key()), std::string(definition.bytes())};
  }
  return std::nullopt;
}

void Catalog::RefuseView(std::string_view database, std::string_view name) {
  if (!FindView(database, name)) return;
  Fail(Code::kCommandNotSupportedOnView, "{}.{} is a view, not a collection", database, name);
}

void Catalog::CheckNewName(std::string_view database, std::string_view name) {
  CheckDatabaseName(database);
  CheckCollectionName(name);
  const bool reserved =
      name.starts_with("system.") && name != "system.js" && name != kViewsCollection;
  if (reserved || name.find('$') != std::string_view::npos ||
      database.find('$') != std::string_view::npos ||
      database.size() + 1 + name.size() > kMaxFullNameSize) {
    Fail(Code::kInvalidNamespace, "a collection cannot be named {}.{}", database, name);
  }
  RefuseView(database, name);
  if (IsOplog(database, name)) Fail(Code::kInvalidNamespace, "that is the name of the oplog");
  if (databases().contains(database)) return;
  for (const auto& [other, collections] : databases()) {
    if (other != database && EqualIgnoringCase(other, database)) {
      Fail(Code::kDatabaseDifferCase, "the database {} differs from {} only in case", database,
           other);
    }
  }
}

std::shared_ptr<Collection> Catalog::Create(std::string_view database, std::string_view name,
                                            Document options, std::string_view uuid) {
  CheckNewName(database, name);
  if (FindLatest(database, name) != nullptr) FailAsWriteConflict();  // Newer than the snapshot.
  // MongoDB's option `temp` makes a draft. It is one from its first write on, or a crash just after
  // that would leave it behind for good.
  bson::Arena arena;
  auto collection = MakeCollection(database, name, WithField(options, "temp", {}, arena));
  collection->is_draft = options.Get("temp").IsTrue();
  collection->rules = RulesOf(*collection, new_context_);
  collection->id = next_id_++;
  collection->uuid = uuid.empty() ? NewUuid(random_) : uuid;
  collection->last_record = 0;
  collection->totals = Totals();
  if (collection->has_id_index()) {
    const auto id_index = MakeIdIndex(collection->collation.get());
    id_index->built_until = Index::kAllRecords;
    id_index->counted_since = new_context_().now;
    id_index->id = next_id_++;
    collection->indexes.push_back(id_index);
    collection->logged_indexes.push_back(id_index->id);
  }
  SaveNextId();

  Transaction* transaction = store_.transaction();
  collection->is_uncommitted = transaction != nullptr;
  if (transaction != nullptr) transaction->uses().push_back({collection});
  storage::WriteBatch batch;
  PutEntry(*collection, batch);
  Write(*collection, batch, DescribeCreate(*collection, arena));
  if (transaction != nullptr) return collection;
  return databases()[collection->database][collection->name] = collection;
}

void Catalog::CheckOptions(const Collection& collection, Document options) const {
  RulesOf(*MakeCollection(collection.database, collection.name, options), new_context_);
}

void Catalog::SetOptions(Collection& collection, Document options) {
  const auto changed = MakeCollection(collection.database, collection.name, options);
  collection.rules = RulesOf(*changed, new_context_);
  bson::Arena arena;
  const auto [command, details] = DescribeNewOptions(collection, options, arena);
  collection.options = changed->options;
  storage::WriteBatch batch;
  PutEntry(collection, batch);
  Write(collection, batch, command, details);
}

void Catalog::Drop(Collection& collection) {
  storage::WriteBatch batch;
  EraseCollection(store_, collection, batch);
  bson::Arena arena;
  Write(collection, batch, MakeDocument(arena, {{"drop", collection.name}}));
  Unlist(collection);
}

void Catalog::DropDatabase(std::string_view database) {
  const std::vector<std::shared_ptr<Collection>> collections = CollectionsOf(database);
  if (collections.empty()) return;
  for (const auto& collection : collections) AwaitTransactionsOn(*collection);
  for (const auto& collection : collections) Drop(*collection);
  storage::WriteBatch nothing;
  bson::Arena arena;
  oplog_.Write(nothing, {.kind = OplogEntry::kCommand,
                         .database = database,
                         .object = MakeDocument(arena, {{"dropDatabase", 1}})});
}

void Catalog::Rename(Collection& collection, std::string_view database, std::string_view name) {
  CheckNewName(database, name);
  storage::WriteBatch batch;
  const std::shared_ptr<Collection> replaced = Find(database, name);
  if (replaced != nullptr) EraseCollection(store_, *replaced, batch);
  EraseAbandoned(store_, collection, batch);
  batch.Erase(kDefaultSpace, CatalogKey(collection.database, collection.name));
  const auto renamed = std::make_shared<Collection>(collection);
  renamed->database = database;
  renamed->name = name;
  renamed->is_draft = false;
  PutEntry(*renamed, batch);
  bson::Arena arena;
  Write(collection, batch, DescribeRename(collection, *renamed, replaced.get(), arena));
  if (replaced != nullptr) Unlist(*replaced);
  Unlist(collection);
  databases()[renamed->database][renamed->name] = renamed;
}

void Catalog::Unlist(Collection& collection) {
  collection.dropped = true;
  const auto collections = databases().find(collection.database);
  collections->second.erase(collections->second.find(collection.name));
  if (collections->second.empty()) databases().erase(collections);
}

void Catalog::AddIndex(Collection& collection, const std::shared_ptr<Index>& index) {
  index->id = next_id_++;
  index->counted_since = new_context_().now;
  collection.indexes.push_back(index);
  SaveNextId();
  Save(collection);
}

void Catalog::SaveNextId() {
  std::string next_id;
  AppendBig(next_id, next_id_);
  storage::WriteBatch batch;
  batch.Put(kDefaultSpace, kNextIdKey, next_id);
  const Outside outside(store_);
  store_.Write(batch);
}

void Catalog::DropIndex(Collection& collection, Index& index) {
  storage::WriteBatch batch;
  batch.EraseRange(kDefaultSpace, KeyRange::WithPrefix(IndexPrefix(index.id)));
  const IndexId id = index.id;
  bson::Arena arena;
  const Value specification = arena.Keep(index.specification());
  const Document command =
      MakeDocument(arena, {{"dropIndexes", collection.name}, {"index", index.name}});
  index.dropped = true;
  std::erase_if(collection.indexes, [](const auto& listed) { return listed->dropped; });
  if (collection.is_uncommitted) return;  // Its build failed, and with it the transaction.
  PutEntry(collection, batch);
  if (std::erase(collection.logged_indexes, id) == 0) return Write(collection, batch);
  Write(collection, batch, command, specification);
}

void Catalog::RespecifyIndex(Collection& collection, Index& index, Document specification) {
  const auto changed = std::make_shared<Index>(specification);
  changed->id = index.id;
  changed->counted_since = new_context_().now;
  changed->arrays = index.arrays;
  changed->built_until = index.built_until;
  bson::Arena arena;
  const auto [command, details] = DescribeIndexChange(collection, index, *changed, arena);
  index.dropped = true;
  std::ranges::replace_if(collection.indexes, &Index::dropped, changed);
  storage::WriteBatch batch;
  PutEntry(collection, batch);
  Write(collection, batch, command, details);
}

void Catalog::Save(Collection& collection, storage::WriteBatch batch) {
  PutEntry(collection, batch);
  bson::Arena arena;
  for (const auto& index : collection.indexes) {
    if (!index->ready() || std::ranges::count(collection.logged_indexes, index->id) > 0) continue;
    Write(collection, batch, DescribeNewIndex(collection, *index, arena));
    collection.logged_indexes.push_back(index->id);
    batch.Clear();
  }
  if (!batch.empty()) Write(collection, batch);
}

void Catalog::PutEntry(Collection& collection, storage::WriteBatch& batch) const {
  collection.plans.Clear();
  if (collection.is_uncommitted) return;
  EraseAbandoned(store_, collection, batch);
  batch.Put(kDefaultSpace, CatalogKey(collection.database, collection.name),
            EncodeEntry(collection));
}

void Catalog::Write(const Collection& collection, storage::WriteBatch& batch, Document command,
                    Value details) {
  if (collection.id == kOplogId) Fail(Code::kIllegalOperation, "the oplog cannot be changed");
  std::optional<Outside> outside;
  if (!collection.is_uncommitted) outside.emplace(store_);
  try {
    if (command.empty()) return store_.Write(batch);
    oplog_.Write(batch, {.kind = OplogEntry::kCommand,
                         .database = collection.database,
                         .uuid = collection.uuid,
                         .object = command,
                         .second_object = details});
  } catch (const storage::StorageError&) {
    Forget();  // Memory may be ahead of storage.
    throw;
  }
}

void Catalog::PrepareCommit(Transaction& transaction, storage::WriteBatch& batch) {
  for (const Transaction::Use& use : transaction.uses()) {
    const Collection& collection = *use.collection;
    if (!collection.is_uncommitted && !use.is_written) continue;
    const std::string key = CatalogKey(collection.database, collection.name);
    if (collection.dropped || store_.history().At(key, transaction.time()) != nullptr ||
        !std::ranges::all_of(collection.indexes, &Index::ready)) {
      Fail(Code::kWriteConflict, "{} was made or redefined during the transaction",
           collection.full_name());
    }
    if (!collection.is_uncommitted) continue;
    CheckNewName(collection.database, collection.name);
    batch.Put(kDefaultSpace, key, EncodeEntry(collection));
  }
}

Totals Catalog::TotalsOf(Collection& collection) {
  if (collection.totals) return *collection.totals;
  Totals totals;
  Scan records(store_, RecordsFrom(collection.id, 0), Direction::kForward, Sight::kLatest);
  while (records.Next()) {
    ++totals.documents;
    totals.bytes += LoadLittle<std::uint32_t>(records.value().data());
  }
  return collection.totals.emplace(totals);
}

}  // namespace gemel::document
