#include "wide_column_layer/cql/views.h"

#include <algorithm>
#include <array>
#include <map>

#include "wide_column_layer/cql/definitions.h"
#include "wide_column_layer/cql/node.h"
#include "wide_column_layer/rows/wide_tombstone_mark.h"
#include "wide_column_layer/types/notation.h"

namespace gemel::wide_column {
namespace {

Seconds EndOfLife(const Cell& cell) {
  return cell.kind == CellKind::kExpiring ? cell.local_time : std::numeric_limits<Seconds>::max();
}

// The rows of a partition that some updates of it may change.
ReadCommand RowsTouchedBy(std::span<const RowUpdate> updates, Seconds now) {
  const std::string_view partition = PrefixOfKey(updates.front().key);
  ReadCommand command{.table = updates.front().table,
                      .now = now,
                      .partitions = {std::string(partition)},
                      .slices_name_rows = true};
  std::vector<KeyRange> touched;
  for (const RowUpdate& update : updates) {
    const std::string_view row_key = std::string_view(update.key).substr(partition.size());
    if (row_key >= kRowsKey) {
      touched.push_back(KeyRange::WithPrefix(row_key));
    } else if (DeletionOf(update.row) != kNoTimestamp) {
      touched.push_back(row_key == kHeadKey ? KeyRange::WithPrefix(kRowsKey)
                                            : RangeOfTombstone(row_key));
      command.slices_name_rows = false;
    }
  }
  std::ranges::sort(touched, {}, &KeyRange::begin);
  for (KeyRange& range : touched) {
    if (command.slices.empty() || command.slices.back().end <= range.begin) {
      command.slices.push_back(std::move(range));
    } else {
      command.slices.back().end = std::max(command.slices.back().end, range.end);
    }
  }
  return command;
}

// Whether each update is of a row of its own, and nothing else in the partition bears on that row.
bool RowsStandAlone(const Node& node, std::span<const RowUpdate> updates,
                    const ReadCommand& touched) {
  const Table& table = *touched.table;
  return touched.slices_name_rows && touched.slices.size() == updates.size() &&
         !table.has_statics &&
         !node.engine().Get(storage::kDefaultSpace, WideTombstoneMarkOf(table));
}

// The usual write needs no copy of the partition: a row's new state is a merge with its old one.
void RehearseEachRow(Node& node, std::span<const RowUpdate> updates, const ReadCommand& touched,
                     const std::function<void(const LiveRow&, bool is_after)>& visit) {
  LiveRow row(*touched.table, touched.now);
  row.LoadPartition(touched.partitions.front(), "");
  for (const RowUpdate& update : updates) {
    const std::string before(node.engine().Get(storage::kDefaultSpace, update.key).value_or(""));
    if (row.LoadRow(before, kNoTimestamp)) visit(row, false);
    const std::string after = MergeRows(std::array<std::string_view, 2>{before, update.row});
    if (row.LoadRow(after, kNoTimestamp)) visit(row, true);
  }
}

// Visits the updates of each partition whose table has views.
void ForEachViewedPartition(Node& node, std::span<const RowUpdate> mutation, const auto& visit) {
  const auto has_views = [&](const RowUpdate& update) {
    return !node.ViewsOf(*update.table).empty();
  };
  const auto is_of_first = [&](const RowUpdate& update) {
    return PrefixOfKey(update.key) == PrefixOfKey(mutation.front().key);
  };
  if (std::ranges::none_of(mutation, has_views)) return;
  if (std::ranges::all_of(mutation, is_of_first)) return visit(mutation);
  std::map<std::string_view, Mutation> by_partition;
  for (const RowUpdate& update : mutation) {
    if (has_views(update)) by_partition[PrefixOfKey(update.key)].push_back(update);
  }
  for (const auto& [partition, updates] : by_partition) visit(updates);
}

}  // namespace

ViewFeed::ViewFeed(TablePtr view, const Catalog& catalog) : view_(std::move(view)) {
  Binder binder(catalog, view_->keyspace, 0);
  base_ = binder.Enter({.name = view_->view->base_table});
  where_ =
      std::make_unique<Restrictions>(*base_, RelationsOf(*view_->view),
                                     Restrictions::Context{Restrictions::Purpose::kView}, binder);
  for (const Column& column : view_->columns) {
    const Column* source = sources_.emplace_back(&base_->GetColumn(column.name));
    if (column.in_primary_key() && !source->in_primary_key()) extra_key_column_ = source;
  }
}

const Column* ViewFeed::ColumnShowing(ColumnId base_column) const {
  const auto source = std::ranges::find(sources_, base_column, &Column::id);
  if (source == sources_.end()) return nullptr;
  const Column& column = view_->columns[source - sources_.begin()];
  return column.in_primary_key() ? nullptr : &column;
}

std::optional<ViewFeed::Place> ViewFeed::PlaceOf(const LiveRow& row, Node& node) const {
  Scope scope{node};
  const auto passes = [&](const RowTest& test) { return test.Passes(row); };
  const auto is_null = [&](const Column* column) { return !row[*column]; };
  if (std::ranges::any_of(std::span(sources_).first(view_->primary_key_size), is_null))
    return std::nullopt;
  if (!std::ranges::all_of(where_->Filters(scope), passes)) return std::nullopt;

  std::vector<Value> partition_key;
  for (const Column& column : view_->partition_key())
    partition_key.push_back(row[*sources_[column.position]]);
  std::string key = PartitionPrefix(*view_, JoinPartitionKey(partition_key)).append(kRowsKey);
  std::string clustering;
  for (const Column& column : view_->clustering()) {
    AppendClustering(key, column, row[*sources_[column.position]]);
    AppendBytes(clustering, row[*sources_[column.position]]);
  }
  return Place{std::move(key), std::move(clustering)};
}

std::optional<RowUpdate> ViewFeed::RowFor(const LiveRow& row, Node& node) const {
  std::optional<Place> place = PlaceOf(row, node);
  if (!place) return std::nullopt;
  std::vector<Cell> cells = CellsOfViewRow(row);
  cells.push_back(
      {.column = kRowClustering, .timestamp = cells.back().timestamp, .value = place->clustering});
  return RowUpdate{view_.get(), std::move(place->key), EncodeRow(cells), RowUpdate::Mode::kReplace};
}

// The marker lasts as long as the extra key column if there is one, and else as the base row.
std::vector<Cell> ViewFeed::CellsOfViewRow(const LiveRow& row) const {
  std::vector<Cell> cells;
  std::optional<Cell> marker;
  for (const Cell& cell : row.Cells()) {
    const bool keeps_row_alive =
        extra_key_column_ == nullptr || cell.column == extra_key_column_->id;
    if (keeps_row_alive && (!marker || EndOfLife(cell) > EndOfLife(*marker))) marker = cell;

    if (const Column* column = ColumnShowing(cell.column))
      cells.emplace_back(cell).column = column->id;
  }
  cells.push_back(
      {kRowMarker, marker->kind, marker->ttl_seconds, marker->timestamp, marker->local_time});
  return cells;
}

void Rehearse(Node& node, std::span<const RowUpdate> updates,
              const std::function<void(const LiveRow&, bool is_after)>& visit) {
  const ReadCommand touched = RowsTouchedBy(updates, node.NowInSeconds());
  if (RowsStandAlone(node, updates, touched)) return RehearseEachRow(node, updates, touched, visit);
  const std::unique_ptr<storage::Engine> copy = node.replica().CopyInMemory(touched);
  Replica rehearsal(*copy);
  for (const bool is_after : {false, true}) {
    if (is_after) rehearsal.Apply(updates, touched.now);
    rehearsal.ReadAll(touched, [&](const LiveRow& row) {
      visit(row, is_after);
      return true;
    });
  }
}

void UpdateViews(Node& node, Mutation& mutation) {
  // A row that is in the view before and after is erased and written, and the later one counts.
  std::map<std::string, RowUpdate> changes;
  ForEachViewedPartition(node, mutation, [&](std::span<const RowUpdate> updates) {
    const std::span<const ViewFeed> views = node.ViewsOf(*updates.front().table);
    Rehearse(node, updates, [&](const LiveRow& row, bool is_after) {
      for (const ViewFeed& view : views) {
        if (is_after) {
          if (auto update = view.RowFor(row, node)) {
            RowUpdate& change = changes[update->key];
            change = std::move(*update);
          }
        } else if (auto place = view.PlaceOf(row, node)) {
          RowUpdate& change = changes[place->key];
          change = {view.view().get(), std::move(place->key), "", RowUpdate::Mode::kReplace};
        }
      }
    });
  });
  for (auto& [key, update] : changes) mutation.push_back(std::move(update));
}

}  // namespace gemel::wide_column
