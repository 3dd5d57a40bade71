#include "document_layer/query/key_tuples.h"

#include <algorithm>
#include <limits>

namespace gemel::document {

using bson::Value;

void KeyTuples::Walk::Step() {
  const bool has_fields = value.is_document() || value.is_array();
  value = has_fields ? value.document().Get(rest.head()) : Value();
  ++depth;
  is_element = false;
  at_end = value.missing() || !rest.has_tail();
  if (!at_end) rest = rest.tail();
}

void KeyTuples::Walk::SkipToArray() {
  while (!at_end && !value.is_array()) Step();
}

void KeyTuples::Walk::Enter(Value element) {
  if (at_end) {
    value = element.missing() ? Value::Undefined() : element;
    is_element = true;
  } else if (ParsePosition(rest.head()) && !value.document().Get(rest.head()).missing()) {
    Step();
    is_element = at_end;
  } else {
    value = element.is_document() ? element : Value();
  }
}

bool KeyTuples::Extract(bson::Document document, std::span<const Path> paths) {
  values_.clear();
  walks_.clear();
  arrays_.assign(paths.size(), 0);
  // Most paths are one name, with no array there.
  for (const Path& path : paths) {
    const Value value = document.Get(path.head());
    if (path.has_tail() || value.is_array()) break;
    values_.push_back(value);
  }
  if (values_.size() == paths.size()) return true;
  values_.clear();
  for (const Path& path : paths) walks_.push_back({.value = document, .rest = path});
  return Expand(0);
}

bool KeyTuples::Expand(std::size_t first_walk) {
  constexpr std::size_t kDeepest = std::numeric_limits<ArrayDepths>::digits;
  const auto stands_on_array = [](const Walk& walk) {
    return walk.value.is_array() && !walk.is_element;
  };
  const std::size_t width = arrays_.size();
  Value array;
  for (std::size_t i = 0; i < width; ++i) {
    Walk& walk = walks_[first_walk + i];
    walk.SkipToArray();
    if (!stands_on_array(walk)) continue;
    if (!array.missing() && array.content().data() != walk.value.content().data()) return false;
    array = walk.value;
    arrays_[i] |= ArrayDepths{1} << (std::min(walk.depth, kDeepest) - 1);
  }
  if (array.missing()) {
    for (std::size_t i = 0; i < width; ++i) values_.push_back(walks_[first_walk + i].value);
    return true;
  }

  const auto expand_element = [&](Value element) {
    walks_.resize(first_walk + 2 * width);
    for (std::size_t i = first_walk; i < first_walk + width; ++i) {
      walks_[i + width] = walks_[i];
      if (stands_on_array(walks_[i])) walks_[i + width].Enter(element);
    }
    return Expand(first_walk + width);
  };
  if (array.document().empty()) return expand_element(Value());
  for (const Value element : array.elements()) {
    if (!expand_element(element)) return false;
  }
  return true;
}

}  // namespace gemel::document
