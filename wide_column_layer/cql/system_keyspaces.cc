// The system keyspaces and their tables, with Cassandra's names and columns.
//
// A table without a function to fill it is empty. Those record machinery of Cassandra's that Gemel
// does without, or keeps elsewhere: roles, traces, its files, the logs of batches and of Paxos.
#include <algorithm>
#include <array>

#include "wide_column_layer/cql/definitions.h"
#include "wide_column_layer/cql/parser.h"
#include "wide_column_layer/cql/system_rows.h"
#include "wide_column_layer/cql/system_tables.h"
#include "wide_column_layer/types/calendar.h"

namespace gemel::wide_column {
namespace {

struct SystemKeyspace {
  std::string_view name;
  Keyspace::Kind kind;
  /// Empty if each node has its own rows.
  std::string_view replication_factor;
};

constexpr auto kSystemKeyspaces = std::to_array<SystemKeyspace>({
    {"system", Keyspace::Kind::kSystem},
    {"system_auth", Keyspace::Kind::kSystem, "1"},
    {"system_distributed", Keyspace::Kind::kSystem, "3"},
    {"system_schema", Keyspace::Kind::kSystem},
    {"system_traces", Keyspace::Kind::kSystem, "2"},
    {"system_views", Keyspace::Kind::kVirtual},
    {"system_virtual_schema", Keyspace::Kind::kVirtual},
});

struct SystemTable {
  std::string_view keyspace;
  std::string_view name;
  // {0} stands for the columns of the table options.
  std::string_view columns;
  FillSystemTable fill;
};

constexpr std::string_view kColumnsOfColumns =
    "keyspace_name text, table_name text, column_name text, clustering_order text, "
    "column_name_bytes blob, kind text, position int, type text, "
    "PRIMARY KEY (keyspace_name, table_name, column_name)";

constexpr auto kSystemTables = std::to_array<SystemTable>({
    {"system", "available_ranges", "keyspace_name text PRIMARY KEY, ranges set<blob>"},
    {"system", "available_ranges_v2",
     "keyspace_name text PRIMARY KEY, full_ranges set<blob>, transient_ranges set<blob>"},
    {"system", "batches", "id timeuuid PRIMARY KEY, version int, mutations list<blob>"},
    {"system", "built_views",
     "keyspace_name text, view_name text, status_replicated boolean, PRIMARY KEY (keyspace_name, "
     "view_name)",
     FillBuiltViews},
    {"system", "compaction_history",
     "id timeuuid PRIMARY KEY, bytes_in bigint, bytes_out bigint, columnfamily_name text, "
     "compacted_at timestamp, compaction_properties frozen<map<text, text>>, keyspace_name text, "
     "rows_merged map<int, bigint>"},
    {"system", "IndexInfo",
     "table_name text, index_name text, value blob, PRIMARY KEY (table_name, index_name)",
     FillBuiltIndexes},
    {"system", "local",
     "key text PRIMARY KEY, bootstrapped text, broadcast_address inet, broadcast_port int, "
     "cluster_name text, cql_version text, data_center text, gossip_generation int, host_id "
     "uuid, listen_address inet, listen_port int, native_protocol_version text, partitioner "
     "text, rack text, release_version text, rpc_address inet, rpc_port int, schema_version "
     "uuid, tokens set<text>, truncated_at map<uuid, blob>",
     FillLocal},
    {"system", "paxos",
     "row_key blob, cf_id uuid, in_progress_ballot timeuuid, in_progress_read_ballot timeuuid, "
     "most_recent_commit blob, most_recent_commit_at timeuuid, most_recent_commit_version int, "
     "proposal blob, proposal_ballot timeuuid, proposal_version int, PRIMARY KEY (row_key, "
     "cf_id)"},
    {"system", "paxos_repair_history",
     "keyspace_name text, table_name text, points frozen<list<frozen<tuple<blob, timeuuid>>>>, "
     "PRIMARY KEY (keyspace_name, table_name)"},
    {"system", "peer_events", "peer inet PRIMARY KEY, hints_dropped map<timeuuid, int>"},
    {"system", "peer_events_v2",
     "peer inet, peer_port int, hints_dropped map<timeuuid, int>, PRIMARY KEY (peer, peer_port)"},
    {"system", "peers",
     "peer inet PRIMARY KEY, data_center text, host_id uuid, preferred_ip inet, rack text, "
     "release_version text, rpc_address inet, schema_version uuid, tokens set<text>",
     FillPeers},
    {"system", "peers_v2",
     "peer inet, peer_port int, data_center text, host_id uuid, native_address inet, native_port "
     "int, preferred_ip inet, preferred_port int, rack text, release_version text, "
     "schema_version uuid, tokens set<text>, PRIMARY KEY (peer, peer_port)",
     FillPeers},
    {"system", "prepared_statements",
     "prepared_id blob PRIMARY KEY, logged_keyspace text, query_string text"},
    {"system", "repairs",
     "parent_id timeuuid PRIMARY KEY, coordinator inet, coordinator_port int, last_update "
     "timestamp, repaired_at timestamp, started_at timestamp, state int, cfids set<uuid>, "
     "participants set<inet>, participants_wp set<text>, ranges set<blob>"},
    {"system", "size_estimates",
     "keyspace_name text, table_name text, range_start text, range_end text, mean_partition_size "
     "bigint, partitions_count bigint, PRIMARY KEY (keyspace_name, table_name, range_start, "
     "range_end)",
     FillEstimates},
    {"system", "sstable_activity",
     "keyspace_name text, columnfamily_name text, generation int, rate_120m double, rate_15m "
     "double, PRIMARY KEY ((keyspace_name, columnfamily_name, generation))"},
    {"system", "sstable_activity_v2",
     "keyspace_name text, table_name text, id text, rate_120m double, rate_15m double, PRIMARY "
     "KEY ((keyspace_name, table_name, id))"},
    {"system", "table_estimates",
     "keyspace_name text, table_name text, range_type text, range_start text, range_end text, "
     "mean_partition_size bigint, partitions_count bigint, PRIMARY KEY (keyspace_name, "
     "table_name, range_type, range_start, range_end)",
     FillEstimates},
    {"system", "top_partitions",
     "keyspace_name text, table_name text, top_type text, last_update timestamp, top "
     "frozen<list<frozen<tuple<text, bigint>>>>, PRIMARY KEY (keyspace_name, table_name, "
     "top_type)"},
    {"system", "transferred_ranges",
     "operation text, keyspace_name text, peer inet, ranges set<blob>, PRIMARY KEY ((operation, "
     "keyspace_name), peer)"},
    {"system", "transferred_ranges_v2",
     "operation text, keyspace_name text, peer inet, peer_port int, ranges set<blob>, PRIMARY "
     "KEY ((operation, keyspace_name), peer, peer_port)"},
    {"system", "view_builds_in_progress",
     "keyspace_name text, view_name text, start_token text, end_token text, keys_built bigint, "
     "last_token text, PRIMARY KEY (keyspace_name, view_name, start_token, end_token)",
     FillViewsInProgress},
    {"system_auth", "cidr_groups",
     "cidr_group text PRIMARY KEY, cidrs frozen<set<frozen<tuple<inet, smallint>>>>"},
    {"system_auth", "cidr_permissions", "role text PRIMARY KEY, cidr_groups frozen<set<text>>"},
    {"system_auth", "identity_to_role", "identity text PRIMARY KEY, role text"},
    {"system_auth", "network_permissions", "role text PRIMARY KEY, dcs frozen<set<text>>"},
    {"system_auth", "resource_role_permissons_index",
     "resource text, role text, PRIMARY KEY (resource, role)"},
    {"system_auth", "role_members", "role text, member text, PRIMARY KEY (role, member)"},
    {"system_auth", "role_permissions",
     "role text, resource text, permissions set<text>, PRIMARY KEY (role, resource)"},
    {"system_auth", "roles",
     "role text PRIMARY KEY, can_login boolean, is_superuser boolean, salted_hash text, "
     "member_of set<text>"},
    {"system_distributed", "parent_repair_history",
     "parent_id timeuuid PRIMARY KEY, exception_message text, exception_stacktrace text, "
     "finished_at timestamp, keyspace_name text, started_at timestamp, columnfamily_names "
     "set<text>, options map<text, text>, requested_ranges set<text>, successful_ranges "
     "set<text>"},
    {"system_distributed", "partition_denylist",
     "ks_name text, table_name text, key blob, PRIMARY KEY ((ks_name, table_name), key)"},
    {"system_distributed", "repair_history",
     "keyspace_name text, columnfamily_name text, id timeuuid, coordinator inet, "
     "coordinator_port int, exception_message text, exception_stacktrace text, finished_at "
     "timestamp, parent_id timeuuid, range_begin text, range_end text, started_at timestamp, "
     "status text, participants set<inet>, participants_v2 set<text>, PRIMARY KEY "
     "((keyspace_name, columnfamily_name), id)"},
    {"system_distributed", "view_build_status",
     "keyspace_name text, view_name text, host_id uuid, status text, PRIMARY KEY "
     "((keyspace_name, view_name), host_id)",
     FillViewStatus},
    {"system_traces", "events",
     "session_id uuid, event_id timeuuid, activity text, source inet, source_elapsed int, "
     "source_port int, thread text, PRIMARY KEY (session_id, event_id)",
     FillTraceEvents},
    {"system_traces", "sessions",
     "session_id uuid PRIMARY KEY, client inet, command text, coordinator inet, coordinator_port "
     "int, duration int, request text, started_at timestamp, parameters map<text, text>",
     FillTraceSessions},
    {"system_views", "settings", "name text PRIMARY KEY, value text", FillSettings},
    {"system_views", "sai_column_indexes",
     "keyspace_name text, index_name text, analyzer text, column_name text, is_building boolean, "
     "is_queryable boolean, is_string boolean, table_name text, PRIMARY KEY (keyspace_name, "
     "index_name)",
     FillAttachedIndexes},
    {"system_schema", "aggregates",
     "keyspace_name text, aggregate_name text, argument_types frozen<list<text>>, "
     "final_func text, initcond text, return_type text, state_func text, state_type text, "
     "PRIMARY KEY (keyspace_name, aggregate_name, argument_types)"},
    {"system_schema", "column_masks",
     "keyspace_name text, table_name text, column_name text, "
     "function_argument_nulls frozen<list<boolean>>, function_argument_types frozen<list<text>>, "
     "function_argument_values frozen<list<text>>, function_keyspace text, function_name text, "
     "PRIMARY KEY (keyspace_name, table_name, column_name)"},
    {"system_schema", "columns", kColumnsOfColumns, FillColumns},
    {"system_schema", "dropped_columns",
     "keyspace_name text, table_name text, column_name text, dropped_time timestamp, kind text, "
     "type text, PRIMARY KEY (keyspace_name, table_name, column_name)",
     FillDroppedColumns},
    {"system_schema", "functions",
     "keyspace_name text, function_name text, argument_types frozen<list<text>>, "
     "argument_names frozen<list<text>>, body text, called_on_null_input boolean, language text, "
     "return_type text, PRIMARY KEY (keyspace_name, function_name, argument_types)"},
    {"system_schema", "indexes",
     "keyspace_name text, table_name text, index_name text, kind text, "
     "options frozen<map<text, text>>, PRIMARY KEY (keyspace_name, table_name, index_name)",
     FillIndexes},
    {"system_schema", "keyspaces",
     "keyspace_name text PRIMARY KEY, durable_writes boolean, replication frozen<map<text, text>>",
     FillKeyspaces},
    {"system_schema", "tables",
     "keyspace_name text, table_name text, {0}, flags frozen<set<text>>, "
     "PRIMARY KEY (keyspace_name, table_name)",
     FillTables},
    {"system_schema", "triggers",
     "keyspace_name text, table_name text, trigger_name text, options frozen<map<text, text>>, "
     "PRIMARY KEY (keyspace_name, table_name, trigger_name)"},
    {"system_schema", "types",
     "keyspace_name text, type_name text, field_names frozen<list<text>>, "
     "field_types frozen<list<text>>, PRIMARY KEY (keyspace_name, type_name)",
     FillTypes},
    {"system_schema", "views",
     "keyspace_name text, view_name text, {0}, base_table_id uuid, base_table_name text, "
     "include_all_columns boolean, where_clause text, PRIMARY KEY (keyspace_name, view_name)",
     FillViews},
    {"system_virtual_schema", "columns", kColumnsOfColumns, FillColumns},
    {"system_virtual_schema", "keyspaces", "keyspace_name text PRIMARY KEY", FillKeyspaces},
    {"system_virtual_schema", "tables",
     "keyspace_name text, table_name text, comment text, PRIMARY KEY (keyspace_name, table_name)",
     FillTables},
});

Keyspace Define(const SystemKeyspace& system) {
  Keyspace keyspace{std::string(system.name), system.kind};
  const bool is_local = system.replication_factor.empty();
  keyspace.replication["class"] =
      fmt::format("{}{}", kStrategyPackage, is_local ? "LocalStrategy" : "SimpleStrategy");
  if (!is_local) keyspace.replication["replication_factor"] = system.replication_factor;
  return keyspace;
}

}  // namespace

ByName<Keyspace> SystemKeyspaces() {
  std::string options = "id uuid, read_repair_chance double, dclocal_read_repair_chance double";
  for (const TableOption& option : TableOptions()) {
    options += fmt::format(", {} {}", option.name, TypeName(*option.type));
  }

  ByName<Keyspace> keyspaces;
  for (const SystemKeyspace& system : kSystemKeyspaces) {
    keyspaces.emplace(system.name, Define(system));
  }
  for (std::uint64_t number = 0; const SystemTable& system : kSystemTables) {
    Keyspace& keyspace = keyspaces.at(std::string(system.keyspace));
    const syntax::Statement parsed =
        Parse("CREATE TABLE t (" + fmt::format(fmt::runtime(system.columns), options) + ')');
    const auto& create =
        std::get<syntax::CreateTable>(std::get<syntax::SchemaChange>(parsed.body).action);
    Table table = DefineTable(keyspace, std::string(system.name), create);
    table.uuid = MakeTimeUuid(0, ++number);
    // The partitions of a virtual table come in the order of their keys.
    if (keyspace.kind == Keyspace::Kind::kVirtual) {
      table.partitioner = FindPartitioner("ByteOrderedPartitioner");
    }
    keyspace.tables[std::string(system.name)] = Share(std::move(table));
  }
  return keyspaces;
}

FillSystemTable FillerOf(const Table& table) {
  return std::ranges::find_if(kSystemTables,
                              [&](const SystemTable& system) {
                                return system.keyspace == table.keyspace &&
                                       system.name == table.name;
                              })
      ->fill;
}

}  // namespace gemel::wide_column
