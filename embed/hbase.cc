#include "gemel/hbase.h"

#include <algorithm>
#include <functional>
#include <mutex>

#include "client/hbase_client.h"
#include "embed/core.h"
#include "storage/key_range.h"

namespace gemel {
namespace {

using client::HbaseClient;

Hbase::Cells ByColumn(std::vector<hbase::Cell> cells) {
  Hbase::Cells by_column;
  for (hbase::Cell& cell : cells) {
    by_column.try_emplace(std::move(cell.column), std::move(cell.value), cell.timestamp);
  }
  return by_column;
}

/// There is one only because a row's key has a greatest length. No bound stays no bound.
std::string GreatestKeyBelow(std::string key) {
  constexpr std::size_t kLongestRowKey = 32767;
  if (key.empty()) return key;
  if (key.back() == '\0') {
    key.pop_back();
  } else {
    --key.back();
    key.resize(std::max(key.size(), kLongestRowKey), '\xff');
  }
  return key;
}

hbase::ScanOptions Translate(const Hbase::ScanOptions& options) {
  hbase::ScanOptions scan{.start = options.start,
                          .stop = options.stop,
                          .is_reversed = options.reversed,
                          .selection = {options.columns, options.before}};
  if (!options.filter.empty()) scan.filter = options.filter;
  if (options.prefix.empty()) return scan;

  if (!options.start.empty() || !options.stop.empty()) {
    throw Error("a scan has either a prefix, or a start and a stop");
  }
  const std::string after = storage::KeyAfterPrefix(options.prefix);
  scan.start = options.reversed ? GreatestKeyBelow(after) : options.prefix;
  scan.stop = options.reversed ? GreatestKeyBelow(options.prefix) : after;
  return scan;
}

}  // namespace

class Hbase::Connection {
 public:
  explicit Connection(std::shared_ptr<embed::Core> core) : core_(std::move(core)) {}

  template <class Method, class... Arguments>
  auto Call(Method method, const Arguments&... arguments) try {
    const std::scoped_lock lock(mutex_);
    if (!line_ || line_->connection.IsStale()) line_.emplace(core_->server().hbase());
    return std::invoke(method, line_->client, arguments...);
  } catch (...) {
    embed::RethrowAsError();
  }

 private:
  std::shared_ptr<embed::Core> core_;
  std::mutex mutex_;
  std::optional<embed::Line<HbaseClient>> line_;
};

Hbase::Hbase(std::shared_ptr<embed::Core> core)
    : connection_(std::make_shared<Connection>(std::move(core))) {}

void Hbase::CreateTable(const std::string& table, const std::vector<Family>& families) const {
  std::vector<hbase::Family> declared;
  declared.reserve(families.size());
  for (const auto& [name, versions, ttl_seconds] : families) {
    if (ttl_seconds && *ttl_seconds <= 0) throw Error("a time to live must be positive");
    declared.push_back({name, versions, ttl_seconds.value_or(hbase::kForever)});
  }
  connection_->Call(&HbaseClient::CreateTable, table, declared);
}

std::vector<std::string> Hbase::ListTables() const {
  return connection_->Call(&HbaseClient::ListTables);
}

std::vector<Hbase::Family> Hbase::Describe(const std::string& table) const {
  std::vector<Family> families;
  for (const hbase::Family& family : connection_->Call(&HbaseClient::Describe, table)) {
    families.push_back({family.name, family.versions});
    if (family.ttl_seconds != hbase::kForever) families.back().ttl_seconds = family.ttl_seconds;
  }
  return families;
}

bool Hbase::IsEnabled(const std::string& table) const {
  return connection_->Call(&HbaseClient::IsEnabled, table);
}

void Hbase::Enable(const std::string& table) const {
  connection_->Call(&HbaseClient::Enable, table);
}

void Hbase::Disable(const std::string& table) const {
  connection_->Call(&HbaseClient::Disable, table);
}

void Hbase::Drop(const std::string& table) const { connection_->Call(&HbaseClient::Drop, table); }

void Hbase::Put(const std::string& table, const std::string& row,
                const std::map<std::string, std::string>& values, Timestamp at) const {
  hbase::RowMutation change{row};
  for (const auto& [column, value] : values) change.mutations.push_back({column, value});
  connection_->Call(&HbaseClient::Mutate, table, change, at);
}

void Hbase::Delete(const std::string& table, const std::string& row, const Columns& columns,
                   Timestamp up_to) const {
  if (columns.empty()) return connection_->Call(&HbaseClient::DeleteRow, table, row, up_to);
  hbase::RowMutation change{row};
  for (const std::string& column : columns) change.mutations.push_back({column});
  connection_->Call(&HbaseClient::Mutate, table, change, up_to);
}

std::int64_t Hbase::Increment(const std::string& table, const std::string& row,
                              const std::string& column, std::int64_t amount) const {
  return connection_->Call(&HbaseClient::Increment, table, row, column, amount);
}

std::string Hbase::Append(const std::string& table, const std::string& row,
                          const std::string& column, const std::string& suffix) const {
  const hbase::RowMutation change{row, {{column, suffix}}};
  return connection_->Call(&HbaseClient::Append, table, change).front().value;
}

bool Hbase::CheckAndPut(const std::string& table, const std::string& row,
                        const std::string& checked, const std::string& expected,
                        const std::string& column, const std::string& value) const {
  return connection_->Call(&HbaseClient::CheckAndPut, table, row, checked, expected,
                           hbase::Mutation{column, value});
}

Hbase::Cells Hbase::Get(const std::string& table, const std::string& row, const Columns& columns,
                        Timestamp before) const {
  return ByColumn(
      connection_->Call(&HbaseClient::Get, table, row, hbase::Selection{columns, before}));
}

std::vector<Hbase::Cell> Hbase::GetVersions(const std::string& table, const std::string& row,
                                            const std::string& column, int versions,
                                            Timestamp before) const {
  std::vector<Cell> cells;
  for (hbase::Cell& cell :
       connection_->Call(&HbaseClient::GetVersions, table, row, column, versions, before)) {
    cells.push_back({std::move(cell.value), cell.timestamp});
  }
  return cells;
}

std::vector<Hbase::Row> Hbase::Scan(const std::string& table, const ScanOptions& options) const {
  std::vector<Row> rows;
  for (hbase::Row& row :
       connection_->Call(&HbaseClient::Scan, table, Translate(options), options.limit)) {
    rows.push_back({std::move(row.key), ByColumn(std::move(row.cells))});
  }
  return rows;
}

std::vector<Hbase::Row> Hbase::Scan(const std::string& table) const { return Scan(table, {}); }

}  // namespace gemel
