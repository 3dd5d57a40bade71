// Filters that are made of others: AND, OR, SKIP and WHILE.
#include <algorithm>
#include <utility>

#include "wide_column_layer/hbase/filters/parts.h"

namespace gemel::hbase {
namespace {

using Reach = Skip::Reach;

class List : public Filter {
 public:
  explicit List(std::vector<FilterPtr> filters) : filters_(std::move(filters)) {}

  bool Keeps(const PackedRow::CellRef& cell) const override {
    return std::ranges::all_of(filters_, [&](const auto& filter) { return filter->Keeps(cell); });
  }
  void EndRow() override { std::ranges::for_each(filters_, &Filter::EndRow); }
  bool NeedsWholeRows() const override {
    return std::ranges::any_of(filters_, &Filter::NeedsWholeRows);
  }

 protected:
  const std::vector<FilterPtr>& filters() const { return filters_; }

 private:
  std::vector<FilterPtr> filters_;
};

/// Skips as far as any of its filters does. Those after the first refusal do not judge the cell.
class All final : public List {
 public:
  using List::List;

  bool IsDone() const override { return std::ranges::any_of(filters(), &Filter::IsDone); }

  bool SkipsRow(std::string_view key) override {
    bool skips = false;
    for (const FilterPtr& filter : filters()) skips |= filter->IsDone() || filter->SkipsRow(key);
    return skips;
  }

  Verdict Judge(const CellView& cell) override {
    Verdict all = kInclude;
    for (const FilterPtr& filter : filters()) {
      if (!all.includes) {
        all.skip = std::max(all.skip, filter->Hint(cell));
        continue;
      }
      if (filter->IsDone()) return kSkipFamily;
      const Verdict one = filter->Judge(cell);
      all = {one.includes, std::max(all.skip, one.skip), std::max(all.shown, one.shown)};
    }
    return all;
  }

  bool DropsRow() override { return std::ranges::any_of(filters(), &Filter::DropsRow); }
};

/// Skips only as far as all of its filters do. So it must itself keep from each filter the cells
/// which that one asked to skip.
class Any final : public List {
 public:
  explicit Any(std::vector<FilterPtr> list) : List(std::move(list)), wishes_(filters().size()) {}

  bool IsDone() const override { return std::ranges::all_of(filters(), &Filter::IsDone); }

  bool SkipsRow(std::string_view key) override {
    bool skips = true;
    for (const FilterPtr& filter : filters()) skips &= filter->IsDone() || filter->SkipsRow(key);
    return skips;
  }

  Verdict Judge(const CellView& cell) override {
    Verdict any = kSkipFamily;
    for (std::size_t i = 0; i < wishes_.size(); ++i) {
      Filter& filter = *filters()[i];
      if (filter.IsDone()) continue;
      Wish& wish = wishes_[i];
      if (!wish.Covers(cell)) {
        const Verdict one = filter.Judge(cell);
        wish = {one.skip, std::string(cell.family), std::string(cell.qualifier)};
        any.includes |= one.includes;
        if (one.includes) any.shown = std::max(any.shown, one.shown);
      }
      any.skip = std::min(any.skip, wish.skip);
    }
    return any;
  }

  bool DropsRow() override { return std::ranges::all_of(filters(), &Filter::DropsRow); }

  void EndRow() override {
    List::EndRow();
    std::ranges::fill(wishes_, Wish());
  }

 private:
  /// A skip, and the column at which it was asked for.
  struct Wish {
    Skip skip;
    std::string family;
    std::string qualifier;

    bool Covers(const CellView& cell) const {
      if (skip.reach == Reach::kNothing || cell.family != family) return false;
      if (skip.reach == Reach::kColumn) return cell.qualifier == qualifier;
      return skip.reach == Reach::kFamily || cell.qualifier < skip.qualifier;
    }
  };

  std::vector<Wish> wishes_;
};

/// Notes whether its filter has failed.
class Watcher : public Filter {
 public:
  explicit Watcher(FilterPtr filter) : filter_(std::move(filter)) {}

  Verdict Judge(const CellView& cell) override {
    const Verdict verdict = filter_->Judge(cell);
    Note(!verdict.is_plain_yes());
    return verdict;
  }
  bool NeedsWholeRows() const override { return true; }

 protected:
  Filter& filter() const { return *filter_; }
  bool has_failed() const { return has_failed_; }
  void Forgive() { has_failed_ = false; }
  bool Note(bool fails) {
    has_failed_ |= fails;
    return fails;
  }

 private:
  FilterPtr filter_;
  bool has_failed_ = false;
};

class SkipRows final : public Watcher {
 public:
  using Watcher::Watcher;

  bool DropsRow() override { return has_failed(); }
  void EndRow() override {
    filter().EndRow();
    Forgive();
  }
};

class While final : public Watcher {
 public:
  using Watcher::Watcher;

  bool IsDone() const override { return has_failed() || filter().IsDone(); }
  bool SkipsRow(std::string_view key) override { return IsDone() || Note(filter().SkipsRow(key)); }
  bool DropsRow() override { return Note(filter().DropsRow()); }
  void EndRow() override { filter().EndRow(); }
};

}  // namespace

FilterPtr AllOf(std::vector<FilterPtr> filters) {
  return std::make_unique<All>(std::move(filters));
}

FilterPtr AnyOf(std::vector<FilterPtr> filters) {
  return std::make_unique<Any>(std::move(filters));
}

FilterPtr SkipFailingRows(FilterPtr filter) {
  return std::make_unique<SkipRows>(std::move(filter));
}

FilterPtr WhilePassing(FilterPtr filter) { return std::make_unique<While>(std::move(filter)); }

}  // namespace gemel::hbase
