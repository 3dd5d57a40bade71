// The rows of the system tables that describe the nodes, and the state of what this one stores.
#include <algorithm>
#include <cmath>
#include <functional>

#include "storage/engine_facts.h"
#include "wide_column_layer/cql/node.h"
#include "wide_column_layer/cql/system_rows.h"
#include "wide_column_layer/cql/system_tables.h"
#include "wide_column_layer/schema/text_analysis.h"
#include "wide_column_layer/types/calendar.h"
#include "wide_column_layer/types/text_form.h"
#include "wide_column_layer/types/values.h"

namespace gemel::wide_column {
namespace {

using enum TypeKind;
using Values = SystemRows::Values;

// Drivers choose their schema queries by this, and cqlsh warns of any other.
constexpr std::string_view kReleaseVersion = "5.0.0";
constexpr std::int32_t kGossipPort = 7000;

// Drivers wait until all nodes show one schema version. A change is answered only once every node
// that can be reached has it, and the others are not worth waiting for. So all show this node's.
Values RowOfNode(const NodeInfo& node, const SystemRows& rows) {
  constexpr int kNameBasedVersion = 3;
  Coordinator& coordinator = rows.node().coordinator();
  std::vector<std::string> tokens;
  tokens.reserve(node.tokens.size());
  for (const Token& token : node.tokens) tokens.push_back(coordinator.partitioner().Format(token));
  std::ranges::sort(tokens);

  Values values = {
      {"data_center", node.datacenter},
      {"host_id", node.host_id},
      {"rack", node.rack},
      {"release_version", std::string(kReleaseVersion)},
      {"schema_version", WithUuidVersion(coordinator.SchemaVersion(), kNameBasedVersion)},
      {"tokens", PackTexts(tokens)}};
  for (const char* column :
       {"broadcast_address", "listen_address", "native_address", "peer", "rpc_address"}) {
    values[column] = ParseNative(kInet, node.address.empty() ? rows.local().address : node.address);
  }
  values["broadcast_port"] = values["listen_port"] = values["peer_port"] = Serialize(kGossipPort);
  values["native_port"] = values["rpc_port"] = Serialize<std::int32_t>(rows.local().port);
  return values;
}

void ForEachIndex(const SystemRows& rows,
                  const std::function<void(const Table&, const Index&, bool is_built)>& visit) {
  for (const Keyspace* keyspace : rows.Keyspaces()) {
    for (const auto& [table_name, table] : keyspace->tables) {
      for (const auto& [name, index] : table->indexes) {
        visit(*table, index, !rows.node().catalog().unbuilt().contains(index.id));
      }
    }
  }
}

void ForEachView(const SystemRows& rows, const std::function<void(Values, bool is_built)>& visit) {
  for (const Keyspace* keyspace : rows.Keyspaces()) {
    for (const auto& [name, table] : keyspace->tables) {
      if (table->view) visit(NameOf(*table), !rows.node().catalog().unbuilt().contains(table->id));
    }
  }
}

std::string AnalyzerOf(const Index& index) {
  const TextAnalysis analysis = TextAnalysis::Of(index);
  if (!analysis.changes_text()) return "NoOpAnalyzer";
  return fmt::format("NonTokenizingAnalyzer{{caseSensitive={}, normalized={}, ascii=false}}",
                     !analysis.ignores_case, analysis.normalizes);
}

// Whether Cassandra would treat the index's terms as strings of bytes, and not as numbers.
bool HasLiteralTerms(const Index& index, const Type& column) {
  const Type& type = index.target == Index::Target::kValues ? *column.parts.back()
                     : index.target == Index::Target::kKeys ? *column.parts.front()
                                                            : column;
  return type.is_string() || type.kind == kBoolean || !type.is_native();
}

// Where a key lies among all that its table could have, from 0 to 1.
double PlaceOf(const Table& table, std::string_view key) {
  if (PartitionsOf(table).IsPastEnd(key)) return 1;
  std::string token(key.substr(sizeof(StorageId)));
  token.resize(sizeof(std::uint64_t));
  // The Random partitioner's tokens fill only the lower half of what their bytes could say.
  const int bits = table.partitioner->value_kind == kVarint ? 63 : 64;
  return std::ldexp(static_cast<double>(LoadBig<std::uint64_t>(token.data())), -bits);
}

// Reads for one turn's share. If that is not the whole range, it takes the rest to be as full.
Values EstimateOf(Node& node, const Table& table, const KeyRange& keys) {
  const ReadCommand everything{.table = &table,
                               .now = node.NowInSeconds(),
                               .scan = keys,
                               .slices = {KeyRange::WithPrefix(kRowsKey)},
                               .statics_make_a_row = true};
  std::int64_t partitions = 0;
  std::int64_t bytes = 0;
  std::string last;
  const std::unique_ptr<RowSource> source = node.replica().Read(everything);
  while (source->Next()) {
    if (source->partition() != last) ++partitions;
    last = source->partition();
    for (const Column& column : table.columns) bytes += source->row()[column].value_or("").size();
  }

  const std::int64_t mean_size = partitions > 0 ? bytes / partitions : 0;
  // The gap before a single partition says too little, and keys that are not hashed say nothing.
  if (source->paused() && partitions > 1 && table.partitioner->token_size > 0) {
    const double start = PlaceOf(table, keys.begin);
    partitions = std::llround(static_cast<double>(partitions) * (PlaceOf(table, keys.end) - start) /
                              (PlaceOf(table, last) - start));
  }
  return {{"partitions_count", Serialize(partitions)},
          {"mean_partition_size", Serialize(mean_size)}};
}

// Each is the tokens after the first, through the second. One that wraps is cut at the minimum.
std::vector<std::pair<Token, Token>> PrimaryRanges(Node& node, const Keyspace& keyspace) {
  const std::string own_address = node.coordinator().Nodes().front().address;
  std::vector<std::pair<Token, Token>> ranges;
  for (const auto& [after, through, replicas] : node.coordinator().Ranges(keyspace)) {
    if (replicas.empty() || replicas.front() != own_address) continue;
    if (after < through) {
      ranges.emplace_back(after, through);
    } else {
      ranges.insert(ranges.end(), {{after, Token()}, {Token(), through}});
    }
  }
  return ranges;
}

}  // namespace

void FillLocal(SystemRows& rows) {
  Coordinator& coordinator = rows.node().coordinator();
  Values values = RowOfNode(coordinator.Nodes().front(), rows);
  values.insert({{"key", "local"},
                 {"bootstrapped", "COMPLETED"},
                 {"cluster_name", std::string(kClusterName)},
                 {"cql_version", std::string(kCqlVersion)},
                 {"gossip_generation", Serialize<std::int32_t>(1)},
                 {"native_protocol_version", std::to_string(kVersion5)},
                 {"partitioner", std::string(coordinator.partitioner().class_name)}});
  rows.Add(values);
}

// Of Cassandra's hundreds of settings, the one that says what an acknowledged write is worth.
void FillSettings(SystemRows& rows) {
  const bool syncs = storage::SyncsCommits(rows.node().engine());
  rows.Add({{"name", "commitlog_sync"}, {"value", syncs ? "batch" : "none"}});
  rows.Add({{"name", "gemel_version"}, {"value", GEMEL_VERSION}});
}

void FillPeers(SystemRows& rows) {
  const std::vector<NodeInfo> nodes = rows.node().coordinator().Nodes();
  for (const NodeInfo& peer : std::span(nodes).subspan(1)) rows.Add(RowOfNode(peer, rows));
}

// For historical reasons, the keyspace is in the column table_name.
void FillBuiltIndexes(SystemRows& rows) {
  ForEachIndex(rows, [&](const Table& table, const Index& index, bool is_built) {
    if (is_built) rows.Add({{"table_name", table.keyspace}, {"index_name", index.name}});
  });
}

void FillAttachedIndexes(SystemRows& rows) {
  ForEachIndex(rows, [&](const Table& table, const Index& index, bool is_built) {
    if (index.kind != Index::Kind::kStorageAttached) return;
    Values values = NameOf(table);
    values["index_name"] = index.name;
    values["column_name"] = index.column;
    values["analyzer"] = AnalyzerOf(index);
    values["is_building"] = FromBool(!is_built);
    values["is_queryable"] = FromBool(is_built);
    values["is_string"] = FromBool(HasLiteralTerms(index, *table.GetColumn(index.column).type));
    rows.Add(values);
  });
}

void FillBuiltViews(SystemRows& rows) {
  ForEachView(rows, [&](Values values, bool is_built) {
    values["status_replicated"] = FromBool(true);
    if (is_built) rows.Add(values);
  });
}

// One pass covers the whole ring.
void FillViewsInProgress(SystemRows& rows) {
  ForEachView(rows, [&](Values values, bool is_built) {
    values["start_token"] = values["end_token"] =
        rows.node().catalog().partitioner().Format(Token());
    if (!is_built) rows.Add(values);
  });
}

void FillViewStatus(SystemRows& rows) {
  ForEachView(rows, [&](Values values, bool is_built) {
    values["status"] = is_built ? "SUCCESS" : "STARTED";
    for (const NodeInfo& node : rows.node().coordinator().Nodes()) {
      values["host_id"] = node.host_id;
      rows.Add(values);
    }
  });
}

// Spark sizes its partitions by these. In size_estimates the two types of range are one row.
void FillEstimates(SystemRows& rows) {
  for (const Table* table : rows.Tables()) {
    const Keyspace& keyspace = rows.node().catalog().GetKeyspace(table->keyspace);
    if (keyspace.kind != Keyspace::Kind::kUser) continue;
    for (const auto& [after, through] : PrimaryRanges(rows.node(), keyspace)) {
      KeyRange keys = PartitionsOf(*table);
      if (!after.empty()) keys.begin = KeysOfToken(*table, after).end;
      if (!through.empty()) keys.end = KeysOfToken(*table, through).end;

      Values values = EstimateOf(rows.node(), *table, keys);
      values.merge(NameOf(*table));
      values["range_start"] = table->partitioner->Format(after);
      values["range_end"] = table->partitioner->Format(through);
      for (const char* type : {"local_primary", "primary"}) {
        values["range_type"] = type;
        rows.Add(values);
      }
    }
  }
}

}  // namespace gemel::wide_column
