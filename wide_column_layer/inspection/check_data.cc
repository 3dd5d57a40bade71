#include "wide_column_layer/inspection/check_data.h"

#include <algorithm>
#include <set>

#include "base/random.h"
#include "base/wording.h"
#include "storage/checking.h"
#include "wide_column_layer/cql/node.h"
#include "wide_column_layer/cql/views.h"
#include "wide_column_layer/rows/index.h"
#include "wide_column_layer/types/strings.h"
#include "wide_column_layer/types/text_form.h"
#include "wide_column_layer/types/values.h"

namespace gemel::wide_column {
namespace {

using storage::kDefaultSpace;
using storage::ShowKey;

constexpr std::size_t kMostKeyText = 200;
/// A ring's node keeps its hints and the like from here on.
constexpr std::string_view kNodeKeys = "\xff";

std::uint64_t TakeVarint(NotationReader& bytes) {
  constexpr int kBitsPerByte = 7;
  std::uint64_t number = 0;
  for (int shift = 0; shift < std::numeric_limits<std::uint64_t>::digits; shift += kBitsPerByte) {
    const std::uint8_t byte = bytes.ReadByte();
    number |= static_cast<std::uint64_t>(byte & ~CellReader::kMoreBytes) << shift;
    if ((byte & CellReader::kMoreBytes) == 0) return number;
  }
  throw Invalid("a number has no end");
}

/// Throws where CellReader, which trusts what it reads, would abort.
void CheckCellsAreWhole(std::string_view row) {
  for (NotationReader bytes(row); !bytes.empty();) {
    const std::uint8_t flags = bytes.ReadByte();
    const auto kind = static_cast<CellKind>(flags & CellReader::kKindBits);
    if (kind > CellKind::kTombstone) throw Invalid("a cell is of no known kind");
    TakeVarint(bytes);
    if ((flags & CellReader::kSameTimestamp) == 0) bytes.Take(sizeof(Timestamp));
    if (kind != CellKind::kPermanent) TakeVarint(bytes);
    if (kind == CellKind::kExpiring) TakeVarint(bytes);
    if ((flags & CellReader::kHasPath) != 0) bytes.Take(TakeVarint(bytes));
    if (kind != CellKind::kTombstone) bytes.Take(TakeVarint(bytes));
  }
}

void CheckStoredRow(const Table& table, std::string_view key, std::string_view row) {
  const std::string_view prefix = PrefixOfKey(key);
  if (prefix.size() <= sizeof(StorageId) || prefix == key ||
      prefix != PartitionPrefix(table, PartitionKeyOfPrefix(table, prefix))) {
    throw Invalid("its key is not that of a row of its partition");
  }
  CheckCellsAreWhole(row);
}

std::string NameOf(const Table& table, const LiveRow& row) {
  const auto literal = [&](const Column& key) { return FormatLiteral(*key.type, row[key]); };
  return fmt::format("({})", Shortened(Join(table.primary_key(), ", ", literal), kMostKeyText));
}

/// The key under which `base` keeps the row that a row of its view shows.
std::string BaseKeyOf(const Table& base, const Table& view, const LiveRow& row) {
  std::vector<Value> values;
  for (const Column& key : base.partition_key()) values.push_back(row[view.GetColumn(key.name)]);
  std::string key = PartitionPrefix(base, JoinPartitionKey(values)).append(kRowsKey);
  for (const Column& column : base.clustering()) {
    AppendClustering(key, column, row[view.GetColumn(column.name)]);
  }
  return key;
}

class DataCheck {
 public:
  DataCheck(storage::Engine& engine, const Clock& clock, const Partitioner* ring_partitioner)
      : engine_(engine),
        is_alone_(ring_partitioner == nullptr),
        catalog_(engine, is_alone_ ? kMurmur3Partitioner : *ring_partitioner),
        node_(engine, clock, random_, nullptr),
        now_(node_.NowInSeconds()) {}

  Findings Run() && {
    catalog_.Load({});
    std::vector<TablePtr> tables;
    for (const auto& [keyspace_name, keyspace] : catalog_.keyspaces()) {
      for (const auto& [name, table] : keyspace.tables) tables.push_back(table);
    }
    for (const TablePtr& table : tables) CheckStoredRows(*table);
    // The rest reads rows as a query does, and so needs them whole.
    if (findings_.fault_count == 0) {
      for (const TablePtr& table : tables) CheckLiveRows(table);
    }
    FindOrphans(tables);

    findings_.summary =
        fmt::format("{}, {}, {}", Counted(tables.size(), "table"), Counted(rows_, "row"),
                    Counted(entries_, "index entry", "index entries"));
    return std::move(findings_);
  }

 private:
  void CheckStoredRows(const Table& table) {
    const auto cursor = engine_.Scan(kDefaultSpace, PartitionsOf(table));
    for (cursor->SeekToFirst(); cursor->valid(); cursor->Next()) {
      try {
        CheckStoredRow(table, cursor->key(), cursor->value());
      } catch (const CqlError& error) {
        AddFault(table, "the row under {} cannot be read: {}", ShowKey(cursor->key()),
                 error.what());
      }
    }
  }

  void CheckLiveRows(const TablePtr& table) try {
    ForEachRow(*table, [&](const LiveRow& row) {
      ++rows_;
      CheckValues(*table, row);
      for (const auto& [name, index] : table->indexes) {
        if (IsBuilt(index.id)) FindEntriesOf(*table, index, row);
      }
    });
    for (const auto& [name, index] : table->indexes) CheckEntries(*table, index);
    if (table->view && is_alone_) CompareWithBase(ViewFeed(table, catalog_));
  } catch (const CqlError& error) {
    AddFault(*table, "a row cannot be read: {}", error.what());
  }

  void CheckValues(const Table& table, const LiveRow& row) {
    for (const Column& column : table.columns) {
      try {
        if (row[column]) Validate(*column.type, *row[column]);
      } catch (const CqlError& error) {
        AddFault(table, "{} in the row under {} is not of its type: {}", column.name,
                 ShowKey(row.Key()), error.what());
      }
    }
  }

  void FindEntriesOf(const Table& table, const Index& index, const LiveRow& row) {
    for (const std::string& entry : EntryKeys(table, index, row.Key(), row)) {
      if (engine_.Get(kDefaultSpace, entry)) continue;
      AddFault(table, "the index {} lacks an entry for {}", index.name, NameOf(table, row));
    }
  }

  void CheckEntries(const Table& table, const Index& index) {
    const auto entry = engine_.Scan(kDefaultSpace, KeyRange::WithPrefix(TermPrefix(index, "")));
    for (entry->SeekToFirst(); entry->valid(); entry->Next(), ++entries_) {
      if (LeadsSomewhere(table, *entry)) continue;
      AddFault(table, "the index {} has an entry that no row can have made: {}", index.name,
               ShowKey(entry->key()));
    }
  }

  static bool LeadsSomewhere(const Table& table, const storage::Cursor& entry) try {
    CheckStoredRow(table, TargetOfEntry(table, entry), "");
    return true;
  } catch (const std::exception&) {
    return false;
  }

  void CompareWithBase(const ViewFeed& feed) {
    const Table& view = *feed.view();
    const Table& base = feed.base();
    std::uint64_t rows_found = 0;
    ForEachRow(base, [&](const LiveRow& row) {
      const auto place = row.is_only_statics() ? std::nullopt : feed.PlaceOf(row, node_);
      if (!place) return;
      const bool is_there = VisitRow(view, place->key, [&](const LiveRow& shown) {
        ++rows_found;
        for (const Column& column : view.columns) {
          if (column.in_primary_key() || shown[column] == row[base.GetColumn(column.name)])
            continue;
          AddFault(view, "the view has another {} than its table in {}", column.name,
                   NameOf(view, shown));
        }
      });
      if (!is_there && IsBuilt(view.id)) {
        AddFault(view, "the view lacks the row {} of its table", NameOf(base, row));
      }
    });

    std::uint64_t rows = 0;
    ForEachRow(view, [&](const LiveRow&) { ++rows; });
    if (rows > rows_found) FindStrayRows(feed);
  }

  void FindStrayRows(const ViewFeed& feed) {
    const Table& view = *feed.view();
    ForEachRow(view, [&](const LiveRow& shown) {
      std::optional<ViewFeed::Place> place;
      VisitRow(feed.base(), BaseKeyOf(feed.base(), view, shown),
               [&](const LiveRow& row) { place = feed.PlaceOf(row, node_); });
      if (place && place->key == shown.Key()) return;
      AddFault(view, "the view has the row {}, which its table does not", NameOf(view, shown));
    });
  }

  void FindOrphans(const std::vector<TablePtr>& tables) {
    std::set<std::string> owned;
    for (const TablePtr& table : tables) {
      owned.insert(Serialize(table->id));
      for (const auto& [name, index] : table->indexes) owned.insert(Serialize(index.id));
    }
    const KeyRange keys{Serialize(StorageId{1}), std::string(kNodeKeys)};
    for (const std::string& prefix : storage::PrefixesIn(engine_, keys, sizeof(StorageId))) {
      if (owned.contains(prefix)) continue;
      findings_.AddFault(
          fmt::format("the keys under {} belong to no table or index", ShowKey(prefix)));
    }
  }

  void ForEachRow(const Table& table, const std::function<void(const LiveRow&)>& visit) {
    const ReadCommand everything{.table = &table,
                                 .now = now_,
                                 .scan = PartitionsOf(table),
                                 .slices = {KeyRange::WithPrefix(kRowsKey)},
                                 .statics_make_a_row = true};
    node_.replica().ReadAll(everything, [&](const LiveRow& row) {
      visit(row);
      return true;
    });
  }

  /// Returns whether the row is live.
  bool VisitRow(const Table& table, std::string_view key,
                const std::function<void(const LiveRow&)>& visit) {
    bool is_live = false;
    node_.replica().ReadAll(ReadOneRow(table, PrefixOfKey(key), RowKeyOf(key), now_),
                            [&](const LiveRow& row) {
                              is_live = !row.is_only_statics();
                              if (is_live) visit(row);
                              return false;
                            });
    return is_live;
  }

  bool IsBuilt(StorageId id) const { return !catalog_.unbuilt().contains(id); }

  template <class... Arguments>
  void AddFault(const Table& table, fmt::format_string<Arguments...> fault, Arguments&&... facts) {
    findings_.AddFault(fmt::format("{}.{}: {}", table.keyspace, table.name,
                                   fmt::format(fault, std::forward<Arguments>(facts)...)));
  }

  storage::Engine& engine_;
  bool is_alone_;
  Catalog catalog_;
  SystemRandom random_;
  Node node_;
  Seconds now_;

  Findings findings_;
  std::uint64_t rows_ = 0;
  std::uint64_t entries_ = 0;
};

}  // namespace

Findings CheckData(storage::Engine& engine, const Clock& clock,
                   const Partitioner* ring_partitioner) {
  return DataCheck(engine, clock, ring_partitioner).Run();
}

}  // namespace gemel::wide_column
