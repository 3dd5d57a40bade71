#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "document_layer/bson/value.h"

namespace gemel::document {

/// A dotted path such as "address.lines.0", taken apart one name at a time. It points at its text.
class Path {
 public:
  Path() = default;
  explicit Path(std::string_view text)
      : text_(text), head_size_(std::min(text.find('.'), text.size())) {}

  std::string_view text() const { return text_; }
  std::string_view head() const { return {text_.data(), head_size_}; }
  bool has_tail() const { return head_size_ < text_.size(); }
  Path tail() const { return Path(text_.substr(head_size_ + 1)); }

  std::size_t depth() const { return std::ranges::count(text_, '.') + 1; }
  std::vector<std::string_view> Split() const;

  /// Whether `other` is this path or lies below it.
  bool Covers(Path other) const;

  bool operator==(const Path& other) const { return text_ == other.text_; }

 private:
  std::string_view text_;
  std::size_t head_size_ = 0;
};

/// The array position that `name` spells: digits, with no zero in front.
std::optional<std::size_t> ParsePosition(std::string_view name);

/// Follows `path` through documents and array positions, without fanning out over arrays.
bson::Value ValueAt(bson::Document document, Path path);

/// Visits what `path` leads to as distinct and $lookup see it: each element of an array, and never
/// the array.
template <class Visitor>
void ForEachValue(bson::Document document, Path path, const Visitor& visit) {
  const bson::Value value = document.Get(path.head());
  if (!path.has_tail()) {
    if (!value.is_array()) return visit(value);
    for (const bson::Value element : value.elements()) visit(element);
  } else if (value.is_document() || (value.is_array() && ParsePosition(path.tail().head()))) {
    ForEachValue(value.document(), path.tail(), visit);
  } else if (value.is_array()) {
    for (const bson::Value element : value.elements()) {
      if (element.is_document() || element.is_array()) {
        ForEachValue(element.document(), path.tail(), visit);
      }
    }
  }
}

/// Splits a path of a projection, a sort or an expression. Fails if a name is empty or starts with
/// a dollar, or if the path is deeper than a document can be.
std::vector<std::string_view> SplitFieldPath(std::string_view text);

/// The names that start with a dollar and yet are data: those of a DBRef.
bool IsReferenceField(std::string_view name);

}  // namespace gemel::document
