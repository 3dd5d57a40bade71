#include "transfer/layers/table.h"

#include <algorithm>
#include <array>
#include <set>
#include <span>
#include <thread>

#include "transfer/field_paths.h"
#include "transfer/layers/cql_values.h"
#include "wide_column_layer/types/strings.h"
#include "wide_column_layer/types/values.h"

namespace gemel::transfer {
namespace {

namespace cql = wide_column;
using client::CqlClient;
using client::CqlReply;
using client::CqlValue;

std::string Folded(std::string_view name) {
  std::string folded;
  for (const char symbol : name) {
    const bool is_ascii = isascii(static_cast<unsigned char>(symbol)) != 0;
    if (!is_ascii || cql::IsLetter(symbol) || cql::IsDigit(symbol)) folded += cql::ToLower(symbol);
  }
  return folded;
}

bool HasKeyspace(CqlClient& client, std::string_view name) {
  const std::array<CqlValue, 1> values{name};
  return client
             .Query("SELECT keyspace_name FROM system_schema.keyspaces WHERE keyspace_name = ?",
                    {.values = values})
             .row_count() > 0;
}

/// The name as it is if there is such a keyspace, and otherwise as CQL would read it unquoted.
std::string KeyspaceNamed(CqlClient& client, const std::string& name) {
  return HasKeyspace(client, name) ? name : cql::ToLower(name);
}

std::optional<Table> DescribeTable(CqlClient& client, const Place& place) {
  const std::array<CqlValue, 2> names{place.database, place.name};
  CqlReply schema = client.Query(
      "SELECT column_name, kind FROM system_schema.columns WHERE keyspace_name = ? AND table_name "
      "= ?",
      {.values = names});
  if (schema.row_count() == 0) return std::nullopt;

  Table table{place};
  std::set<std::string> statics;
  for (std::size_t row = 0; row < schema.row_count(); ++row) {
    const CqlValue name = schema.NextValue();
    const CqlValue kind = schema.NextValue();
    if (kind == "static") statics.emplace(name.value_or(""));
    if (kind == "partition_key") ++table.partition_key_size;
    if (kind == "partition_key" || kind == "clustering") ++table.key_size;
  }
  // The star lists the key first and in order, and its metadata has the types in full.
  client.SendPrepare("SELECT * FROM " + table.FullName());
  for (const auto& [name, type] : client.Receive().OrThrow().Columns()) {
    table.columns.push_back({name, type, statics.contains(name)});
  }
  return table;
}

// Until the other nodes know of a new table, they refuse its rows. One that is down never will.
void AwaitSchemaAgreement(CqlClient& client) {
  constexpr int kMostTries = 100;
  constexpr std::chrono::milliseconds kPause{100};
  for (int tries = 0; tries < kMostTries; ++tries) {
    std::set<std::string> versions;
    for (const char* table : {"local", "peers"}) {
      CqlReply reply = client.Query(fmt::format("SELECT schema_version FROM system.{}", table));
      for (std::size_t row = 0; row < reply.row_count(); ++row) {
        if (const CqlValue version = reply.NextValue()) versions.emplace(*version);
      }
    }
    if (versions.size() <= 1) return;
    std::this_thread::sleep_for(kPause);
  }
}

void CreateKeyspace(CqlClient& client, const std::string& name, const Notify& notify) {
  constexpr std::size_t kMostReplicas = 3;
  const std::size_t nodes = 1 + client.Query("SELECT peer FROM system.peers").row_count();
  const std::string statement = fmt::format(
      "CREATE KEYSPACE {} WITH replication = {{'class': 'SimpleStrategy', 'replication_factor': "
      "{}}}",
      cql::QuoteName(name), std::min(nodes, kMostReplicas));
  client.Query(statement);
  notify("ran " + statement);
}

}  // namespace

std::string Table::FullName() const {
  return cql::QuoteName(place.database) + '.' + cql::QuoteName(place.name);
}

std::string Table::NamesOf(std::size_t first, std::size_t end) const {
  return cql::Join(std::span(columns).subspan(first, end - first), ", ",
                   [](const TableColumn& column) { return cql::QuoteName(column.name); });
}

std::optional<Table> FindTable(CqlClient& client, const Place& place) {
  const std::string keyspace = KeyspaceNamed(client, place.database);
  std::optional<Table> table = DescribeTable(client, {keyspace, place.name});
  return table ? table : DescribeTable(client, {keyspace, cql::ToLower(place.name)});
}

Table CreateTable(CqlClient& client, const Table& table, const Notify& notify) {
  const Table named{{KeyspaceNamed(client, table.place.database), cql::ToLower(table.place.name)}};
  if (!HasKeyspace(client, named.place.database)) {
    CreateKeyspace(client, named.place.database, notify);
  }

  std::string key = table.NamesOf(0, table.partition_key_size);
  if (table.partition_key_size > 1) key = '(' + key + ')';
  if (table.key_size > table.partition_key_size) {
    key += ", " + table.NamesOf(table.partition_key_size, table.key_size);
  }
  const std::string columns = cql::Join(table.columns, ", ", [](const TableColumn& column) {
    return cql::QuoteName(column.name) + ' ' + cql::TypeName(*column.type);
  });
  const std::string statement =
      fmt::format("CREATE TABLE {} ({}, PRIMARY KEY ({}))", named.FullName(), columns, key);
  client.Query(statement);
  notify("ran " + statement);
  AwaitSchemaAgreement(client);

  std::optional<Table> made = DescribeTable(client, named.place);
  if (!made) throw client::ClientError("the table was dropped as soon as it was made");
  return *std::move(made);
}

ColumnMatcher::ColumnMatcher(const Table& table) {
  for (std::size_t i = 0; i < table.columns.size(); ++i) {
    exact_.emplace(table.columns[i].name, i);
    const auto [entry, is_new] = folded_.emplace(Folded(table.columns[i].name), i);
    if (!is_new) entry->second.reset();
  }
}

std::optional<std::size_t> ColumnMatcher::Find(const std::string& name) const {
  if (const auto exact = exact_.find(name); exact != exact_.end()) return exact->second;
  const auto folded = folded_.find(Folded(name));
  return folded != folded_.end() ? folded->second : std::nullopt;
}

void ScanTable(CqlClient& client, const Table& table, const std::vector<std::string>& names,
               cql::Consistency consistency, bool nests, const VisitRecord& visit) {
  // A page is counted in rows, so its size follows that of the rows which have come so far.
  constexpr std::size_t kPageBytes = std::size_t{2} << 20;
  constexpr std::size_t kMostPageRows = 5000;
  constexpr std::int32_t kFirstPageRows = 16;

  const std::string select =
      fmt::format("SELECT {} FROM {}", cql::Join(names, ", ", cql::QuoteName), table.FullName());
  client.SendQuery(select, {.page_size = kFirstPageRows, .consistency = consistency});

  const RowNester nester(names, nests);
  std::vector<bson::Value> row(names.size());
  bson::Arena arena;
  std::string page;
  std::string record;
  for (bool has_more = true; has_more;) {
    CqlReply reply = client.Receive().OrThrow();
    const std::vector<client::CqlColumn> columns = reply.Columns();
    if (columns.size() != row.size()) throw client::ClientError("the server sent other columns");
    cql::NotationReader values(page.assign(reply.rest()));
    const std::size_t row_count = reply.row_count();

    // The server works on the next page while this one is used.
    has_more = reply.paging_state().has_value();
    const std::size_t page_rows =
        std::clamp<std::size_t>(kPageBytes * (row_count + 1) / (page.size() + 1), 1, kMostPageRows);
    if (has_more) {
      client.SendQuery(select, {.page_size = static_cast<std::int32_t>(page_rows),
                                .paging_state = reply.paging_state(),
                                .consistency = consistency});
    }

    for (std::size_t i = 0; i < row_count; ++i) {
      arena.Reset();
      for (std::size_t column = 0; column < row.size(); ++column) {
        const CqlValue bytes = values.ReadBytes();
        if (bytes) cql::Validate(*columns[column].type, *bytes);
        row[column] = bytes ? FromCql(*columns[column].type, *bytes, arena) : bson::Value();
      }
      visit(nester.Build(row, record));
    }
  }
}

}  // namespace gemel::transfer
