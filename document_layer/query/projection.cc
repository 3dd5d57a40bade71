#include "document_layer/query/projection.h"

#include <algorithm>

#include "document_layer/aggregate/limits.h"
#include "document_layer/context.h"
#include "document_layer/error.h"
#include "document_layer/query/projection_tree.h"

namespace gemel::document {
namespace {

using bson::Builder;
using bson::Value;
using Node = Projection::Node;
using Action = Node::Action;
using Mode = Projection::Mode;

/// One projection of one document.
class Projector {
 public:
  Projector(Mode mode, const Condition* filter, const Frame& frame)
      : mode_(mode), filter_(filter), frame_(frame) {}

  void Fields(const Node& node, bson::Document document, Builder& out) {
    std::size_t unseen = node.children.size();
    for (const bson::Field& field : document) {
      if (const Node* child = node.Find(field.name)) {
        ExistingField(*child, field, out);
        if (--unseen == 0 && mode_ == Mode::kInclude) break;
      } else if (mode_ != Mode::kInclude) {
        out.Add(field);
      }
    }
    for (const Node& child : node.children) LaterField(child, document, out);
  }

 private:
  void ExistingField(const Node& node, const bson::Field& field, Builder& out) {
    switch (node.action) {
      case Action::kKeep:
        out.Add(field);
        return;
      case Action::kDescend:
        out.Add(field.name, Descend(node, field.value));
        return;
      case Action::kSlice:
        out.Add(field.name, Slice(field.value, node.skip, node.limit));
        return;
      case Action::kMatchedPosition:
        out.Add(field.name, MatchedElement(field.value));
        return;
      case Action::kCompute:
        if (mode_ != Mode::kInclude) out.Add(field.name, Compute(node));
        return;
      case Action::kFirstMatch:
        if (mode_ == Mode::kExclude) out.Add(field.name, FirstMatch(node, field.value));
        return;
      case Action::kDrop:
        return;
    }
  }

  /// Adds what did not take the place of an existing field.
  void LaterField(const Node& node, bson::Document document, Builder& out) {
    if (node.action == Action::kCompute) {
      if (mode_ == Mode::kInclude || document.Get(node.name).missing()) {
        out.Add(node.name, Compute(node));
      }
    } else if (node.action == Action::kFirstMatch && mode_ == Mode::kInclude) {
      out.Add(node.name, FirstMatch(node, document.Get(node.name)));
    } else if (node.computes && document.Get(node.name).missing()) {
      out.Add(node.name, Descend(node, Value()));
    }
  }

  Value Compute(const Node& node) const {
    return Account(frame_, node.expression->Evaluate(frame_));
  }

  Value Descend(const Node& node, Value value) {
    if (value.is_array()) {
      if (node.has_position) value = MatchedElement(value);
      Builder elements(frame_.arena.NewBuffer());
      for (const Value element : value.elements()) {
        if (const Value kept = Descend(node, element); !kept.missing()) elements.Push(kept);
      }
      return elements.FinishArray();
    }
    if (!value.is_document() && !node.computes) return mode_ == Mode::kInclude ? Value() : value;
    Builder fields(frame_.arena.NewBuffer());
    Fields(node, value.is_document() ? value.document() : bson::Document(), fields);
    return fields.Finish();
  }

  Value Slice(Value array, std::int64_t skip, std::int64_t limit) const {
    if (!array.is_array()) return array;
    if (skip < 0) skip = std::max<std::int64_t>(0, skip + array.document().CountFields());
    Builder slice(frame_.arena.NewBuffer());
    for (const Value element : array.elements()) {
      if (skip-- > 0) continue;
      if (limit-- == 0) break;
      slice.Push(element);
    }
    return slice.FinishArray();
  }

  Value FirstMatch(const Node& node, Value array) const {
    MatchedPosition position;
    if (!node.element_test->Matches(frame_.root, &position) || !position) return {};
    return Slice(array, static_cast<std::int64_t>(*position), 1);
  }

  /// Only the first array on the positional path is narrowed.
  Value MatchedElement(Value array) {
    if (!array.is_array() || std::exchange(position_used_, true)) return array;
    MatchedPosition position;
    filter_->Matches(frame_.root, &position);
    if (!position) Fail(Location(51246), "the filter matched no element for '.$' to project");
    const Value element = Slice(array, static_cast<std::int64_t>(*position), 1);
    if (element.document().empty()) Fail(Location(51247), "the array for '.$' is too short");
    return element;
  }

  Mode mode_;
  const Condition* filter_;
  const Frame& frame_;
  bool position_used_ = false;
};

}  // namespace

Projection::Projection(bson::Document specification, const Condition* filter, bool adds_fields,
                       Context& context)
    : specification_(specification),
      filter_(filter),
      context_(context),
      root_(std::make_unique<Node>()) {
  mode_ = ParseProjection(specification, filter, adds_fields, context, *root_);
}

Projection::Projection(Projection&&) noexcept = default;
Projection::~Projection() = default;

Projection Projection::ForFind(bson::Document specification, const Condition& filter,
                               Context& context) {
  return {specification, &filter, false, context};
}

Projection Projection::ForProject(bson::Document specification, Context& context) {
  return {specification, nullptr, false, context};
}

Projection Projection::ForAddFields(bson::Document specification, Context& context) {
  return {specification, nullptr, true, context};
}

bson::Document Projection::Apply(bson::Document document) {
  arena_.Reset();
  const Frame frame{document, arena_, context_};
  Builder result(arena_.NewBuffer());
  Projector(mode_, filter_, frame).Fields(*root_, document, result);
  return result.Finish();
}

NeededFields Projection::needed_fields() const {
  return root_->computes || root_->has_position ? std::nullopt : included_fields();
}

NeededFields Projection::included_fields() const {
  if (mode_ != Mode::kInclude) return std::nullopt;
  std::vector<std::string_view> names;
  for (const Node& child : root_->children) {
    if (child.action != Action::kDrop && child.action != Action::kCompute)
      names.push_back(child.name);
  }
  return names;
}

bool Projection::Preserves(std::string_view field) const {
  const Node* node = root_->Find(field);
  return node == nullptr ? mode_ != Mode::kInclude : node->action == Action::kKeep;
}

FieldKeeper::FieldKeeper(NeededFields needed) : needed_(std::move(needed)) {
  constexpr std::size_t kMaxFieldsWorthPicking = 32;
  if (needed_ && needed_->size() > kMaxFieldsWorthPicking) needed_.reset();
}

bson::Document FieldKeeper::operator()(bson::Document document) {
  if (!needed_) return document;
  kept_.clear();
  Builder kept(kept_);
  std::size_t left = needed_->size();
  for (auto field = document.begin(); left > 0 && field != document.end(); ++field) {
    if (std::ranges::find(*needed_, (*field).name) == needed_->end()) continue;
    kept.Add(*field);
    --left;
  }
  return kept.Finish();
}

}  // namespace gemel::document
