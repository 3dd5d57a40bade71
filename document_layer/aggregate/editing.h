// Changing a document means writing a new one. These are the ways in which stages and operators do.
#pragma once

#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "document_layer/bson/builder.h"
#include "document_layer/query/path.h"

namespace gemel::document {

/// Follows `path` through documents alone: an array on the way gives a missing value.
bson::Value NestedField(bson::Document document, Path path);

/// A copy of `document` in which the field `name` is `value`, or is absent if that is missing. A
/// field that was there keeps its place.
bson::Document WithField(bson::Document document, std::string_view name, bson::Value value,
                         bson::Arena& arena);

/// The same at the end of a path. Whatever is on the way and is not a document becomes one.
bson::Document WithNestedField(bson::Document document, Path path, bson::Value value,
                               bson::Arena& arena);

/// A document of these fields, without those that are missing.
bson::Document MakeDocument(bson::Arena& arena, std::initializer_list<bson::Field> fields);

/// Gathers fields, where a later one takes the place of an earlier one of its name.
class FieldMerger {
 public:
  void Set(std::string_view name, bson::Value value);
  bson::Document Finish(bson::Arena& arena) const;
  std::size_t size_bytes() const { return size_bytes_; }

 private:
  using Fields = std::map<std::string, bson::OwnedValue, std::less<>>;

  Fields fields_;
  std::vector<Fields::const_iterator> order_;
  std::size_t size_bytes_ = 0;
};

}  // namespace gemel::document
