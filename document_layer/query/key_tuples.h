// The values that a document has at several paths at once, for an index or a sort.
//
// Without arrays there is one tuple. An array gives a tuple for each element, and paths through the
// same array move through it together:
//
//   {a: [{x: 1, y: 2}, {x: 3}]}  at  a.x, a.y  gives  (1, 2) and (3, missing)
//
// Two unrelated arrays would give every pair of their elements, which MongoDB refuses.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "document_layer/bson/value.h"
#include "document_layer/query/path.h"

namespace gemel::document {

/// Bit n is set if the first n + 1 names of a path led to an array. The last bit stands for all
/// that are deeper too.
using ArrayDepths = std::uint64_t;

/// One object serves many documents, so that it soon stops allocating.
class KeyTuples {
 public:
  /// Returns false if the paths lead through unrelated arrays. An empty array at the end of a path
  /// gives undefined.
  [[nodiscard]] bool Extract(bson::Document document, std::span<const Path> paths);

  std::size_t size() const { return values_.size() / arrays_.size(); }
  std::span<const bson::Value> operator[](std::size_t tuple) const {
    return std::span(values_).subspan(tuple * arrays_.size(), arrays_.size());
  }

  /// For each path.
  std::span<const ArrayDepths> arrays() const { return arrays_; }

 private:
  /// How far one path has got.
  struct Walk {
    bson::Value value;
    Path rest;
    std::size_t depth = 0;
    bool at_end = false;
    /// An element that is itself an array is a value, and is not opened in turn.
    bool is_element = false;

    void Step();
    void SkipToArray();
    void Enter(bson::Value element);
  };

  bool Expand(std::size_t first_walk);

  std::vector<bson::Value> values_;
  std::vector<ArrayDepths> arrays_;
  std::vector<Walk> walks_;  // A stack, with one walk a path for each array that is open.
};

}  // namespace gemel::document
