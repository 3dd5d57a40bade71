// Loads records into a table without overwriting any row unasked.
//
// In CQL an insert silently replaces the row that has its key, and asking first costs a read. So
// the loader notes each key that it writes in a Bloom filter of fixed size. If the table was empty,
// a key that the filter has not seen is certainly free, and only the few others are looked up. This
// does not guard against another client that writes the same keys at the same time.
#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "transfer/field_paths.h"
#include "transfer/layers/cql_values.h"
#include "transfer/layers/table.h"
#include "wide_column_layer/types/calendar.h"
#include "wide_column_layer/types/ordering.h"
#include "wide_column_layer/types/strings.h"
#include "wide_column_layer/types/text_form.h"

namespace gemel::transfer {
namespace {

namespace cql = wide_column;
using client::CqlReply;
using client::CqlValue;

// A batch is that many requests in flight on one connection, and not a CQL BATCH, which would make
// one node wait for the replicas of every row.
constexpr std::size_t kBatchRows = 2000;
constexpr std::size_t kBatchBytes = std::size_t{1} << 20;

class BloomFilter {
 public:
  /// Returns whether the key may have been added before.
  bool Add(std::string_view key) {
    constexpr int kBitsPerKey = 4;
    constexpr int kWordBits = std::numeric_limits<std::uint64_t>::digits;
    std::size_t hash = std::hash<std::string_view>()(key);
    std::uint64_t& word = words_[hash % kWords];
    hash /= kWords;
    std::uint64_t bits = 0;
    for (int i = 0; i < kBitsPerKey; ++i, hash /= kWordBits) {
      bits |= std::uint64_t{1} << (hash % kWordBits);
    }
    return (std::exchange(word, word | bits) & bits) == bits;
  }

 private:
  // After ten million keys, one in twenty is looked up for nothing.
  static constexpr std::size_t kWords = std::size_t{1} << 20;
  std::vector<std::uint64_t> words_ = std::vector<std::uint64_t>(kWords);
};

struct Row {
  Origin origin;
  /// By the table's columns.
  std::vector<cql::OwnedValue> values;
  /// Whether it has only a partition's key and its static columns.
  bool is_static_only = false;
  bool may_exist = false;
  bool is_dropped = false;
};

/// A prepared statement, and the columns whose values it takes.
struct Statement {
  std::string id;
  std::vector<std::size_t> columns;
};

class Statements {
 public:
  Statements(client::CqlClient& client, const Table& table) : client_(client), table_(table) {
    for (std::size_t i = 0; i < table.columns.size(); ++i) {
      if (i < table.partition_key_size) partition_key_.push_back(i);
      (i < table.key_size ? key_ : others_).push_back(i);
      if (table.columns[i].is_static) statics_.push_back(i);
    }
  }

  const std::vector<std::size_t>& statics() const { return statics_; }
  bool has_counters() const { return table_.columns.back().type->kind == cql::TypeKind::kCounter; }

  Statement Write() const { return WriteOf(key_, others_); }
  Statement WriteStatics() const { return WriteOf(partition_key_, statics_); }
  Statement FindRow() const { return ReadOf(key_, partition_key_); }
  Statement ReadStatics() const { return ReadOf(partition_key_, statics_); }

 private:
  using Columns = std::vector<std::size_t>;

  /// `pattern` is written for each column, whose name is {0}.
  std::string List(const Columns& columns, std::string_view pattern, std::string_view glue) const {
    return cql::Join(columns, glue, [&](std::size_t index) {
      return fmt::format(fmt::runtime(pattern), cql::QuoteName(table_.columns[index].name));
    });
  }

  Statement WriteOf(const Columns& key, const Columns& others) const {
    Columns all = others;
    all.insert(all.end(), key.begin(), key.end());
    const std::string text =
        has_counters()
            ? fmt::format("UPDATE {} SET {} WHERE {}", table_.FullName(),
                          List(others, "{0} = {0} + ?", ", "), List(key, "{0} = ?", " AND "))
            : fmt::format("INSERT INTO {} ({}) VALUES ({})", table_.FullName(),
                          List(all, "{0}", ", "), List(all, "?", ", "));
    return {client_.Prepare(text), all};
  }

  Statement ReadOf(const Columns& key, const Columns& wanted) const {
    return {
        client_.Prepare(fmt::format("SELECT {} FROM {} WHERE {} LIMIT 1", List(wanted, "{0}", ", "),
                                    table_.FullName(), List(key, "{0} = ?", " AND "))),
        key};
  }

  client::CqlClient& client_;
  const Table& table_;
  Columns partition_key_;
  Columns key_;
  Columns others_;
  Columns statics_;
};

class TableLoader final : public Loader {
 public:
  TableLoader(client::CqlClient& client, const Table& table, TableLoadOptions options,
              LoadContext context)
      : client_(client),
        table_(table),
        options_(options),
        context_(std::move(context)),
        matcher_(table) {
    const Statements statements(client, table);
    if (statements.has_counters() && replaces()) {
      throw std::runtime_error("counters cannot be replaced, only added to");
    }
    write_ = statements.Write();
    find_row_ = statements.FindRow();
    statics_ = statements.statics();
    if (!statics_.empty()) {
      write_statics_ = statements.WriteStatics();
      read_statics_ = statements.ReadStatics();
    }
    const std::string any_row =
        fmt::format("SELECT {} FROM {} LIMIT 1", table.NamesOf(0, 1), table.FullName());
    was_empty_ = client.Query(any_row, {.consistency = options.consistency}).row_count() == 0;
  }

  void Add(bson::Document record, const Origin& origin) override {
    Row row{origin, ValuesOf(record)};
    const bool has_new_key = GenerateKey(row);
    CheckKey(row);
    if (!has_new_key && !ClaimKey(row)) return;
    rows_.push_back(std::move(row));
    batch_bytes_ += record.bytes().size();
    if (rows_.size() == kBatchRows || batch_bytes_ >= kBatchBytes) Send();
  }

  void Finish() override {
    Send();
    AwaitWrites();
  }

 private:
  bool replaces() const { return context_.on_duplicate == OnDuplicate::kReplace; }

  std::vector<cql::OwnedValue> ValuesOf(bson::Document record) const {
    std::vector<cql::OwnedValue> values(table_.columns.size());
    std::size_t size = 0;
    VisitFields(record, [&](const std::string& path, bson::Value value) {
      if (value.is_null()) return true;
      const std::optional<std::size_t> index = matcher_.Find(path);
      const bool has_own_column =
          index && !(SpreadsOverColumns(path, value) && table_.columns[*index].type->is_native());
      if (!has_own_column && CanSpread(path, value)) return false;
      if (!index) throw BadRecord("the table has no column {} (see --fields)", Shown(path));
      const TableColumn& column = table_.columns[*index];
      if (values[*index]) throw BadRecord("two fields are for the column {}", Shown(column.name));
      try {
        values[*index] = ToCql(*column.type, value);
      } catch (const BadRecord& error) {
        throw BadRecord("column {}: {}", Shown(column.name), error.what());
      }
      size += values[*index] ? values[*index]->size() : 0;
      return true;
    });
    // The server would close the connection.
    if (size > cql::kMaxRequestBytes - kBatchBytes) throw BadRecord("the row is over 15 MiB");
    return values;
  }

  /// Whether the table has columns such as `home.town` for the document in `home`.
  bool SpreadsOverColumns(const std::string& path, bson::Value value) const {
    if (!CanSpread(path, value)) return false;
    const auto is_below = [prefix = path + '.'](const TableColumn& column) {
      return column.name.starts_with(prefix);
    };
    return std::ranges::any_of(table_.columns, is_below);
  }

  bool GenerateKey(Row& row) {
    const TableColumn& first = table_.columns.front();
    if (row.values.front() || first.name != kGeneratedKey ||
        first.type->kind != cql::TypeKind::kTimeuuid) {
      return false;
    }
    row.values.front() = cql::WithUuidVersion(cql::MakeTimeUuid(next_tick_++, uuid_node_), 1);
    return true;
  }

  void CheckKey(Row& row) const {
    row.is_static_only = !statics_.empty();
    for (std::size_t i = table_.partition_key_size; i < row.values.size(); ++i) {
      if (row.values[i] && !table_.columns[i].is_static) row.is_static_only = false;
    }
    for (std::size_t i = 0; i < KeySizeOf(row); ++i) {
      if (row.values[i]) continue;
      throw BadRecord("it lacks {}, which is in the primary key", Shown(table_.columns[i].name));
    }
  }

  std::size_t KeySizeOf(const Row& row) const {
    return row.is_static_only ? table_.partition_key_size : table_.key_size;
  }

  /// Equal for two rows if and only if the table takes their first `size` columns to be.
  std::string KeyOf(const Row& row, std::size_t size) const {
    std::string key;
    for (std::size_t i = 0; i < size; ++i) {
      if (i < table_.partition_key_size) {
        cql::AppendBytes(key, row.values[i]);
      } else {
        cql::AppendSortKey(key, *table_.columns[i].type, row.values[i]);
      }
    }
    return key;
  }

  /// False if an earlier row of this batch keeps the key.
  bool ClaimKey(Row& row) {
    std::string key = KeyOf(row, KeySizeOf(row));
    const bool may_repeat = written_.Add(key);
    row.may_exist = !replaces() && !row.is_static_only && (may_repeat || !was_empty_);
    const auto [claim, is_new] = row_with_key_.try_emplace(std::move(key), rows_.size());
    if (is_new) return true;
    if (!replaces()) {
      TurnAway(row);
      return false;
    }
    // Requests in flight together may be applied in any order.
    rows_[std::exchange(claim->second, rows_.size())].is_dropped = true;
    ++context_.tally.loaded;
    return true;
  }

  void TurnAway(Row& row, std::string_view what = "the primary key") const {
    std::vector<std::string> parts;
    parts.reserve(KeySizeOf(row));
    for (std::size_t i = 0; i < KeySizeOf(row); ++i) {
      parts.push_back(cql::FormatLiteral(*table_.columns[i].type, row.values[i]));
    }
    row.is_dropped = true;
    context_.TurnAway(row.origin, fmt::format("{} {}", what, Shown(cql::Join(parts, ", "))));
  }

  /// The reply will have the row's position as its stream.
  void Execute(const Statement& statement, std::size_t position) {
    values_.clear();
    for (const std::size_t column : statement.columns) {
      values_.emplace_back(rows_[position].values[column]);
    }
    client_.Gather();
    client_.UseStream(static_cast<std::int16_t>(position));
    client_.SendExecute(statement.id, {.values = values_,
                                       .unsets_nulls = !replaces(),
                                       .skip_metadata = true,
                                       .consistency = options_.consistency});
    ++awaited_;
  }

  /// Gives `use` each reply that is no error, with its row. Only an invalid row is the row's fault.
  template <class Use>
  void Await(std::vector<Row>& rows, const Use& use) {
    for (; awaited_ > 0; --awaited_) {
      CqlReply reply = client_.Receive();
      const auto position = static_cast<std::size_t>(reply.header().stream);
      if (reply.is_error() && reply.error_code() == static_cast<int>(cql::ErrorCode::kInvalid) &&
          position < rows.size()) {
        rows[position].is_dropped = true;
        context_.reject(rows[position].origin, reply.error_message());
      } else {
        use(reply.OrThrow(), rows.at(position));
      }
    }
  }

  void DropRowsThatExist() {
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      if (rows_[i].may_exist) Execute(find_row_, i);
    }
    Await(rows_, [&](const CqlReply& reply, Row& row) {
      if (reply.row_count() > 0) TurnAway(row);
    });
  }

  /// The rows of a partition share its static columns, so one could overwrite another's.
  void DropRowsThatChangeStatics() {
    std::map<std::string, std::vector<cql::OwnedValue>> statics_of;
    const auto partition_of = [&](const Row& row) { return KeyOf(row, table_.partition_key_size); };
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      if (rows_[i].is_dropped) continue;
      const bool is_new = statics_of.try_emplace(partition_of(rows_[i]), statics_.size()).second;
      if (is_new) Execute(read_statics_, i);
    }
    Await(rows_, [&](CqlReply& reply, const Row& row) {
      if (reply.row_count() == 0) return;
      for (cql::OwnedValue& value : statics_of[partition_of(row)]) value = reply.NextValue();
    });
    for (Row& row : rows_) {
      if (!row.is_dropped) ShareStatics(row, statics_of[partition_of(row)]);
    }
  }

  /// Leaves in the row only the static values that are new, so that a counter is added to once.
  void ShareStatics(Row& row, std::vector<cql::OwnedValue>& known) const {
    for (std::size_t i = 0; i < statics_.size(); ++i) {
      const cql::OwnedValue& value = row.values[statics_[i]];
      if (!value || !known[i] || value == known[i]) continue;
      return TurnAway(row, fmt::format("the static column {} of the row",
                                       Shown(table_.columns[statics_[i]].name)));
    }
    for (std::size_t i = 0; i < statics_.size(); ++i) {
      cql::OwnedValue& value = row.values[statics_[i]];
      known[i] ? value.reset() : void(known[i] = value);
    }
  }

  void AwaitWrites() {
    Await(sent_rows_, [&](const CqlReply&, const Row&) { ++context_.tally.loaded; });
  }

  /// The replies are awaited only when the next batch is ready.
  void Send() {
    AwaitWrites();
    DropRowsThatExist();
    if (!statics_.empty() && !replaces()) DropRowsThatChangeStatics();
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      if (!rows_[i].is_dropped) Execute(rows_[i].is_static_only ? write_statics_ : write_, i);
    }
    client_.Flush();
    std::swap(rows_, sent_rows_);
    rows_.clear();
    row_with_key_.clear();
    batch_bytes_ = 0;
  }

  client::CqlClient& client_;
  const Table& table_;
  TableLoadOptions options_;
  LoadContext context_;
  ColumnMatcher matcher_;
  Statement write_;
  Statement find_row_;
  std::vector<std::size_t> statics_;
  Statement write_statics_;
  Statement read_statics_;

  bool was_empty_ = false;
  BloomFilter written_;
  std::int64_t next_tick_ = std::chrono::floor<std::chrono::milliseconds>(options_.clock.Now())
                                .time_since_epoch()
                                .count() *
                            cql::kUuidTicksPerMilli;
  std::uint64_t uuid_node_ = options_.random.Next();

  std::vector<Row> rows_;
  std::unordered_map<std::string, std::size_t> row_with_key_;
  std::size_t batch_bytes_ = 0;
  std::vector<Row> sent_rows_;
  std::size_t awaited_ = 0;
  std::vector<CqlValue> values_;
};

}  // namespace

std::unique_ptr<Loader> MakeTableLoader(client::CqlClient& client, const Table& table,
                                        TableLoadOptions options, LoadContext context) {
  return std::make_unique<TableLoader>(client, table, options, std::move(context));
}

}  // namespace gemel::transfer
