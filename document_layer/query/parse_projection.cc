#include <algorithm>

#include "document_layer/bson/validate.h"
#include "document_layer/context.h"
#include "document_layer/error.h"
#include "document_layer/query/projection_tree.h"

namespace gemel::document {
namespace {

using bson::Value;
using Node = Projection::Node;
using Action = Node::Action;
using Mode = Projection::Mode;
using Names = std::vector<std::string_view>;

class ProjectionParser {
 public:
  ProjectionParser(const Condition* filter, bool adds_fields, Context& context, Node& root)
      : filter_(filter), context_(context), root_(root) {
    if (adds_fields) mode_ = Mode::kAddFields;
  }

  Mode Parse(bson::Document specification) {
    ParseFields(specification, {});
    const Node* id = root_.Find("_id");
    const bool includes =
        has_first_match_ || leans_to_include_ || (id != nullptr && id->action == Action::kKeep);
    const Mode mode = mode_.value_or(includes ? Mode::kInclude : Mode::kExclude);
    if (mode == Mode::kInclude && id == nullptr) Place({"_id"}, Action::kKeep);
    return mode;
  }

 private:
  bool adds_fields() const { return mode_ == Mode::kAddFields; }

  void ParseFields(bson::Document fields, const Names& parent) {
    for (const auto& [written, value, bytes] : fields) {
      const bool positional = written.ends_with(".$");
      if (written.find(".$.") != std::string_view::npos && !adds_fields()) {
        Fail(Location(31394), "'$' may only end a path, unlike in '{}'", written);
      }
      const std::string_view name =
          positional && !adds_fields() ? written.substr(0, written.size() - 2) : written;
      Names names = parent;
      std::ranges::copy(SplitFieldPath(name), std::back_inserter(names));
      if (names.size() > bson::kMaxDepth) Fail(Code::kOverflow, "a projection nests too deeply");
      if (positional) {
        ParsePositional(names, value);
      } else {
        ParseField(names, value);
      }
    }
  }

  void ParseField(const Names& names, Value value) {
    if ((value.is_bool() || value.is_number()) && !adds_fields()) {
      // _id goes with either kind of projection.
      if (names != Names{"_id"}) Settle(value.IsTrue() ? Mode::kInclude : Mode::kExclude, names);
      Place(names, value.IsTrue() ? Action::kKeep : Action::kDrop);
      return;
    }
    if (value.is_document()) {
      const bson::Field first = value.document().First();
      if (first.value.missing() && !adds_fields()) {
        Fail(Location(51270), "the projection of '{}' is an empty document", names.back());
      }
      if (!first.value.missing() &&
          (!first.name.starts_with('$') || IsReferenceField(first.name))) {
        CheckNestedNames(value.document());
        return ParseFields(value.document(), names);
      }
      if (first.name == "$meta" && !adds_fields()) return ParseMetadata(names, value);
      if (filter_ != nullptr && first.name == "$elemMatch") return ParseFirstMatch(names, value);
      if (filter_ != nullptr && first.name == "$slice" && ParseSlice(names, first.value)) return;
      CheckOperator(value.document());
    }
    ParseComputed(names, value);
  }

  void CheckNestedNames(bson::Document nested) const {
    for (const bson::Field& field : adds_fields() ? nested : bson::Document()) {
      if (!Path(field.name).has_tail()) continue;
      Fail(Location(40183), "the nested field '{}' must not hold a dot", field.name);
    }
  }

  /// A projection has codes of its own for these mistakes in an expression.
  void CheckOperator(bson::Document written) const {
    const std::string_view name = written.First().name;
    if (!adds_fields() && !IsExpressionOperator(name)) {
      Fail(Location(31325), "there is no expression operator {}", name);
    }
    if (written.CountFields() > 1) {
      Fail(Location(adds_fields() ? 40181 : 16410), "the operator {} must be alone", name);
    }
  }

  void ParseComputed(const Names& names, Value value) {
    std::unique_ptr<Expression> expression = ParseExpression(value, context_);
    if (mode_ == Mode::kExclude) {
      Fail(Location(value.is_document() ? 31252 : 31310),
           "a projection that excludes fields cannot compute '{}'", names.back());
    }
    if (!adds_fields()) mode_ = Mode::kInclude;
    Place(names, Action::kCompute).expression = std::move(expression);
  }

  /// Unlike any other expression, this goes with either kind of projection.
  void ParseMetadata(const Names& names, Value value) {
    if (value.document().CountFields() > 1) Fail(Location(15983), "$meta must be alone");
    Place(names, Action::kCompute).expression = ParseMeta(value.document().First().value, context_);
    leans_to_include_ |= filter_ == nullptr;
  }

  /// Returns false for the expression of the same name, whose first operand is an array.
  bool ParseSlice(const Names& names, Value operand) {
    const auto clamp = [](Value number) {
      return std::clamp<std::int64_t>(number.ToInt64(), INT32_MIN, INT32_MAX);
    };
    if (operand.is_number()) {
      Node& node = Place(names, Action::kSlice);
      node.skip = std::min<std::int64_t>(clamp(operand), 0);
      node.limit = std::abs(clamp(operand));
      return true;
    }
    if (!operand.is_array() || operand.document().CountFields() != 2) return false;
    const Value skip = operand.document().Get("0");
    const Value limit = operand.document().Get("1");
    if (!skip.is_number() || !limit.is_number() || clamp(limit) <= 0) return false;
    Node& node = Place(names, Action::kSlice);
    node.skip = clamp(skip);
    node.limit = clamp(limit);
    return true;
  }

  void ParseFirstMatch(const Names& names, Value operators) {
    if (!operators.document().First().value.is_document()) {
      Fail(Location(31274), "$elemMatch takes a document");
    }
    if (names.size() > 1) Fail(Location(31275), "$elemMatch projects only top-level fields");
    if (root_.has_position) {
      Fail(Location(31255), "a projection cannot have both $elemMatch and a positional path");
    }
    has_first_match_ = true;
    Place(names, Action::kFirstMatch).element_test = std::make_unique<Condition>(
        ParsePathFilter(Path(names.front()), operators, context_.collator()));
  }

  void ParsePositional(const Names& names, Value value) {
    if (value.is_document()) Fail(Location(31271), "a positional path cannot take a document");
    if (!value.is_bool() && !value.is_number()) {
      Fail(Location(31308), "a positional path cannot take a literal");
    }
    if (!value.IsTrue()) Fail(Location(31395), "a positional path cannot be excluded");
    if (filter_ == nullptr) Fail(Location(31324), "only find can project a positional path");
    if (root_.has_position) Fail(Location(31276), "a projection can have one positional path");
    if (has_first_match_) {
      Fail(Location(31256), "a projection cannot have both $elemMatch and a positional path");
    }
    Settle(Mode::kInclude, names);
    Place(names, Action::kMatchedPosition);
  }

  void Settle(Mode mode, const Names& names) {
    if (mode_.value_or(mode) != mode) {
      Fail(Location(mode == Mode::kInclude ? 31253 : 31254),
           "a projection cannot both include and exclude fields, as at '{}'", names.back());
    }
    mode_ = mode;
  }

  Node& Place(const Names& names, Action action) {
    Node* node = &root_;
    for (const std::string_view& name : names) {
      const bool is_last = &name == &names.back();
      node->computes |= action == Action::kCompute;
      node->has_position |= action == Action::kMatchedPosition;
      const auto [entry, is_new] = node->by_name.try_emplace(name, node->children.size());
      if (is_new) node->children.push_back({.name = name});
      node = &node->children[entry->second];
      if (!is_new && (is_last || node->action != Action::kDescend)) {
        Fail(Location(adds_fields() ? 40176
                      : is_last     ? 31250
                                    : 31249),
             "two paths collide at '{}'", name);
      }
    }
    node->action = action;
    return *node;
  }

  const Condition* filter_;
  Context& context_;
  Node& root_;
  std::optional<Mode> mode_;
  bool has_first_match_ = false;
  bool leans_to_include_ = false;
};

}  // namespace

Mode ParseProjection(bson::Document specification, const Condition* filter, bool adds_fields,
                     Context& context, Node& root) {
  return ProjectionParser(filter, adds_fields, context, root).Parse(specification);
}

}  // namespace gemel::document
