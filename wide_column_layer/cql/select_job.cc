// Produces one page of a SELECT's result: read, filter, group, limit, and encode.
//
// Nothing is kept on the server between pages. The paging state that the client hands back holds
// the position of the read and what has been counted against the limits:
//
//   rows so far (8)  rows so far in the partition (8)  whether it had rows (1)
//   the partition's prefix, and the begin and end of its row keys that are left, each as [bytes]
#include <algorithm>
#include <limits>

#include "base/vigil.h"
#include "storage/key_encoding.h"
#include "wide_column_layer/cql/node.h"
#include "wide_column_layer/cql/select.h"
#include "wide_column_layer/cql/system_tables.h"
#include "wide_column_layer/rows/row_scanner.h"
#include "wide_column_layer/types/ordering.h"
#include "wide_column_layer/types/values.h"

namespace gemel::wide_column {
namespace {

using Resume = RowSource::Resume;

constexpr std::size_t kNoLimit = std::numeric_limits<std::size_t>::max();
constexpr std::size_t kMaxRowsToFetch = 5000;
constexpr std::size_t kMaxNeighbours = 1000;
constexpr std::size_t kRowsBetweenLooks = 64;

std::size_t EvaluateLimit(const std::optional<Term>& limit, Scope& scope) {
  if (!limit || limit->IsUnset(scope)) return kNoLimit;
  const std::int64_t count = ToInteger(limit->Evaluate(scope).value_or(""));
  if (count <= 0) throw Invalid("LIMIT must be strictly positive");
  return count;
}

}  // namespace

class SelectJob final : public Job {
 public:
  SelectJob(const SelectStatement& select, Node& node, const Request& request);

  bool Advance(Result& result) override;

  /// Copies the bound values, which are about to go away.
  void OwnValues() { scope_.values = own_values_.Copy(scope_.values); }

 private:
  struct SortedRow {
    std::string sort_key;
    std::string values;

    std::size_t size() const { return sizeof(SortedRow) + sort_key.size() + values.size(); }
  };

  std::unique_ptr<RowSource> OpenSource();
  void ReadPagingState(std::string_view state);
  void EndPage(const RowSource& source, Resume resume, Result& result) const;
  bool TakeRow(RowSource& source, Result& result);
  bool AddToGroup(RowSource& source, Result& result);
  void Emit(Result& result);
  void Finish(Result& result);
  void SortAndTrim();
  std::string SortKeyOfRow() const;
  bool IsFull(const Result& result) const {
    return select_.sort_by_.empty() && (result.row_count == page_size_ || count_ >= limit_);
  }

  const SelectStatement& select_;
  Scope scope_;
  Consistency consistency_;
  std::size_t page_size_;
  std::size_t limit_;
  std::size_t per_partition_limit_;
  ReadCommand command_;
  std::vector<RowTest> filters_;
  OwnedValue nearest_to_;
  std::unique_ptr<storage::Engine> system_rows_;
  OwnedValues own_values_;
  std::size_t rows_to_fetch_ = 0;
  AnswerPtr fetched_;

  ReadPosition position_;
  std::string partition_;
  std::size_t count_ = 0;
  std::size_t count_in_partition_ = 0;
  std::optional<Selection::Group> group_;
  std::string group_key_;
  std::string sort_key_;  // Of the row or group that is emitted next.
  std::vector<SortedRow> to_sort_;
  std::size_t bytes_to_sort_ = 0;
};

SelectJob::SelectJob(const SelectStatement& select, Node& node, const Request& request)
    : select_(select),
      scope_{node, request.values},
      consistency_(request.consistency),
      page_size_(request.page_size > 0 ? request.page_size : kNoLimit),
      limit_(EvaluateLimit(select.limit_, scope_)),
      per_partition_limit_(select.distinct_ ? 1
                                            : EvaluateLimit(select.per_partition_limit_, scope_)),
      command_{.table = select.table_.get(),
               .now = node.NowInSeconds(),
               .reversed = select.reversed_,
               .statics_make_a_row = select.statics_make_a_row_,
               .needs_elements = select.needs_elements_},
      filters_(select.restrictions_.Filters(scope_)) {
  select.restrictions_.Narrow(command_, scope_);
  if (consistency_ == Consistency::kAny) throw Invalid("The level ANY is only for writes");
  if (IsSerial(consistency_) && command_.partitions.size() > 1 && page_size_ == kNoLimit) {
    throw Invalid("A serial read that is not paged can only be of one partition");
  }
  if (select.nearest_to_) {
    nearest_to_ = select.nearest_to_->Evaluate(scope_);
    if (!nearest_to_ || limit_ > kMaxNeighbours) {
      throw Invalid("ANN OF needs a vector, and a LIMIT of at most {}", kMaxNeighbours);
    }
  } else if (!select.sort_by_.empty()) {
    if (page_size_ != kNoLimit) {
      throw Invalid(
          "Cannot page queries with both ORDER BY and a IN restriction on the partition key; "
          "either remove one of them and sort client side, or disable paging for this query");
    }
    // No partition can give more rows than the whole result has.
    per_partition_limit_ = std::min(per_partition_limit_, limit_);
  }
  if (request.paging_state) ReadPagingState(*request.paging_state);
  if (select.is_system_table_) system_rows_ = SnapshotSystemTable(node, command_, request.local);
}

void SelectJob::ReadPagingState(std::string_view state) {
  NotationReader reader(state, ErrorCode::kProtocol);
  count_ = reader.Read<std::uint64_t>();
  count_in_partition_ = reader.Read<std::uint64_t>();
  position_.partition_had_rows = reader.ReadByte() != 0;
  partition_ = position_.partition = reader.ReadLongString();
  position_.rows_left.begin = reader.ReadLongString();
  position_.rows_left.end = reader.ReadLongString();
}

void SelectJob::EndPage(const RowSource& source, Resume resume, Result& result) const {
  if (count_ >= limit_) return;
  const ReadPosition position = source.position(resume);
  std::string& state = result.paging_state.emplace();
  AppendBig<std::uint64_t>(state, count_);
  AppendBig<std::uint64_t>(state, count_in_partition_);
  state.append(FromBool(position.partition_had_rows));
  AppendBytes(state, position.partition);
  AppendBytes(state, position.rows_left.begin);
  AppendBytes(state, position.rows_left.end);
}

// Null if the rows have to come from other nodes first.
std::unique_ptr<RowSource> SelectJob::OpenSource() {
  if (system_rows_)
    return std::make_unique<RowScanner>(*system_rows_, command_, std::move(position_), false);
  fetched_ = TakeAnswer();
  if (fetched_) return ReadExcerpt(fetched_->excerpt, command_, std::move(position_));

  // Rows that are dead or filtered out leave a page short, so each round asks for twice as many.
  rows_to_fetch_ = std::clamp<std::size_t>(
      std::max(std::min(page_size_, limit_), 2 * rows_to_fetch_), 1, kMaxRowsToFetch);
  awaited_ = scope_.node.coordinator().Read(command_, position_, rows_to_fetch_, consistency_);
  return awaited_ ? nullptr : scope_.node.replica().Read(command_, std::move(position_));
}

bool SelectJob::Advance(Result& result) {
  const std::unique_ptr<RowSource> source = OpenSource();
  if (!source) return false;
  bool is_turn_over = false;
  for (std::size_t rows = 1; !is_turn_over && source->Next(); ++rows) {
    scope_.row = &source->row();
    scope_.kept.clear();
    scope_.computed_bytes = 0;
    const auto passes = [&](const RowTest& test) { return test.Passes(*scope_.row); };
    if (std::ranges::all_of(filters_, passes)) {
      const bool wants_more =
          select_.selection_.is_grouped() ? AddToGroup(*source, result) : TakeRow(*source, result);
      if (!wants_more) return true;
    }
    if (rows % kRowsBetweenLooks == 0) Vigil::Look();
    is_turn_over = Vigil::IsTurnOver();
  }
  if (is_turn_over || source->paused()) {
    position_ = source->position(Resume::kAfterRow);
    return false;
  }
  Finish(result);
  return true;
}

bool SelectJob::TakeRow(RowSource& source, Result& result) {
  if (per_partition_limit_ != kNoLimit && source.partition() != partition_) {
    partition_ = source.partition();
    count_in_partition_ = 0;
  }
  if (nearest_to_ && !(*scope_.row)[*select_.sort_by_.front()]) return true;
  if (!select_.sort_by_.empty()) sort_key_ = SortKeyOfRow();
  Emit(result);
  if (count_in_partition_ >= per_partition_limit_) source.SkipPartition();
  if (!IsFull(result)) return true;
  EndPage(source, Resume::kAfterRow, result);
  return false;
}

// Only the first row of the next group shows that a group is complete. So a full page ends just
// before that row, and no group is ever split between pages.
bool SelectJob::AddToGroup(RowSource& source, Result& result) {
  if (select_.group_by_) {
    std::string key;
    for (const Term& term : *select_.group_by_)
      AppendSortKey(key, *term.type, term.Evaluate(scope_));
    const bool is_new_partition = source.partition() != partition_;
    if (group_ && (is_new_partition || key != group_key_)) Emit(result);
    if (is_new_partition) {
      partition_ = source.partition();
      count_in_partition_ = 0;
    }
    if (IsFull(result)) {
      EndPage(source, Resume::kAtRow, result);
      return false;
    }
    if (count_in_partition_ >= per_partition_limit_) {
      source.SkipPartition();
      return true;
    }
    group_key_ = std::move(key);
  }
  if (!group_) {
    group_ = select_.selection_.StartGroup();
    sort_key_ = SortKeyOfRow();
  }
  select_.selection_.AddToGroup(*group_, scope_);
  if (select_.distinct_) source.SkipPartition();
  return true;
}

// Adds the open group to the result, or else the current row.
void SelectJob::Emit(Result& result) {
  const bool sorts = !select_.sort_by_.empty();
  std::string& rows = sorts ? to_sort_.emplace_back(std::move(sort_key_)).values : result.rows;
  if (group_) {
    select_.selection_.AppendGroup(*group_, scope_, rows);
    group_.reset();
  } else {
    select_.selection_.AppendRow(scope_, rows);
  }
  ++count_;
  ++count_in_partition_;
  ++result.row_count;
  if (sorts) bytes_to_sort_ += to_sort_.back().size();
  if (to_sort_.size() / 2 > limit_) SortAndTrim();
  CheckComputedSize(bytes_to_sort_, "What must be sorted");
}

void SelectJob::Finish(Result& result) {
  // Aggregates without GROUP BY give one row, even of no rows.
  if (!group_ && select_.selection_.is_grouped() && !select_.group_by_) {
    group_ = select_.selection_.StartGroup();
  }
  if (group_) Emit(result);
  if (to_sort_.empty()) return;
  SortAndTrim();
  result.row_count = to_sort_.size();
  for (const SortedRow& row : to_sort_) result.rows += row.values;
}

// Sorts the rows so far, and keeps as many as the limit allows.
void SelectJob::SortAndTrim() {
  std::ranges::stable_sort(to_sort_, {}, &SortedRow::sort_key);
  for (; to_sort_.size() > limit_; to_sort_.pop_back()) bytes_to_sort_ -= to_sort_.back().size();
}

std::string SelectJob::SortKeyOfRow() const {
  std::string key;
  if (nearest_to_) {
    const Value& vector = (*scope_.row)[*select_.sort_by_.front()];
    storage::AppendKeyDouble(key, -Similarity(select_.similarity_, *vector, *nearest_to_));
    return key;
  }
  for (const Column* column : select_.sort_by_)
    AppendClustering(key, *column, (*scope_.row)[*column]);
  if (select_.reversed_) storage::InvertKeyFrom(key, 0);
  return key;
}

std::unique_ptr<Job> SelectStatement::Execute(Node& node, const Request& request,
                                              Result& result) const {
  auto job = std::make_unique<SelectJob>(*this, node, request);
  result.StartRows(signature.result);
  if (selection_.is_grouped() && !restrictions_.names_partitions()) {
    result.warnings.emplace_back("Aggregation query used without partition key");
  } else if (selection_.is_grouped() && restrictions_.names_several_partitions()) {
    result.warnings.emplace_back(
        "Aggregation query used on multiple partition keys (IN restriction)");
  }
  if (job->Advance(result)) return nullptr;
  job->OwnValues();
  return job;
}

}  // namespace gemel::wide_column
