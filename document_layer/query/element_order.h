#pragma once

#include <algorithm>

#include "document_layer/bson/compare.h"
#include "document_layer/query/path.h"

namespace gemel::document {

/// The order of $sortArray and of $push's $sort: a direction for whole elements, or directions for
/// paths within them.
class ElementOrder {
 public:
  /// The pattern must be valid.
  ElementOrder(bson::Value pattern, const bson::Collator* collator)
      : pattern_(pattern), collator_(collator) {}

  static bool IsValid(bson::Value pattern) {
    const auto is_direction = [](bson::Value value) { return Equal(value, 1) || Equal(value, -1); };
    if (!pattern.is_document()) return is_direction(pattern);
    for (const bson::Field& field : pattern.document()) {
      const bool has_empty_name =
          std::ranges::any_of(Path(field.name).Split(), &std::string_view::empty);
      if (has_empty_name || !is_direction(field.value)) return false;
    }
    return !pattern.document().empty();
  }

  bool operator()(bson::Value left, bson::Value right) const {
    if (!pattern_.is_document()) return Order(left, right, pattern_) < 0;
    for (const bson::Field& field : pattern_.document()) {
      const auto order = Order(Part(left, field.name), Part(right, field.name), field.value);
      if (order != 0) return order < 0;
    }
    return false;
  }

 private:
  static bson::Value Part(bson::Value element, std::string_view path) {
    const bson::Value part =
        element.is_document() ? ValueAt(element.document(), Path(path)) : bson::Value();
    return part.missing() ? bson::Value::Null() : part;
  }

  std::weak_ordering Order(bson::Value left, bson::Value right, bson::Value direction) const {
    return direction.ToDouble() > 0 ? Compare(left, right, collator_)
                                    : Compare(right, left, collator_);
  }

  bson::Value pattern_;
  const bson::Collator* collator_;
};

}  // namespace gemel::document
