#include "server/inspection.h"

#include <algorithm>
#include <array>

#include "base/bytes.h"
#include "base/wording.h"
#include "cluster_sim/documents/document_cluster.h"
#include "cluster_sim/replica_set/member.h"
#include "cluster_sim/ring/ring_node.h"
#include "document_layer/stored_keys.h"
#include "server/server.h"
#include "wide_column_layer/hbase/gateway/service.h"
#include "wide_column_layer/inspection/stored_cells.h"
#include "wide_column_layer/inspection/stored_rows.h"
#include "wide_column_layer/wire/session.h"

namespace gemel::server {
namespace {

constexpr std::size_t kMostKeys = 1000;
constexpr std::size_t kMostKeyDigits = 160;
constexpr std::array kLayers{&kDocumentLayer, &kWideColumnLayer, &kHbaseLayer};

struct Wish {
  std::optional<KeyQuery> query;
  std::optional<std::string> node;
  std::optional<std::string> layer;
};

Wish ReadWish(sim::Words& words) {
  Wish wish{.node = words.TakeOption("node"), .layer = words.TakeOption("layer")};
  const auto is_named = [&](const Layer* layer) { return layer->name == wish.layer; };
  if (wish.layer && std::ranges::none_of(kLayers, is_named)) {
    throw sim::BadCommand("the layer is documents, columns or hbase");
  }
  if (!words.empty()) {
    const std::string name = words.Take("a table");
    const std::size_t dot = name.find('.');
    wish.query = {name.substr(0, dot), dot == std::string::npos ? "" : name.substr(dot + 1),
                  words.TakeOption("key")};
    if (const std::optional<std::string> limit = words.TakeOption("limit")) {
      wish.query->limit = sim::ParseNumber(*limit, 1, kMostKeys);
    }
  }
  words.ExpectEnd();
  return wish;
}

/// One node, for the length of a host's task.
struct NodeParts {
  std::string name;
  const storage::Engine& engine;
  // One of these is set, unless the node is stopped or stores no tables.
  document::Database* documents = nullptr;
  Service* columns = nullptr;
  Service* hbase = nullptr;
};

std::vector<NodeParts> NodesOf(Database& database, const Layer& layer) {
  sim::Cluster* cluster = database.cluster();
  if (cluster == nullptr) {
    Service& service = database.host().service();
    if (&layer == &kHbaseLayer) return {{.engine = *database.engine(), .hbase = &service}};
    if (&layer == &kWideColumnLayer) return {{.engine = *database.engine(), .columns = &service}};
    return {{.engine = *database.engine(), .documents = &DocumentsOf(service)}};
  }
  std::vector<NodeParts> nodes;
  for (const sim::NodeId id : cluster->Nodes()) {
    NodeParts node{cluster->NameOf(id), cluster->kernel().process(id).disk()};
    if (&layer == &kDocumentLayer) {
      auto* member = static_cast<sim::DocumentCluster*>(cluster)->FindMember(id);
      if (member != nullptr) node.documents = &member->local().database();
    } else if (auto* running = static_cast<sim::RingNode*>(cluster->FindNode(id))) {
      node.columns = &running->columns().service();
    }
    nodes.push_back(std::move(node));
  }
  return nodes;
}

std::optional<KeyListing> ListKeysOf(const NodeParts& node, const KeyQuery& query) try {
  if (node.documents != nullptr) return document::ListKeys(*node.documents, query);
  if (node.hbase != nullptr)
    return hbase::ListKeys(static_cast<hbase::Gateway&>(*node.hbase).database(), node.engine,
                           query);
  if (node.columns == nullptr) return std::nullopt;
  auto& service = static_cast<wide_column::CqlService&>(*node.columns);
  return wide_column::ListKeys(service.database().node(), node.engine, query);
} catch (const wide_column::CqlError& error) {
  throw sim::BadCommand("{}", error.what());
} catch (const document::Error& error) {
  throw sim::BadCommand("{}", error.what());
}

Database& DatabaseOf(Server& server, const Layer& layer) {
  if (&layer == &kHbaseLayer) return server.hbase();
  return &layer == &kDocumentLayer ? server.documents() : server.columns();
}

void InspectLayer(Database& database, const Layer& layer, const Wish& wish,
                  std::vector<NodeInspection>& found) {
  const std::string_view engine = database.Status().engine;
  database.host().Run([&] {
    for (const NodeParts& node : NodesOf(database, layer)) {
      if (wish.node && wish.node != node.name) continue;
      std::optional<KeyListing> listing = wish.query ? ListKeysOf(node, *wish.query) : std::nullopt;
      if (wish.query && !listing) continue;
      found.push_back(
          {node.name, layer.name, engine, storage::ShapeOf(node.engine), std::move(listing)});
    }
  });
}

std::string FormatCell(const StoredCell& cell, std::size_t name_width) {
  std::string line = fmt::format("    {:<{}}", cell.column, name_width);
  if (!cell.value.empty()) line += "  " + cell.value;
  if (!cell.state.empty() && cell.state != "live") line += "  " + cell.state;
  if (cell.timestamp) line += fmt::format("  @{}", *cell.timestamp);
  if (!cell.detail.empty()) line += fmt::format("  ({})", cell.detail);
  return line;
}

void AddListing(const KeyListing& listing, std::vector<std::string>& lines) {
  for (const StoredKey& key : listing.keys) {
    lines.push_back(fmt::format("  {} {}", key.kind, key.meaning));
    std::size_t width = std::string_view("(key)").size();
    for (const StoredCell& cell : key.cells) width = std::max(width, cell.column.size());
    const StoredCell bytes{.column = "(key)", .value = Shortened(ToHex(key.key), kMostKeyDigits)};
    lines.push_back(FormatCell(bytes, width));
    for (const StoredCell& cell : key.cells) lines.push_back(FormatCell(cell, width));
  }
  if (listing.keys.empty()) lines.emplace_back("  no keys");
  if (listing.has_more) lines.emplace_back("  and more: give key= or a higher limit=");
}

void AddFamily(const storage::FamilyShape& family, std::vector<std::string>& lines) {
  lines.push_back("  column family " + family.name);
  lines.push_back(fmt::format("    memtable  {}, {}; {} waiting to be flushed",
                              Counted(family.memtable_entries, "entry", "entries"),
                              Counted(family.memtable_bytes, "byte"), family.immutable_memtables));
  for (const storage::TableFile& file : family.files) {
    lines.push_back(fmt::format("    level {}   {}  {}, {}{}", file.level, file.name,
                                Counted(file.entries, "entry", "entries"),
                                Counted(file.bytes, "byte"),
                                file.is_being_compacted ? ", being compacted" : ""));
  }
}

std::string FormatCompaction(const storage::CompactionRecord& record) {
  const std::string written =
      fmt::format("{} of {} in level {}", Counted(record.output_files, "file"),
                  Counted(record.bytes_written, "byte"), record.output_level);
  if (record.is_flush) return fmt::format("    flush of {}: {}", record.family, written);
  return fmt::format("    compaction of {} ({}): {} of {} became {}", record.family, record.reason,
                     Counted(record.input_files, "file"), Counted(record.bytes_read, "byte"),
                     written);
}

void AddShape(const storage::EngineShape& shape, std::vector<std::string>& lines) {
  for (const storage::TreeShape& tree : shape.trees) {
    lines.push_back(fmt::format(
        "  B-tree {}: depth {}, {}; {} branch, {} leaf and {} overflow pages of {} bytes",
        tree.name, tree.depth, Counted(tree.entries, "entry", "entries"), tree.branch_pages,
        tree.leaf_pages, tree.overflow_pages, shape.page_bytes));
  }
  for (const storage::FamilyShape& family : shape.families) AddFamily(family, lines);
  if (!shape.families.empty()) {
    lines.push_back(fmt::format("  {} and {} since it was opened",
                                Counted(shape.flush_count, "flush", "flushes"),
                                Counted(shape.compaction_count, "compaction")));
  }
  std::ranges::transform(shape.compactions, std::back_inserter(lines), FormatCompaction);
  lines.push_back(fmt::format("  {} in data files", Counted(shape.file_bytes, "byte")));
}

}  // namespace

std::vector<NodeInspection> Inspect(Server& server, sim::Words words) {
  const Wish wish = ReadWish(words);
  std::vector<NodeInspection> found;
  bool hides_some = false;
  for (const Layer* layer : kLayers) {
    // HBase's engine is opened only when it is needed, so it is looked at only when it has to be.
    const bool is_by_default = layer != &kHbaseLayer || (wish.query && found.empty());
    if (wish.layer ? wish.layer != layer->name : !is_by_default) continue;
    if (wish.query && !server.MayShowDataOf(*layer)) {
      hides_some = true;
      continue;
    }
    InspectLayer(DatabaseOf(server, *layer), *layer, wish, found);
  }
  if (!found.empty()) return found;
  if (!wish.query) throw sim::BadCommand("there is no node '{}'", wish.node.value_or(""));
  throw sim::BadCommand(
      "no running node{} has a collection or table {}{}", wish.node ? " of that name" : "",
      wish.query->full_name(),
      hides_some ? ". Data that has a login is shown only if the controls have a token too"
      : wish.query->table.empty() ? ". Name it as DATABASE.COLLECTION or KEYSPACE.TABLE"
                                  : "");
}

std::string FormatInspection(const std::vector<NodeInspection>& nodes) {
  std::vector<std::string> lines;
  for (const NodeInspection& node : nodes) {
    lines.push_back(fmt::format("{}{}{} on {}", node.name, node.name.empty() ? "" : ": ",
                                node.layer, node.engine));
    node.listing ? AddListing(*node.listing, lines) : AddShape(node.shape, lines);
  }
  std::string text;
  for (const std::string& line : lines) {
    text.append(text.empty() ? "" : "\n").append(Printable(line));
  }
  return text;
}

}  // namespace gemel::server
