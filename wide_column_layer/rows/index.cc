#include "wide_column_layer/rows/index.h"

#include <algorithm>

#include "wide_column_layer/schema/text_analysis.h"
#include "wide_column_layer/types/ordering.h"
#include "wide_column_layer/types/values.h"

namespace gemel::wide_column {
namespace {

using storage::kDefaultSpace;
using storage::KeyAfterPrefix;

constexpr int kTargetsPerTurn = 500;
constexpr std::size_t kMaxTargetsToSort = 10'000;

bool IsOfPartition(const Column& column) {
  return column.kind == ColumnKind::kPartitionKey || column.kind == ColumnKind::kStatic;
}

std::vector<std::string> TermsOf(const Index& index, const Type& type, std::string_view value) {
  const TextAnalysis analysis = TextAnalysis::Of(index);
  if (index.target == Index::Target::kWhole) return {SortKey(type, analysis.Apply(value))};
  const std::vector<Value> parts = Unpack(type, value);
  const std::size_t stride = type.parts.size();
  std::vector<std::string> terms;
  for (std::size_t i = 0; i < parts.size(); i += stride) {
    std::string& term = terms.emplace_back();
    if (index.target != Index::Target::kValues)
      AppendSortKey(term, *type.parts.front(), analysis.Apply(*parts[i]));
    if (index.target != Index::Target::kKeys)
      AppendSortKey(term, *type.parts.back(), analysis.Apply(*parts[i + stride - 1]));
  }
  return terms;
}

// What an entry's key ends with.
std::string TargetIn(const Column& column, std::string_view key) {
  const std::string target =
      IsOfPartition(column) ? std::string(PrefixOfKey(key)).append(kHeadKey) : std::string(key);
  return target.substr(sizeof(StorageId));
}

}  // namespace

std::string TermPrefix(const Index& index, std::string_view term) {
  return Serialize(index.id).append(term);
}

std::vector<std::string> EntryKeys(const Table& table, const Index& index, std::string_view key,
                                   const LiveRow& row) {
  const Column& column = table.GetColumn(index.column);
  // Nearest neighbours are found by comparing every row.
  const bool is_vector_search =
      index.kind != Index::Kind::kSecondary && column.type->kind == TypeKind::kVector;
  if (!row[column] || is_vector_search) return {};
  std::vector<std::string> keys = TermsOf(index, *column.type, *row[column]);
  for (std::string& term : keys) term = TermPrefix(index, term) + TargetIn(column, key);
  return keys;
}

// An entry's value is the size of the target at the end of its key.
void AddEntries(const Table& table, const Index& index, std::string_view key, const LiveRow& row,
                storage::WriteBatch& batch) {
  for (const std::string& entry : EntryKeys(table, index, key, row)) {
    std::string size;
    AppendVint(size, TargetIn(table.GetColumn(index.column), key).size());
    batch.Put(kDefaultSpace, entry, size);
  }
}

std::string TargetOfEntry(const Table& table, const storage::Cursor& entry) {
  NotationReader value(entry.value(), ErrorCode::kServer);
  return Serialize(table.id).append(entry.key().substr(entry.key().size() - ReadVint(value)));
}

std::unique_ptr<RowSource> IndexScanner::Open(const storage::Reader& reader,
                                              const ReadCommand& command, const ReadPosition& from,
                                              bool has_wide_tombstones) {
  auto scanner = std::make_unique<IndexScanner>(reader, command, from, has_wide_tombstones);
  if (!command.lookup->is_one_term && !scanner->SortTargets()) return nullptr;
  return scanner;
}

IndexScanner::IndexScanner(const storage::Reader& reader, const ReadCommand& command,
                           ReadPosition from, bool has_wide_tombstones)
    : reader_(reader),
      command_(command),
      from_(std::move(from)),
      has_wide_tombstones_(has_wide_tombstones),
      entries_(reader.Scan(kDefaultSpace, command.lookup->entries)) {
  const bool leads_to_heads =
      IsOfPartition(command.table->GetColumn(command.lookup->index->column));
  first_wanted_ = std::max(command.scan->begin,
                           from_.partition + (leads_to_heads ? "" : from_.rows_left.begin));
  if (command.lookup->is_one_term) {
    entries_->Seek(command.lookup->entries.begin +
                   first_wanted_.substr(std::min(sizeof(StorageId), first_wanted_.size())));
  }
}

bool IndexScanner::SortTargets() {
  for (entries_->SeekToFirst(); entries_->valid(); entries_->Next()) {
    if (sorted_targets_.size() == kMaxTargetsToSort) return false;
    sorted_targets_.push_back(TargetOfEntry(*command_.table, *entries_));
  }
  std::ranges::sort(sorted_targets_);
  return true;
}

std::optional<std::string> IndexScanner::NextTarget() {
  while (entries_->valid() || !sorted_targets_.empty()) {
    std::string target;
    if (entries_->valid()) {
      target = TargetOfEntry(*command_.table, *entries_);
      entries_->Next();
    } else {
      target = std::move(sorted_targets_.front());
      sorted_targets_.pop_front();
    }
    if (command_.scan->IsPastEnd(target)) break;
    if (target < first_wanted_) continue;
    first_wanted_ = storage::KeyAfter(target);
    return target;
  }
  return std::nullopt;
}

bool IndexScanner::Next() {
  while (!scanner_ || !scanner_->Next()) {
    paused_ = scanner_ && scanner_->paused();
    if (paused_) return false;
    const std::optional<std::string> target = NextTarget();
    if (!target) return false;
    StartReading(*target);
    if (++targets_read_ > kTargetsPerTurn) {
      scanner_.reset();
      paused_ = true;
      return false;
    }
  }
  return true;
}

void IndexScanner::StartReading(const std::string& target) {
  const std::string partition(PrefixOfKey(target));
  const std::string row_key = target.substr(partition.size());
  next_target_ = {partition, {std::max(row_key, std::string(kRowsKey)), KeyAfterPrefix(kRowsKey)}};

  scanner_.reset();
  read_of_target_ = ReadOneRow(*command_.table, partition, row_key, command_.now);
  read_of_target_.statics_make_a_row = command_.statics_make_a_row;
  if (row_key == kHeadKey) {
    read_of_target_.slices = command_.slices;
    read_of_target_.slices_name_rows = command_.slices_name_rows;
  } else if (std::ranges::none_of(command_.slices,
                                  [&](const KeyRange& s) { return s.Contains(row_key); })) {
    read_of_target_.partitions.clear();
    return;
  }
  scanner_.emplace(reader_, read_of_target_, partition == from_.partition ? from_ : ReadPosition(),
                   has_wide_tombstones_);
}

void IndexScanner::SkipPartition() {
  first_wanted_ = KeyAfterPrefix(partition());
  scanner_->SkipPartition();
}

ReadPosition IndexScanner::position(Resume resume) const {
  return scanner_ ? scanner_->position(resume) : next_target_;
}

}  // namespace gemel::wide_column
