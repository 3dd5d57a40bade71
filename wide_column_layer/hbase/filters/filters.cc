// The filters that the language has names for. Each takes its arguments in the order of its
// members.
#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "wide_column_layer/hbase/filters/arguments.h"

namespace gemel::hbase {
namespace {

Verdict SkipTo(std::string_view qualifier) { return {false, {Skip::Reach::kQualifier, qualifier}}; }

struct Column {
  explicit Column(Arguments& arguments)
      : family(arguments.TakeBytes()), qualifier(arguments.TakeBytes()) {}

  bool Holds(const CellView& cell) const {
    return cell.qualifier == qualifier && cell.family == family;
  }

  std::string family;
  std::string qualifier;
};

// By row.

/// Judges a row by its key alone.
class RowKeyFilter : public Filter {
 public:
  bool SkipsRow(std::string_view key) override { return is_skipped_ = !Passes(key); }
  Verdict Judge(const CellView&) override { return is_skipped_ ? kSkipFamily : kInclude; }
  bool DropsRow() override { return is_skipped_; }
  void EndRow() override { is_skipped_ = skips_unseen_; }

 protected:
  /// What holds if it is never shown the key, as under SKIP.
  explicit RowKeyFilter(bool skips_unseen) : skips_unseen_(skips_unseen) {}

 private:
  virtual bool Passes(std::string_view key) = 0;

  bool skips_unseen_;
  bool is_skipped_ = skips_unseen_;
};

class RowFilter final : public RowKeyFilter {
 public:
  explicit RowFilter(Arguments& arguments)
      : RowKeyFilter(false), comparison_(arguments.TakeComparison()) {}

 private:
  bool Passes(std::string_view key) override { return comparison_(key); }

  Comparison comparison_;
};

class PrefixFilter final : public RowKeyFilter {
 public:
  explicit PrefixFilter(Arguments& arguments)
      : RowKeyFilter(true), prefix_(arguments.TakeBytes()), is_reversed_(arguments.is_reversed()) {}

  bool IsDone() const override { return is_past_; }

 private:
  bool Passes(std::string_view key) override {
    if (key.starts_with(prefix_)) return true;
    is_past_ = is_reversed_ ? key < prefix_ : key > prefix_;
    return false;
  }

  std::string prefix_;
  bool is_reversed_;
  bool is_past_ = false;
};

class InclusiveStopFilter final : public Filter {
 public:
  explicit InclusiveStopFilter(Arguments& arguments)
      : stop_(arguments.TakeBytes()), is_reversed_(arguments.is_reversed()) {}

  bool IsDone() const override { return is_past_; }
  bool SkipsRow(std::string_view key) override {
    return is_past_ = is_reversed_ ? key < stop_ : key > stop_;
  }

 private:
  std::string stop_;
  bool is_reversed_;
  bool is_past_ = false;
};

class PageFilter final : public Filter {
 public:
  explicit PageFilter(Arguments& arguments) : rows_left_(arguments.TakeCount<std::int64_t>()) {}

  bool IsDone() const override { return rows_left_ <= 0; }
  bool DropsRow() override { return --rows_left_ < 0; }
  bool NeedsWholeRows() const override { return true; }

 private:
  std::int64_t rows_left_;
};

// By column.

/// Compares one part of each cell.
template <std::string_view CellView::* Part, const Verdict& Otherwise>
class PartFilter final : public Filter {
 public:
  explicit PartFilter(Arguments& arguments) : comparison_(arguments.TakeComparison()) {}

  Verdict Judge(const CellView& cell) override {
    return comparison_(cell.*Part) ? kInclude : Otherwise;
  }

 private:
  Comparison comparison_;
};

/// Knows which qualifier it wants next.
class SeekingFilter : public Filter {
 public:
  Skip Hint(const CellView& cell) override {
    const Skip skip = Judge(cell).skip;
    return skip.reach == Skip::Reach::kQualifier ? skip : Skip();
  }
};

class MultipleColumnPrefixFilter : public SeekingFilter {
 public:
  explicit MultipleColumnPrefixFilter(Arguments& arguments) {
    while (!arguments.empty()) {
      if (!prefixes_.insert(arguments.TakeBytes()).second) arguments.Fail("unlike the others");
    }
  }

  // As in HBase, only the nearest prefix is tried: 'a' and 'ab' together miss "ac".
  Verdict Judge(const CellView& cell) override {
    if (prefixes_.empty()) return kInclude;
    const auto next = prefixes_.upper_bound(cell.qualifier);
    if (next != prefixes_.begin() && cell.qualifier.starts_with(*std::prev(next))) return kInclude;
    return next == prefixes_.end() ? kSkipFamily : SkipTo(*next);
  }

 protected:
  explicit MultipleColumnPrefixFilter(std::string prefix) : prefixes_{std::move(prefix)} {}

 private:
  std::set<std::string, std::less<>> prefixes_;
};

class ColumnPrefixFilter final : public MultipleColumnPrefixFilter {
 public:
  explicit ColumnPrefixFilter(Arguments& arguments)
      : MultipleColumnPrefixFilter(arguments.TakeBytes()) {}
};

/// An empty bound is no bound.
class ColumnRangeFilter final : public SeekingFilter {
 public:
  explicit ColumnRangeFilter(Arguments& arguments)
      : least_(arguments.TakeBytes()),
        includes_least_(arguments.TakeFlag() || least_.empty()),
        most_(arguments.TakeBytes()),
        includes_most_(arguments.TakeFlag()) {}

  Verdict Judge(const CellView& cell) override {
    if (cell.qualifier < least_) return SkipTo(least_);
    if (cell.qualifier == least_ && !includes_least_) return kSkipColumn;
    const bool is_within = includes_most_ ? cell.qualifier <= most_ : cell.qualifier < most_;
    return is_within || most_.empty() ? kInclude : kSkipFamily;
  }

 private:
  std::string least_;
  bool includes_least_;
  std::string most_;
  bool includes_most_;
};

class FirstKeyOnlyFilter final : public Filter {
 public:
  explicit FirstKeyOnlyFilter(Arguments&) {}

  Verdict Judge(const CellView&) override {
    return std::exchange(has_first_, true) ? kSkipFamily : kInclude;
  }
  void EndRow() override { has_first_ = false; }

 private:
  bool has_first_ = false;
};

class ColumnPaginationFilter final : public Filter {
 public:
  explicit ColumnPaginationFilter(Arguments& arguments)
      : limit_(arguments.TakeCount<std::int32_t>()), offset_(arguments.TakeCount<std::int32_t>()) {}

  Verdict Judge(const CellView&) override {
    if (seen_ >= offset_ + limit_) return kSkipFamily;
    return seen_++ < offset_ ? kSkipColumn : kIncludeOneVersion;
  }
  void EndRow() override { seen_ = 0; }

 private:
  std::int64_t limit_;
  std::int64_t offset_;
  std::int64_t seen_ = 0;
};

/// Meant for a get: a row with more columns than the limit ends a scan.
class ColumnCountGetFilter final : public Filter {
 public:
  explicit ColumnCountGetFilter(Arguments& arguments)
      : limit_(arguments.TakeCount<std::int32_t>()) {}

  bool IsDone() const override { return seen_ > limit_; }
  Verdict Judge(const CellView&) override {
    return ++seen_ > limit_ ? kSkipColumn : kIncludeOneVersion;
  }
  void EndRow() override { seen_ = 0; }

 private:
  std::int64_t limit_;
  std::int64_t seen_ = 0;
};

// By version and value.

class TimestampsFilter final : public Filter {
 public:
  explicit TimestampsFilter(Arguments& arguments) {
    while (!arguments.empty()) wanted_.insert(arguments.TakeCount<Timestamp>());
  }

  Verdict Judge(const CellView& cell) override {
    if (wanted_.contains(cell.timestamp)) return kInclude;
    return !wanted_.empty() && cell.timestamp < *wanted_.begin() ? kSkipColumn : kSkipCell;
  }

 private:
  std::set<Timestamp> wanted_;
};

class KeyOnlyFilter final : public Filter {
 public:
  explicit KeyOnlyFilter(Arguments& arguments)
      : shown_(!arguments.empty() && arguments.TakeFlag() ? Shown::kLength : Shown::kNothing) {}

  Verdict Judge(const CellView&) override { return {.includes = true, .shown = shown_}; }

 private:
  Shown shown_;
};

/// Gives only the cell that it tests.
class ColumnValueFilter final : public Filter {
 public:
  explicit ColumnValueFilter(Arguments& arguments)
      : column_(arguments), comparison_(arguments.TakeComparison()) {}

  Verdict Judge(const CellView& cell) override {
    if (!column_.Holds(cell)) return was_found_ ? kSkipFamily : kSkipColumn;
    was_found_ = true;
    return comparison_(cell.value) ? kInclude : kSkipCell;
  }
  void EndRow() override { was_found_ = false; }

 private:
  Column column_;
  Comparison comparison_;
  bool was_found_ = false;
};

/// Gives the whole row, if one of its columns passes.
class SingleColumnValueFilter : public Filter {
 public:
  explicit SingleColumnValueFilter(Arguments& arguments)
      : column_(arguments), comparison_(arguments.TakeComparison()) {
    if (arguments.empty()) return;
    drops_if_missing_ = arguments.TakeFlag();
    tests_newest_only_ = arguments.TakeFlag();
  }

  Verdict Judge(const CellView& cell) override {
    if (column_.Holds(cell) && !has_passed_ && !HasFailed()) {
      was_found_ = true;
      has_passed_ = comparison_(cell.value);
    }
    return HasFailed() ? kSkipFamily : kInclude;
  }
  bool DropsRow() override { return was_found_ ? !has_passed_ : drops_if_missing_; }
  void EndRow() override { was_found_ = has_passed_ = false; }
  bool NeedsWholeRows() const override { return true; }

 protected:
  const Column& column() const { return column_; }

 private:
  bool HasFailed() const { return tests_newest_only_ && was_found_ && !has_passed_; }

  Column column_;
  Comparison comparison_;
  bool drops_if_missing_ = false;
  bool tests_newest_only_ = true;
  bool was_found_ = false;
  bool has_passed_ = false;
};

class SingleColumnValueExcludeFilter final : public SingleColumnValueFilter {
 public:
  using SingleColumnValueFilter::SingleColumnValueFilter;

  bool Keeps(const PackedRow::CellRef& cell) const override {
    const auto [family, qualifier] = ColumnName(cell.column);
    return !column().Holds({family, *qualifier});
  }
};

/// Gives the cells that were written at the same time as a version of one column.
class DependentColumnFilter final : public Filter {
 public:
  explicit DependentColumnFilter(Arguments& arguments) : column_(arguments) {
    if (!arguments.empty()) drops_column_ = arguments.TakeFlag();
    if (!arguments.empty()) comparison_ = arguments.TakeComparison();
  }

  Verdict Judge(const CellView& cell) override {
    if (!column_.Holds(cell)) return kInclude;
    if (comparison_ && !comparison_(cell.value)) return kSkipCell;
    times_.insert(cell.timestamp);
    return drops_column_ ? kSkipCell : kInclude;
  }
  bool Keeps(const PackedRow::CellRef& cell) const override {
    return times_.contains(cell.timestamp);
  }
  void EndRow() override { times_.clear(); }
  bool NeedsWholeRows() const override { return true; }

 private:
  Column column_;
  bool drops_column_ = false;
  Comparison comparison_;
  std::set<Timestamp> times_;
};

struct NamedFilter {
  std::string_view name;
  FilterPtr (*make)(Arguments& arguments);
};

template <class Kind>
FilterPtr Make(Arguments& arguments) {
  return std::make_unique<Kind>(arguments);
}

constexpr auto kFilters = std::to_array<NamedFilter>({
    {"ColumnCountGetFilter", Make<ColumnCountGetFilter>},
    {"ColumnPaginationFilter", Make<ColumnPaginationFilter>},
    {"ColumnPrefixFilter", Make<ColumnPrefixFilter>},
    {"ColumnRangeFilter", Make<ColumnRangeFilter>},
    {"ColumnValueFilter", Make<ColumnValueFilter>},
    {"DependentColumnFilter", Make<DependentColumnFilter>},
    {"FamilyFilter", Make<PartFilter<&CellView::family, kSkipFamily>>},
    {"FirstKeyOnlyFilter", Make<FirstKeyOnlyFilter>},
    {"InclusiveStopFilter", Make<InclusiveStopFilter>},
    {"KeyOnlyFilter", Make<KeyOnlyFilter>},
    {"MultipleColumnPrefixFilter", Make<MultipleColumnPrefixFilter>},
    {"PageFilter", Make<PageFilter>},
    {"PrefixFilter", Make<PrefixFilter>},
    {"QualifierFilter", Make<PartFilter<&CellView::qualifier, kSkipCell>>},
    {"RowFilter", Make<RowFilter>},
    {"SingleColumnValueExcludeFilter", Make<SingleColumnValueExcludeFilter>},
    {"SingleColumnValueFilter", Make<SingleColumnValueFilter>},
    {"TimestampsFilter", Make<TimestampsFilter>},
    {"ValueFilter", Make<PartFilter<&CellView::value, kSkipCell>>},
});

}  // namespace

FilterPtr MakeFilter(const FilterCall& call) {
  const auto* found = std::ranges::find(kFilters, call.name, &NamedFilter::name);
  if (found == kFilters.end()) {
    throw Error(kIllegalArgument, "Filter Name {} not supported. There are {}", call.name,
                wide_column::Join(kFilters, ", ", &NamedFilter::name));
  }
  Arguments arguments(call);
  FilterPtr filter = found->make(arguments);
  arguments.ExpectEnd();
  return filter;
}

}  // namespace gemel::hbase
