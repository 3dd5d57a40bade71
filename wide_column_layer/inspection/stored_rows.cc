#include "wide_column_layer/inspection/stored_rows.h"

#include <algorithm>

#include "wide_column_layer/cql/node.h"
#include "wide_column_layer/inspection/key_words.h"
#include "wide_column_layer/rows/index.h"
#include "wide_column_layer/types/calendar.h"
#include "wide_column_layer/types/json.h"
#include "wide_column_layer/types/strings.h"
#include "wide_column_layer/types/text_form.h"
#include "wide_column_layer/types/values.h"

namespace gemel::wide_column {
namespace {

using storage::kDefaultSpace;

// Of one row: a collection has a cell for each element.
constexpr std::size_t kMostCells = 100;
constexpr std::size_t kMostIndexEntries = 20;

std::string ShowTime(Seconds time) {
  return FormatTimestamp(std::chrono::milliseconds(std::chrono::seconds(time)).count(), ' ');
}

// See the table in rows/live_row.h.
void NameElement(const Type& type, const Cell& cell, StoredCell& shown) {
  const bool has_value = cell.kind != CellKind::kTombstone;
  NotationReader element(cell.value, ErrorCode::kServer);
  if (type.kind == TypeKind::kCounter) {
    shown.column += fmt::format("[share {}]", ToHex(cell.path));
    if (has_value) shown.value = ShowValue(type, cell.value);
  } else if (type.kind == TypeKind::kUser) {
    const std::size_t field = ToInteger(cell.path);
    if (field >= type.parts.size()) return;  // Another node knows more of the type.
    shown.column += '.' + QuoteName(type.field_names[field]);
    if (has_value) shown.value = ShowValue(*type.parts[field], cell.value);
  } else if (type.kind == TypeKind::kList) {
    shown.column += fmt::format("[{}]", ToHex(cell.path));
    if (has_value) shown.value = ShowValue(*type.parts.front(), cell.value);
  } else if (!has_value) {
    shown.column += fmt::format("[{}]", ShowSortKey(*type.parts.front(), cell.path));
  } else if (type.kind == TypeKind::kMap) {
    shown.column += fmt::format("[{}]", ShowValue(*type.parts.front(), element.ReadBytes()));
    shown.value = ShowValue(*type.parts.back(), element.rest());
  } else {
    shown.column += fmt::format("[{}]", ShowValue(*type.parts.front(), cell.value));
  }
}

StoredCell ExplainCell(const Table& table, const Cell& cell, Seconds now, Timestamp deleted_at) {
  StoredCell shown{.timestamp = cell.timestamp};
  const Column* column = table.ColumnWithId(cell.column);
  const bool is_dropped =
      cell.column >= kFirstColumnId && (column == nullptr || cell.timestamp <= column->dropped_at);
  if (is_dropped) {
    shown.column = "(dropped column)";
  } else if (column == nullptr) {
    shown.column = cell.column == kRowDeletion ? "(deletion)" : "(row marker)";
  } else {
    shown.column = QuoteName(column->name);
    if (!cell.path.empty()) {
      NameElement(*column->type, cell, shown);
    } else if (cell.kind != CellKind::kTombstone) {
      shown.value = ShowValue(*column->type, cell.value);
    }
  }

  if (cell.kind == CellKind::kTombstone) {
    shown.state = "tombstone";
    shown.detail = "may be purged after " + ShowTime(cell.local_time + table.gc_grace_seconds);
  } else if (is_dropped || cell.timestamp <= deleted_at) {
    shown.state = "hidden";
    if (!is_dropped) shown.detail = fmt::format("by the tombstone at {}", deleted_at);
  } else if (cell.kind == CellKind::kExpiring) {
    shown.state = cell.IsLiveAt(now) ? "expiring" : "expired";
    shown.detail = fmt::format("TTL {} s, until {}", cell.ttl_seconds, ShowTime(cell.local_time));
  }
  return shown;
}

std::string PrefixOfWrittenKey(const Table& table, std::string_view text) {
  std::vector<OwnedValue> owned;
  for (const Column& column : table.partition_key()) {
    const bool is_last = column.position + 1 == table.partition_key_size;
    const std::size_t end = is_last ? text.size() : text.find(',');
    if (end == std::string_view::npos) {
      throw Invalid("the key needs a value for each of {}, between commas",
                    Join(table.partition_key(), ", ", &Column::name));
    }
    const std::string_view part = text.substr(0, end);
    owned.push_back(column.type->is_native() ? ParseNative(column.type->kind, part)
                                             : FromJson(*column.type, ParseJson(part)));
    if (!owned.back()) throw Invalid("a key cannot be null");
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return PartitionPrefix(table, JoinPartitionKey(std::vector<Value>(owned.begin(), owned.end())));
}

class Lister {
 public:
  Lister(const Table& table, const storage::Reader& engine, Seconds now)
      : table_(table), engine_(engine), now_(now) {}

  KeyListing List(const KeyRange& keys, std::size_t limit) && {
    const std::unique_ptr<storage::Cursor> cursor = engine_.Scan(kDefaultSpace, keys);
    for (cursor->SeekToFirst(); cursor->valid() && limit > 0; cursor->Next(), --limit) {
      Add(cursor->key(), cursor->value());
    }
    listing_.has_more = cursor->valid();
    return std::move(listing_);
  }

 private:
  void Add(std::string_view key, std::string_view row) {
    if (PrefixOfKey(key) != partition_) {
      partition_ = PrefixOfKey(key);
      partition_deleted_at_ = kNoTimestamp;
      ranges_.clear();
    }
    const std::string_view row_key = RowKeyOf(key);
    if (row_key == kHeadKey) {
      partition_deleted_at_ = DeletionOf(row);
    } else if (row_key < kRowsKey) {
      ranges_.push_back({RangeOfTombstone(row_key), DeletionOf(row)});
    }
    Timestamp deleted_at = partition_deleted_at_;
    for (const auto& [rows, timestamp] : ranges_) {
      if (rows.Contains(row_key)) deleted_at = std::max(deleted_at, timestamp);
    }
    listing_.keys.push_back(ExplainRow(table_, key, row, now_, deleted_at));
    if (row_key == kHeadKey || row_key >= kRowsKey) AddIndexEntries(key, row);
  }

  void AddIndexEntries(std::string_view key, std::string_view row) {
    LiveRow values(table_, now_);
    const bool is_head = RowKeyOf(key) == kHeadKey;
    const bool has_statics = values.LoadPartition(partition_, is_head ? row : "");
    if (!(is_head ? has_statics : values.LoadRow(row, kNoTimestamp))) return;
    for (const auto& [name, index] : table_.indexes) {
      std::vector<std::string> entries = EntryKeys(table_, index, key, values);
      entries.resize(std::min(entries.size(), kMostIndexEntries));
      for (std::string& entry : entries) {
        if (!engine_.Get(kDefaultSpace, entry)) continue;
        listing_.keys.push_back({std::move(entry), "index entry",
                                 fmt::format("of {}, on {}", name, QuoteName(index.column))});
      }
    }
  }

  const Table& table_;
  const storage::Reader& engine_;
  Seconds now_;
  KeyListing listing_;

  std::string partition_;
  Timestamp partition_deleted_at_ = kNoTimestamp;
  std::vector<Deletions::Range> ranges_;
};

}  // namespace

StoredKey ExplainRow(const Table& table, std::string_view key, std::string_view row, Seconds now,
                     Timestamp deleted_at) {
  StoredKey shown{.key = std::string(key), .meaning = ShowPartition(table, key)};
  std::string_view clustering;
  std::size_t left_out = 0;
  for (CellReader reader(row); const Cell* cell = reader.Next();) {
    if (cell->column == kRowClustering) {
      clustering = cell->value;
    } else if (shown.cells.size() < kMostCells) {
      shown.cells.push_back(ExplainCell(table, *cell, now, deleted_at));
    } else {
      ++left_out;
    }
  }
  if (left_out > 0) {
    shown.cells.push_back({.column = fmt::format("({} more)", left_out), .state = ""});
  }

  const std::string_view row_key = RowKeyOf(key);
  if (row_key == kHeadKey) {
    shown.kind = "partition";
  } else if (row_key < kRowsKey) {
    shown.kind = "range tombstone";
    shown.meaning += ", " + ShowRange(table, RangeOfTombstone(row_key));
  } else {
    shown.kind = "row";
    if (!table.clustering().empty()) {
      shown.meaning += ", " + ShowClustering(table, row_key, clustering);
    }
  }
  return shown;
}

std::optional<KeyListing> ListKeys(Node& node, const storage::Reader& engine,
                                   const KeyQuery& query) {
  const Keyspace* keyspace = node.catalog().FindKeyspace(query.database);
  if (keyspace == nullptr || keyspace->kind != Keyspace::Kind::kUser) return std::nullopt;
  const TablePtr table = keyspace->FindTable(query.table);
  if (!table) return std::nullopt;
  const KeyRange keys = query.key ? KeyRange::WithPrefix(PrefixOfWrittenKey(*table, *query.key))
                                  : PartitionsOf(*table);
  return Lister(*table, engine, node.NowInSeconds()).List(keys, query.limit);
}

}  // namespace gemel::wide_column
