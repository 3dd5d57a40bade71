#include "document_layer/query/path.h"

#include <charconv>

#include "document_layer/bson/validate.h"
#include "document_layer/error.h"

namespace gemel::document {

std::vector<std::string_view> Path::Split() const {
  if (depth() > bson::kMaxDepth) {
    Fail(Code::kOverflow, "a path has more than {} parts", bson::kMaxDepth);
  }
  std::vector<std::string_view> names{head()};
  for (Path rest = *this; rest.has_tail();) {
    rest = rest.tail();
    names.push_back(rest.head());
  }
  return names;
}

bool Path::Covers(Path other) const {
  return other.text_.starts_with(text_) &&
         (other.text_.size() == text_.size() || other.text_[text_.size()] == '.');
}

std::optional<std::size_t> ParsePosition(std::string_view name) {
  if (name.size() > 1 && name.front() == '0') return std::nullopt;
  std::size_t position = 0;
  const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), position);
  if (error != std::errc() || end != name.data() + name.size()) return std::nullopt;
  return position;
}

bson::Value ValueAt(bson::Document document, Path path) {
  const bson::Value value = document.Get(path.head());
  if (!path.has_tail()) return value;
  if (!value.is_document() && !value.is_array()) return {};
  return ValueAt(value.document(), path.tail());
}

std::vector<std::string_view> SplitFieldPath(std::string_view text) {
  if (text.empty()) Fail(Location(40352), "a field path must not be empty");
  if (text.ends_with('.')) Fail(Location(40353), "the field path '{}' ends with a dot", text);
  if (text.find('\0') != std::string_view::npos) {
    Fail(Location(16411), "a field path must not hold a zero byte");
  }
  std::vector<std::string_view> names = Path(text).Split();
  for (const std::string_view name : names) {
    if (name.empty()) Fail(Location(15998), "the field path '{}' has an empty name", text);
    if (name.starts_with('$') && !IsReferenceField(name)) {
      Fail(Location(16410), "a name in the field path '{}' starts with '$'", text);
    }
  }
  return names;
}

bool IsReferenceField(std::string_view name) {
  return name == "$ref" || name == "$id" || name == "$db";
}

}  // namespace gemel::document
