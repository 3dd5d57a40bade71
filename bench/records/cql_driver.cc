// Columns are called c0, c1 and so on, so no name from a user's file ever becomes part of CQL.
#include <fmt/core.h>

#include <thread>
#include <utility>

#include "bench/harness/harness.h"
#include "bench/records/driver.h"
#include "document_layer/bson/builder.h"
#include "document_layer/bson/validate.h"

namespace gemel::bench {
namespace {

using namespace std::chrono_literals;
using Kind = Operation::Kind;
using client::CqlValue;
using wide_column::Consistency;
using wide_column::Serialize;

constexpr std::int32_t kPageSize = 5000;
// A row's values are its bucket, id and revision, then the dataset's columns, then the rest, and
// last its tag if it has one.
constexpr std::size_t kFirstColumn = 3;

std::string_view CqlTypeOf(bson::Type type) {
  switch (type) {
    case bson::Type::kInt64:
      return "bigint";
    case bson::Type::kDouble:
      return "double";
    case bson::Type::kBool:
      return "boolean";
    case bson::Type::kDate:
      return "timestamp";
    default:
      return "text";
  }
}

void AppendCell(std::string& cell, bson::Value value, bson::Type type) {
  switch (type) {
    case bson::Type::kInt64:
      return AppendBig(cell, value.integer());
    case bson::Type::kDouble:
      return AppendBig(cell, value.ToDouble());
    case bson::Type::kBool:
      return AppendBig(cell, value.boolean());
    case bson::Type::kDate:
      return AppendBig(cell, value.date());
    default:
      cell += value.string();
  }
}

template <class T>
T ReadNumber(CqlValue cell) {
  if (!cell || cell->size() != sizeof(T)) throw WrongAnswer("a row lacks a number");
  return LoadBig<T>(cell->data());
}

bson::Value ReadCell(std::string_view cell, bson::Type type) {
  switch (type) {
    case bson::Type::kInt64:
      return ReadNumber<std::int64_t>(cell);
    case bson::Type::kDouble:
      return ReadNumber<double>(cell);
    case bson::Type::kBool:
      return ReadNumber<std::uint8_t>(cell) != 0;
    case bson::Type::kDate:
      return bson::Value::Date(ReadNumber<std::int64_t>(cell));
    default:
      return cell;
  }
}

class CqlDriver final : public Driver {
 public:
  CqlDriver(const client::Target& server, const Schema& schema)
      : client_(server.Cql()),
        schema_(schema),
        dataset_(schema.dataset),
        keyspace_(server.database),
        table_(keyspace_ + ".records"),
        rest_cell_(kFirstColumn + dataset_.columns().size()),
        cells_(rest_cell_ + (schema.has_index ? 2 : 1)) {}

  void Create() override {
    std::string columns;
    for (std::size_t i = 0; i < dataset_.columns().size(); ++i) {
      columns += fmt::format("c{} {}, ", i, CqlTypeOf(dataset_.columns()[i].type));
    }
    std::string options(schema_.terms.TableOptions());
    if (schema_.ttl_seconds) {
      options += fmt::format(
          " AND default_time_to_live = {} AND compaction = {{'class': "
          "'TimeWindowCompactionStrategy'}}",
          *schema_.ttl_seconds);
    }
    client_.Query(schema_.terms.CreateKeyspace(keyspace_));
    client_.Query(
        fmt::format("CREATE TABLE {} (bucket bigint, id bigint, revision bigint, {}rest blob, "
                    "tag bigint, PRIMARY KEY (bucket, id)){}",
                    table_, columns, options));
    if (schema_.has_index) client_.Query("CREATE INDEX ON " + table_ + " (tag)");
  }

  void Prepare() override {
    std::string names = "revision";
    std::string markers = "?, ?, ?, ?";
    for (std::size_t i = 0; i < dataset_.columns().size(); ++i) {
      names += fmt::format(", c{}", i);
      markers += ", ?";
    }
    const std::string select = fmt::format("SELECT id, {}, rest FROM {}", names, table_);
    const std::string by_key = " WHERE bucket = ? AND id = ?";
    const auto summed = dataset_.summed_column();
    const std::string text =
        dataset_.RewrittenText(0, 0) ? fmt::format(", c{} = ?", dataset_.columns().size() - 1) : "";

    insert_ = client_.Prepare(fmt::format("INSERT INTO {} (bucket, id, {}, rest{}) VALUES ({}{})",
                                          table_, names, schema_.has_index ? ", tag" : "", markers,
                                          schema_.has_index ? ", ?" : ""));
    read_ = client_.Prepare(select + by_key);
    scan_ = client_.Prepare(select + " WHERE bucket = ? AND id >= ? LIMIT ?");
    update_ = client_.Prepare("UPDATE " + table_ + " SET revision = ?" + text + by_key);
    delete_ = client_.Prepare("DELETE FROM " + table_ + by_key);
    aggregate_ =
        client_.Prepare(fmt::format("SELECT bucket, count(*), sum({}) FROM {} GROUP BY bucket",
                                    summed ? fmt::format("c{}", *summed) : "id", table_));
    if (schema_.has_index) index_read_ = client_.Prepare(select + " WHERE tag = ?");
  }

  // Without ALLOW FILTERING, CQL refuses this unless an index answers it. An index is built in the
  // background, even on an empty table, and is refused until then.
  void ConfirmIndexUse() override {
    const auto deadline = std::chrono::steady_clock::now() + 10s;
    while (true) {
      client_.SendQuery("SELECT id FROM " + table_ + " WHERE tag = 0");
      client::CqlReply reply = client_.Receive();
      if (!reply.is_error()) return;
      if (std::chrono::steady_clock::now() > deadline) reply.OrThrow();
      std::this_thread::sleep_for(50ms);
    }
  }

  void Send(std::size_t stream, const Operation& operation) override {
    client_.UseStream(stream);
    if (operation.kind == Kind::kInsert) return SendInserts(stream, operation.batch);
    SendPage(operation, std::nullopt);
  }

  std::optional<std::size_t> Receive(std::span<Exchange> by_stream) override {
    if (const std::size_t rows = std::exchange(rows_in_batch_, 1); rows > 1) {
      for (std::size_t row = 0; row < rows; ++row) client_.Receive().OrThrow();
      return 0;
    }
    client::CqlReply reply = client_.Receive();
    const std::size_t stream = reply.OrThrow().header().stream;
    if (stream >= by_stream.size()) throw WrongAnswer("a reply belongs to no request");
    auto& [operation, answer] = by_stream[stream];
    for (std::size_t row = 0; row < reply.row_count(); ++row) {
      if (operation.kind == Kind::kAggregate) {
        answer.buckets.push_back(ReadBucket(reply));
      } else {
        answer.records.push_back(ReadRecord(reply, operation.kind));
      }
    }
    if (!reply.paging_state()) return stream;
    client_.UseStream(stream);
    SendPage(operation, std::string(*reply.paging_state()));
    return std::nullopt;
  }

  std::optional<int> descriptor() override { return client_.connection().descriptor(); }

 private:
  // CQL's BATCH is not for loading. A loader sends many inserts at once, each on its own stream.
  void SendInserts(std::size_t stream, std::span<const RecordId> ids) {
    rows_in_batch_ = ids.size();
    client_.Gather();
    for (const RecordId id : ids) {
      client_.UseStream(stream++);
      cells_[0] = Serialize(id / kBucketSize);
      cells_[1] = Serialize(id);
      const std::uint64_t unset = FillCells(id);
      values_.assign(cells_.begin(), cells_.end());
      client_.SendExecute(
          insert_,
          {.values = values_, .unset_mask = unset, .consistency = schema_.terms.consistency});
    }
    client_.Flush();
  }

  void SendPage(const Operation& operation, CqlValue paging_state) {
    const Terms& terms = schema_.terms;
    const auto execute = [&](const std::string& statement, Consistency consistency,
                             std::initializer_list<CqlValue> values) {
      client_.SendExecute(statement, {.values = values,
                                      .page_size = kPageSize,
                                      .paging_state = paging_state,
                                      .skip_metadata = true,
                                      .consistency = consistency});
    };
    const std::string bucket = Serialize(operation.id / kBucketSize);
    const std::string id = Serialize(operation.id);
    const std::string limit = Serialize(static_cast<std::int32_t>(operation.count));

    switch (operation.kind) {
      case Kind::kRead:
        return execute(read_, terms.ReadConsistency(), {bucket, id});
      case Kind::kScan:
        return execute(scan_, terms.ReadConsistency(), {bucket, id, limit});
      case Kind::kAudit:
        return execute(scan_, Consistency::kAll, {bucket, id, limit});
      case Kind::kIndexRead:
        return execute(index_read_, terms.ReadConsistency(), {Serialize(TagOf(operation.id))});
      case Kind::kAggregate:
        return execute(aggregate_, terms.ReadConsistency(), {});
      case Kind::kUpdate: {
        const std::string revision = Serialize(operation.revision);
        const CqlValue text = dataset_.RewrittenText(operation.id, operation.revision);
        if (!text) return execute(update_, terms.consistency, {revision, bucket, id});
        return execute(update_, terms.consistency, {revision, text, bucket, id});
      }
      case Kind::kDelete:
        return execute(delete_, terms.consistency, {bucket, id});
      case Kind::kCreateTable:
        return client_.SendQuery(
            fmt::format("CREATE TABLE {}.spare{} (x int PRIMARY KEY)", keyspace_, operation.id));
      case Kind::kDropTable:
        return client_.SendQuery(fmt::format("DROP TABLE {}.spare{}", keyspace_, operation.id));
      case Kind::kInsert:
        return;
    }
  }

  /// Returns the mask of the cells that the record leaves unset. A null would write a tombstone.
  std::uint64_t FillCells(RecordId id) {
    cells_[2] = Serialize(std::int64_t{0});
    for (std::size_t i = kFirstColumn; i < cells_.size(); ++i) cells_[i].clear();
    if (schema_.has_index) cells_.back() = Serialize(TagOf(id));
    // The cells of the columns and the rest, until a leaf fills them.
    std::uint64_t unset = ((std::uint64_t{1} << (rest_cell_ + 1 - kFirstColumn)) - 1)
                          << kFirstColumn;

    bson::Builder rest(cells_[rest_cell_]);
    ForEachLeaf(dataset_.record(id), [&](const std::string& path, bson::Value value) {
      if (value.is_null()) return;
      const std::optional<std::size_t> column = dataset_.FindColumn(path);
      const std::size_t cell = column ? kFirstColumn + *column : rest_cell_;
      unset &= ~(std::uint64_t{1} << cell);
      if (column) {
        AppendCell(cells_[cell], value, dataset_.columns()[*column].type);
      } else {
        rest.Add(path, value);
      }
    });
    return unset;
  }

  BucketTotal ReadBucket(client::CqlReply& reply) const {
    BucketTotal total{ReadNumber<std::int64_t>(reply.NextValue()),
                      ReadNumber<std::int64_t>(reply.NextValue())};
    const auto summed = dataset_.summed_column();
    const bson::Type type = summed ? dataset_.columns()[*summed].type : bson::Type::kInt64;
    total.sum = ReadCell(reply.NextValue().value_or(""), type).ToDouble();
    return total;
  }

  FoundRecord ReadRecord(client::CqlReply& reply, Operation::Kind kind) const {
    FoundRecord record{ReadNumber<std::int64_t>(reply.NextValue()),
                       ReadNumber<std::int64_t>(reply.NextValue())};
    const bool audits = kind == Kind::kAudit;
    for (const Column& column : dataset_.columns()) {
      const CqlValue cell = reply.NextValue();
      if (audits && cell) record.digest += DigestLeaf(column.path, ReadCell(*cell, column.type));
    }
    if (const CqlValue rest = reply.NextValue(); audits && rest) {
      for (const bson::Field& field : bson::Validate(*rest)) {
        record.digest += DigestLeaf(field.name, field.value);
      }
    }
    return record;
  }

  client::CqlClient client_;
  const Schema& schema_;
  const Dataset& dataset_;
  std::string keyspace_;
  std::string table_;
  std::string insert_, read_, scan_, index_read_, update_, delete_, aggregate_;
  std::size_t rest_cell_;
  std::vector<std::string> cells_;
  std::vector<CqlValue> values_;
  std::size_t rows_in_batch_ = 1;
};

}  // namespace

std::unique_ptr<Driver> MakeCqlDriver(const client::Target& server, const Schema& schema) {
  return std::make_unique<CqlDriver>(server, schema);
}

}  // namespace gemel::bench
