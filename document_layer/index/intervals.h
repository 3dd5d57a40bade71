// Which keys of an indexed field can belong to a document that passes a condition.
//
// An interval runs between two edges, and an edge lies just before or just after a value. That one
// notion covers open and closed ends, so sets of intervals intersect and invert without cases.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "document_layer/bson/builder.h"
#include "document_layer/query/filter.h"

namespace gemel::document {

struct Edge {
  bson::Value value;
  bool after = false;
};

struct Interval {
  Edge begin;
  Edge end;

  static Interval Point(bson::Value value) { return {{value, false}, {value, true}}; }
  static Interval Everything() {
    return {{bson::Value::MinKey(), false}, {bson::Value::MaxKey(), true}};
  }

  bool is_point() const {
    return !begin.after && end.after && begin.value.IsIdenticalTo(end.value);
  }
  bool is_everything() const;

  /// As explain shows it, such as "(5, Infinity]".
  std::string ToText(bool reversed) const;
};

/// In order, none empty, and none touching the next.
using Intervals = std::vector<Interval>;

Intervals Unite(Intervals any, const bson::Collator* collator);
Intervals Intersect(const Intervals& left, const Intervals& right, const bson::Collator* collator);
Intervals Invert(const Intervals& intervals, const bson::Collator* collator);
bool Overlap(const Intervals& intervals, const Interval& other, const bson::Collator* collator);

struct Bounds {
  Intervals intervals;
  /// Where the field is no array, the condition passes every value inside as well as none outside.
  bool exact = true;
};

/// What is known of the field that bounds are wanted for.
struct KeyTraits {
  /// The index's, which orders the intervals.
  const bson::Collator* collator = nullptr;
  bool multikey = false;
};

/// Every document that passes `condition` has a key within the result. Nothing if no bounds can be
/// given, or if they would rest on an order of strings that the index does not have.
std::optional<Bounds> BoundsOf(const Condition& condition, KeyTraits traits, bson::Arena& arena);

}  // namespace gemel::document
