#include "document_layer/query/projection.h"

#include <algorithm>
#include <charconv>
#include <utility>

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

bool OnlyPicks(const Node& node) {
  return node.action == Action::kKeep || node.action == Action::kDrop ||
         (node.action == Action::kDescend && std::ranges::all_of(node.children, OnlyPicks));
}

/// An inclusion of plain paths. Projector would build each level apart and copy it into the one
/// above, which is most of the work when paths are deep. This writes each byte once.
class Picker {
 public:
  explicit Picker(std::string& buffer) : buffer_(buffer) {}

  void Fields(const Node& node, bson::Document document) {
    const std::size_t start = Begin();
    std::size_t unseen = node.children.size();
    for (const bson::Field& field : document) {
      const Node* child = node.Find(field.name);
      if (child == nullptr) continue;
      if (child->action == Action::kKeep) {
        Put(field.bytes);
      } else if (child->action == Action::kDescend && Nests(field.value)) {
        Put({field.bytes.data(), field.value.content().data()});
        Descend(*child, field.value);
      }
      if (--unseen == 0) break;
    }
    End(start);
  }

 private:
  static bool Nests(Value value) { return value.is_document() || value.is_array(); }

  void Descend(const Node& node, Value value) {
    if (value.is_document()) return Fields(node, value.document());
    constexpr std::size_t kMostDigits = 10;
    const std::size_t start = Begin();
    std::uint32_t kept = 0;
    for (const Value element : value.elements()) {
      if (!Nests(element)) continue;
      char* const head = Room(1 + kMostDigits + 1);
      *head = static_cast<char>(element.type());
      char* const name_end = std::to_chars(head + 1, head + 1 + kMostDigits, kept++).ptr;
      *name_end = '\0';
      used_ += name_end + 1 - head;
      Descend(node, element);
    }
    End(start);
  }

  char* Room(std::size_t size) {
    constexpr std::size_t kSpareBytes = 512;
    if (used_ + size > buffer_.size()) buffer_.resize(used_ + size + kSpareBytes);
    return &buffer_[used_];
  }

  void Put(std::string_view bytes) { used_ += bytes.copy(Room(bytes.size()), bytes.size()); }

  std::size_t Begin() { return std::exchange(used_, used_ + bson::kSizePrefix); }

  void End(std::size_t start) {
    *Room(1) = '\0';
    StoreLittle(&buffer_[start], static_cast<std::uint32_t>(++used_ - start));
  }

  std::string& buffer_;
  std::size_t used_ = 0;
};

// Each step down a path waits for the bytes that say where the next one is. Asked for together,
// they arrive in the time of a few.
void Prefetch(bson::Document document) {
  constexpr std::size_t kCacheLine = 64;
  constexpr std::size_t kMostBytes = 6144;
  const std::string_view bytes = document.bytes().substr(0, kMostBytes);
  for (std::size_t at = 0; at < bytes.size(); at += kCacheLine) __builtin_prefetch(&bytes[at]);
}

}  // namespace

Projection::Projection(bson::Document specification, const Condition* filter, bool adds_fields,
                       Context& context)
    : specification_(specification),
      filter_(filter),
      context_(context),
      root_(std::make_unique<Node>()) {
  mode_ = ParseProjection(specification, filter, adds_fields, context, *root_);
  const auto descends = [](const Node& child) { return child.action == Action::kDescend; };
  root_->picks_deeply = mode_ == Mode::kInclude && OnlyPicks(*root_) &&
                        std::ranges::any_of(root_->children, descends);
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
  if (root_->picks_deeply) {
    Prefetch(document);
    std::string& picked = arena_.NewBuffer();
    Picker(picked).Fields(*root_, document);
    return bson::Document(picked);
  }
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
