// Documents nest, and the rows of a spreadsheet or a table are flat. A column named `home.town`
// stands for the field `town` of the document in the field `home`.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "document_layer/bson/builder.h"
#include "transfer/records.h"

namespace gemel::transfer {

/// Whether `path` is `outer`, or that of a field somewhere inside it.
inline bool IsWithin(std::string_view path, std::string_view outer) {
  return path.starts_with(outer) && (path.size() == outer.size() || path[outer.size()] == '.');
}

/// Whether a field is a document that can be spread over columns and put together again.
bool CanSpread(std::string_view path, bson::Value value);

/// Offers each field to `visit` by its path. If that returns false, it offers the field's own
/// fields next, so the field must be a document.
void VisitFields(bson::Document record,
                 const std::function<bool(const std::string& path, bson::Value)>& visit);

/// Makes documents of rows.
class RowNester {
 public:
  /// Without `nests`, a dot in a name is a character like any other.
  RowNester(std::span<const std::string> names, bool nests);

  /// Takes a value for each name, and leaves out those that are missing.
  bson::Document Build(std::span<const bson::Value> row, std::string& bytes) const;

 private:
  struct Node {
    std::string name;
    std::optional<std::size_t> column;
    std::vector<std::size_t> children;
  };

  bool HasValueBelow(const Node& node, std::span<const bson::Value> row) const;
  void AddChildren(const Node& node, std::span<const bson::Value> row, const std::string& prefix,
                   bson::Builder& fields) const;

  std::vector<Node> nodes_{1};  // The root comes first.
};

}  // namespace gemel::transfer
