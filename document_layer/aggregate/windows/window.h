// A window is the part of a partition that a function sees from one document: so many documents
// before and after it, or all whose sort value lies within some distance of its own.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "document_layer/aggregate/dates/calendar.h"
#include "document_layer/aggregate/expression.h"
#include "document_layer/query/sort_order.h"

namespace gemel::document {

/// The documents of one partition, in their order.
struct Partition {
  struct Member {
    bson::Document document;
    /// Equal for the documents that tie.
    std::string_view sort_key;
  };

  std::vector<Member> members;

  std::size_t size() const { return members.size(); }
  /// Evaluates an expression for another document than the frame's.
  bson::Value Evaluate(const Expression& expression, std::size_t position,
                       const Frame& frame) const {
    return expression.Evaluate({members[position].document, frame.arena, frame.context});
  }
};

/// The positions from `begin` up to, but without, `end`.
struct Span {
  std::size_t begin = 0;
  std::size_t end = 0;
};

class Window {
 public:
  /// `written` is {documents: [lower, upper]} or {range: [lower, upper], unit}, or missing for the
  /// whole partition.
  Window(bson::Value written, const SortOrder& order, Context& context);

  /// Whether documents leave it, as well as enter.
  bool slides() const { return lower_.has_value(); }
  bool is_whole_partition() const { return !lower_ && !upper_; }

  /// The window of the document at `position`, given that of the one before it. Neither of its ends
  /// ever moves back.
  Span Advance(Span before, const Partition& partition, std::size_t position,
               const Frame& frame) const;

 private:
  using Bound = std::optional<bson::Value>;  // Nothing is unbounded.

  Bound ParseBound(bson::Value written, bool is_range, Context& context) const;
  bson::Value SortValue(const Partition& partition, std::size_t position, const Frame& frame) const;
  bson::Value Offset(bson::Value from, bson::Value by, const Frame& frame) const;

  Bound lower_;
  Bound upper_;
  ExpressionPtr sort_value_;  // Null for a window of documents.
  const TimeUnit* unit_ = nullptr;
};

/// The value that `order` sorts by, which must be a single field, or it fails with `code`.
ExpressionPtr SortValueOf(const SortOrder& order, std::int32_t code, Context& context);

/// Fails unless this is the name of a unit.
const TimeUnit& ParseTimeUnit(bson::Value written);

}  // namespace gemel::document
