// Reshapes a document: find's projection, $project, $addFields and $unset.
//
// The specification becomes a tree of names. One pass over a document then keeps, drops or descends
// into each field, in the document's own order, and computed fields follow in the specification's.
// A path fans out over arrays, so {"a.b": 1} keeps `b` in each element of `a`.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "document_layer/bson/builder.h"
#include "document_layer/query/filter.h"

namespace gemel::document {

struct Context;

/// The top-level fields that something reads. Nothing means that it may read any.
using NeededFields = std::optional<std::vector<std::string_view>>;

/// Drops the top-level fields that are not needed, so that there is less to copy.
class FieldKeeper {
 public:
  explicit FieldKeeper(NeededFields needed);

  /// The result lasts until the next call, and may have more fields than it needs.
  bson::Document operator()(bson::Document document);

 private:
  NeededFields needed_;
  std::string kept_;
};

class Projection {
 public:
  /// Allows $slice, $elemMatch and "a.$". The last looks at what matched `filter`, which must
  /// outlive the projection.
  static Projection ForFind(bson::Document specification, const Condition& filter,
                            Context& context);
  static Projection ForProject(bson::Document specification, Context& context);
  /// Keeps every field, and takes every value as an expression, even 1 and true.
  static Projection ForAddFields(bson::Document specification, Context& context);

  Projection(Projection&&) noexcept;
  ~Projection();

  /// The result lasts until the next call.
  bson::Document Apply(bson::Document document);

  NeededFields needed_fields() const;
  /// The same, leaving out whatever its expressions read.
  NeededFields included_fields() const;
  /// Whether a top-level field comes out just as it went in.
  bool Preserves(std::string_view field) const;
  bson::Document specification() const { return specification_; }

  struct Node;
  enum class Mode { kInclude, kExclude, kAddFields };

 private:
  Projection(bson::Document specification, const Condition* filter, bool adds_fields,
             Context& context);

  bson::Document specification_;
  const Condition* filter_;
  Context& context_;
  Mode mode_;
  std::unique_ptr<Node> root_;
  bson::Arena arena_;
};

}  // namespace gemel::document
