// HBase's filters, which run beside the data so that unwanted cells never cross the network.
//
// A filter is not a predicate. It is a small machine that is shown a row's key, then its cells in
// order, then the finished row, and it may remember what it saw. Besides judging a cell it says how
// far the reader may skip, and it may end the scan. So the order of `a AND b` can matter.
#pragma once

#include <compare>
#include <memory>
#include <string_view>

#include "wide_column_layer/hbase/packed_row.h"

namespace gemel::hbase {

struct CellView {
  std::string_view family;
  std::string_view qualifier;
  Timestamp timestamp;
  std::string_view value;
};

/// What need not be shown after a cell. The further of two skips is the greater.
struct Skip {
  enum class Reach {
    kNothing,
    /// The column's older versions.
    kColumn,
    /// All that comes before `qualifier`.
    kQualifier,
    /// The rest of this family in this row.
    kFamily,
  };

  Reach reach = Reach::kNothing;
  /// It lives as long as whoever asks for the skip.
  std::string_view qualifier;

  auto operator<=>(const Skip&) const = default;
};

/// What stands for a cell's value in the result.
enum class Shown { kValue, kLength, kNothing };

struct Verdict {
  bool includes = false;
  Skip skip;
  Shown shown = Shown::kValue;

  /// HBase's INCLUDE, which asks for nothing more.
  bool is_plain_yes() const { return includes && skip.reach == Skip::Reach::kNothing; }
};

inline constexpr Verdict kInclude{true};
inline constexpr Verdict kIncludeOneVersion{true, {Skip::Reach::kColumn}};
inline constexpr Verdict kSkipCell{false};
inline constexpr Verdict kSkipColumn{false, {Skip::Reach::kColumn}};
inline constexpr Verdict kSkipFamily{false, {Skip::Reach::kFamily}};

/// The methods are in the order in which they are called for each row.
class Filter {
 public:
  virtual ~Filter() = default;

  /// Whether the scan is over.
  virtual bool IsDone() const { return false; }
  virtual bool SkipsRow(std::string_view /*key*/) { return false; }
  virtual Verdict Judge(const CellView& /*cell*/) { return kInclude; }
  /// In place of Judge, after another filter has refused the cell: how far this one would skip.
  virtual Skip Hint(const CellView& /*cell*/) { return {}; }
  /// A second look at each cell, once the row is whole. Only if it NeedsWholeRows.
  virtual bool Keeps(const PackedRow::CellRef& /*cell*/) const { return true; }
  /// Asked only if the row has any cell left.
  virtual bool DropsRow() { return false; }
  virtual void EndRow() {}

  /// Whether it cannot judge a row that comes in batches.
  virtual bool NeedsWholeRows() const { return false; }
};

using FilterPtr = std::unique_ptr<Filter>;

/// From HBase's filter language, such as "PrefixFilter('a') AND SKIP ValueFilter(>, 'binary:0')".
/// Throws hbase::Error.
FilterPtr ParseFilter(std::string_view text, bool is_reversed);

}  // namespace gemel::hbase
