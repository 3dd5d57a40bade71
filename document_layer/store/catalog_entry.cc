#include "document_layer/store/catalog_entry.h"

#include "document_layer/bson/builder.h"
#include "document_layer/query/collation.h"
#include "document_layer/store/layout.h"

namespace gemel::document {

using bson::Document;
using bson::Value;

std::shared_ptr<Collection> MakeCollection(std::string_view database, std::string_view name,
                                           Document options) {
  auto collection = std::make_shared<Collection>();
  collection->database = database;
  collection->name = name;
  collection->options = options.bytes();
  collection->is_time_series = !options.Get("timeseries").missing();
  if (const Value collation = options.Get("collation"); !collation.missing()) {
    collection->collation = ParseCollation(collation.document());
  }
  if (const Value engine = options.Get("storageEngine"); !engine.missing()) {
    collection->compressor = ChooseCompressor(engine.document());
  }
  return collection;
}

std::string EncodeEntry(const Collection& collection) {
  std::string bytes;
  bson::Arena arena;
  bson::Builder entry(bytes);
  entry.Add("id", std::int64_t{collection.id})
      .Add("uuid", arena.MakeBinary({bson::Binary::kUuid, collection.uuid}))
      .Add("options", Document(collection.options));
  if (collection.is_draft) entry.Add("draft", true);
  bson::Builder indexes = entry.OpenArray("indexes");
  for (const auto& index : collection.indexes) {
    bson::Builder fields = indexes.PushDocument();
    fields.Add("id", std::int64_t{index->id})
        .Add("specification", index->specification())
        .Add("ready", index->ready());
    if (!index->key_version.empty()) fields.Add("keyVersion", index->key_version);
    bson::Builder arrays = fields.OpenArray("arrays");
    for (const ArrayDepths depths : index->arrays) arrays.Push(static_cast<std::int64_t>(depths));
  }
  indexes.Finish();
  entry.Finish();
  return bytes;
}

std::shared_ptr<Collection> DecodeEntry(std::string_view key, Document entry) {
  key.remove_prefix(kCatalogPrefix.size());
  const std::size_t split = key.find('\0');
  auto collection =
      MakeCollection(key.substr(0, split), key.substr(split + 1), entry.Get("options").document());
  collection->id = entry.Get("id").integer();
  collection->uuid = entry.Get("uuid").binary().data;
  collection->is_draft = entry.Get("draft").IsTrue();
  for (const Value stored : entry.Get("indexes").elements()) {
    const Document fields = stored.document();
    auto index = std::make_shared<Index>(fields.Get("specification").document());
    index->id = fields.Get("id").integer();
    if (fields.Get("ready").boolean()) index->built_until = Index::kAllRecords;
    index->key_version = fields.Get("keyVersion").content();
    index->arrays.clear();
    for (const Value depths : fields.Get("arrays").elements()) {
      index->arrays.push_back(depths.integer());
    }
    collection->indexes.push_back(std::move(index));
  }
  return collection;
}

std::vector<IndexId> UnreadyIndexesIn(Document entry) {
  std::vector<IndexId> ids;
  for (const Value index : entry.Get("indexes").elements()) {
    const Document fields = index.document();
    if (!fields.Get("ready").boolean()) ids.push_back(fields.Get("id").integer());
  }
  return ids;
}

}  // namespace gemel::document
