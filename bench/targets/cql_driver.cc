// Columns are called c0, c1 and so on, so no name from a user's file ever becomes part of CQL.
#include <fmt/core.h>

#include <array>
#include <utility>

#include "bench/targets/driver.h"
#include "client/cql_client.h"
#include "document_layer/bson/builder.h"
#include "document_layer/bson/validate.h"

namespace gemel::bench {
namespace {

using client::CqlValue;
using wide_column::Serialize;

constexpr std::int32_t kPageSize = 5000;
// A row's values are its bucket, id and revision, then the dataset's columns, then the rest.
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
  if (!cell || cell->size() != sizeof(T)) throw client::ClientError("a row lacks a number");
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
  CqlDriver(std::unique_ptr<client::Connection> connection, const Dataset& dataset,
            std::string scratch_name)
      : client_(std::move(connection)),
        dataset_(dataset),
        keyspace_(std::move(scratch_name)),
        table_(keyspace_ + ".records"),
        cells_(kFirstColumn + dataset.columns().size() + 1) {}

  void CreateScratch() override {
    std::string columns;
    for (std::size_t i = 0; i < dataset_.columns().size(); ++i) {
      columns += fmt::format("c{} {}, ", i, CqlTypeOf(dataset_.columns()[i].type));
    }
    client_.Query("CREATE KEYSPACE " + keyspace_ +
                  " WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}");
    // Documents are stored without compression, so rows are too.
    client_.Query(
        fmt::format("CREATE TABLE {} (bucket bigint, id bigint, revision bigint, {}rest blob, "
                    "PRIMARY KEY (bucket, id)) WITH compression = {{'enabled': false}}",
                    table_, columns));
  }

  void Prepare() override {
    std::string names = "revision";
    std::string markers = "?, ?, ?, ?";
    for (std::size_t i = 0; i < dataset_.columns().size(); ++i) {
      names += fmt::format(", c{}", i);
      markers += ", ?";
    }
    const std::string select = fmt::format("SELECT id, {}, rest FROM {}", names, table_);
    const auto summed = dataset_.summed_column();

    insert_ = client_.Prepare(
        fmt::format("INSERT INTO {} (bucket, id, {}, rest) VALUES ({})", table_, names, markers));
    read_ = client_.Prepare(select + " WHERE bucket = ? AND id = ?");
    scan_ = client_.Prepare(select + " WHERE bucket = ? AND id >= ? LIMIT ?");
    update_ = client_.Prepare("UPDATE " + table_ + " SET revision = 1 WHERE bucket = ? AND id = ?");
    aggregate_ =
        client_.Prepare(fmt::format("SELECT bucket, count(*), sum({}) FROM {} GROUP BY bucket",
                                    summed ? fmt::format("c{}", *summed) : "id", table_));
  }

  void DropScratch() override { client_.Query("DROP KEYSPACE IF EXISTS " + keyspace_); }

  void Send(const Operation& operation) override { SendPage(operation, std::nullopt); }

  bool Receive(const Operation& operation, Answer& answer) override {
    client::CqlReply reply = client_.Receive();
    reply.OrThrow();
    for (std::size_t row = 0; row < reply.row_count(); ++row) {
      if (operation.kind == Operation::Kind::kAggregate) {
        answer.buckets.push_back(ReadBucket(reply));
      } else {
        answer.records.push_back(ReadRecord(reply, operation.kind));
      }
    }
    if (!reply.paging_state()) return true;
    SendPage(operation, std::string(*reply.paging_state()));
    return false;
  }

 private:
  void SendPage(const Operation& operation, CqlValue paging_state) {
    cells_[0] = Serialize(operation.id / kBucketSize);
    cells_[1] = Serialize(operation.id);
    const auto execute = [&](const std::string& statement, std::size_t value_count,
                             std::uint64_t unset_mask = 0) {
      values_.assign(cells_.begin(), cells_.begin() + value_count);
      client_.SendExecute(statement, {.values = values_,
                                      .unset_mask = unset_mask,
                                      .page_size = kPageSize,
                                      .paging_state = paging_state,
                                      .skip_metadata = true});
    };

    switch (operation.kind) {
      case Operation::Kind::kInsert:
        return execute(insert_, cells_.size(), FillCells(dataset_.record(operation.id)));
      case Operation::Kind::kRead:
        return execute(read_, 2);
      case Operation::Kind::kUpdate:
        return execute(update_, 2);
      case Operation::Kind::kScan:
      case Operation::Kind::kAudit:
        cells_[2] = Serialize(static_cast<std::int32_t>(operation.count));
        return execute(scan_, 3);
      case Operation::Kind::kAggregate:
        return execute(aggregate_, 0);
    }
  }

  /// Returns the mask of the cells that the record leaves unset. A null would write a tombstone.
  std::uint64_t FillCells(bson::Document record) {
    cells_[2] = Serialize(std::int64_t{0});
    for (std::size_t i = kFirstColumn; i < cells_.size(); ++i) cells_[i].clear();
    std::uint64_t unset = ~std::uint64_t{0} << kFirstColumn;

    bson::Builder rest(cells_.back());
    ForEachLeaf(record, [&](const std::string& path, bson::Value value) {
      if (value.is_null()) return;
      const std::optional<std::size_t> column = dataset_.FindColumn(path);
      const std::size_t cell = column ? kFirstColumn + *column : cells_.size() - 1;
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
    const bool audits = kind == Operation::Kind::kAudit;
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
  const Dataset& dataset_;
  std::string keyspace_;
  std::string table_;
  std::string insert_, read_, scan_, update_, aggregate_;
  std::vector<std::string> cells_;
  std::vector<CqlValue> values_;
};

}  // namespace

std::unique_ptr<Driver> MakeCqlDriver(std::unique_ptr<client::Connection> connection,
                                      const Dataset& dataset, std::string scratch_name) {
  return std::make_unique<CqlDriver>(std::move(connection), dataset, std::move(scratch_name));
}

}  // namespace gemel::bench
