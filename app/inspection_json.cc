#include "app/inspection_json.h"

#include <nlohmann/json.hpp>

#include "base/bytes.h"

namespace gemel::app {
namespace {

using Json = nlohmann::ordered_json;

template <class Item>
Json ArrayOf(const std::vector<Item>& items, Json (*convert)(const Item&)) {
  Json array = Json::array();
  for (const Item& item : items) array.push_back(convert(item));
  return array;
}

Json Tree(const storage::TreeShape& tree) {
  return {{"name", tree.name},
          {"depth", tree.depth},
          {"branch_pages", tree.branch_pages},
          {"leaf_pages", tree.leaf_pages},
          {"overflow_pages", tree.overflow_pages},
          {"entries", tree.entries}};
}

Json File(const storage::TableFile& file) {
  return {{"name", file.name},           {"level", file.level},
          {"bytes", file.bytes},         {"entries", file.entries},
          {"deletions", file.deletions}, {"is_being_compacted", file.is_being_compacted}};
}

Json Family(const storage::FamilyShape& family) {
  return {{"name", family.name},
          {"memtable_entries", family.memtable_entries},
          {"memtable_bytes", family.memtable_bytes},
          {"immutable_memtables", family.immutable_memtables},
          {"files", ArrayOf(family.files, File)}};
}

Json Compaction(const storage::CompactionRecord& record) {
  return {{"family", record.family},
          {"reason", record.reason},
          {"is_flush", record.is_flush},
          {"input_files", record.input_files},
          {"output_files", record.output_files},
          {"output_level", record.output_level},
          {"bytes_read", record.bytes_read},
          {"bytes_written", record.bytes_written}};
}

// A timestamp is text, since JavaScript's numbers cannot hold every one.
Json Cell(const StoredCell& cell) {
  return {{"column", cell.column},
          {"value", cell.value},
          {"timestamp", cell.timestamp ? Json(std::to_string(*cell.timestamp)) : Json()},
          {"state", cell.state},
          {"detail", cell.detail}};
}

Json Key(const StoredKey& key) {
  return {{"key", ToHex(key.key)},
          {"kind", key.kind},
          {"meaning", key.meaning},
          {"cells", ArrayOf(key.cells, Cell)}};
}

Json Node(const server::NodeInspection& node) {
  const storage::EngineShape& shape = node.shape;
  Json json{{"name", node.name},
            {"layer", node.layer},
            {"engine", node.engine},
            {"file_bytes", shape.file_bytes},
            {"page_bytes", shape.page_bytes},
            {"trees", ArrayOf(shape.trees, Tree)},
            {"families", ArrayOf(shape.families, Family)},
            {"flush_count", shape.flush_count},
            {"compaction_count", shape.compaction_count},
            {"compactions", ArrayOf(shape.compactions, Compaction)}};
  if (node.listing) {
    json["keys"] = ArrayOf(node.listing->keys, Key);
    json["has_more"] = node.listing->has_more;
  }
  return json;
}

}  // namespace

Json JsonOf(const std::vector<server::NodeInspection>& nodes) { return ArrayOf(nodes, Node); }

}  // namespace gemel::app
