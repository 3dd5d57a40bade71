// What a projection compiles to. Only projection.cc and parse_projection.cc use it.
#pragma once

#include <cstdint>
#include <map>
#include <memory>

#include "document_layer/aggregate/expression.h"
#include "document_layer/query/projection.h"
#include "document_layer/table.h"

namespace gemel::document {

struct Projection::Node {
  enum class Action { kDescend, kKeep, kDrop, kCompute, kSlice, kFirstMatch, kMatchedPosition };

  std::string_view name;
  Action action = Action::kDescend;

  std::vector<Node> children;                       // kDescend, in the order written.
  std::map<std::string_view, std::size_t> by_name;  // Positions in `children`.
  bool computes = false;                            // Some node below is kCompute.
  bool has_position = false;                        // Some node below is kMatchedPosition.
  bool picks_deeply = false;  // Of the root: it only includes paths, and some have dots.

  std::unique_ptr<Expression> expression;  // kCompute.
  std::int64_t skip = 0;                   // kSlice; from the end if negative.
  std::int64_t limit = 0;
  std::unique_ptr<Condition> element_test;  // kFirstMatch.

  const Node* Find(std::string_view child) const {
    constexpr std::size_t kFewChildren = 8;
    if (children.size() > kFewChildren) return FindAmongMany(child);
    for (const Node& candidate : children) {
      if (candidate.name == child) return &candidate;
    }
    return nullptr;
  }

  // Out of line, since the map takes the name's address. That would put it on the stack for every
  // field of every document, and the processor stalls on reading it back.
  [[gnu::noinline]] const Node* FindAmongMany(std::string_view child) const {
    const auto found = by_name.find(child);
    return found == by_name.end() ? nullptr : &children[found->second];
  }
};

/// Fills `root` and returns what the specification turns out to be. `filter` is null outside find.
Projection::Mode ParseProjection(bson::Document specification, const Condition* filter,
                                 bool adds_fields, Context& context, Projection::Node& root);

}  // namespace gemel::document
