#include "media/x3d/survey.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <glm/matrix.hpp>
#include <map>
#include <set>
#include <utility>

#include "media/x3d/geometry.h"

namespace gemel::media::x3d {
namespace {

constexpr std::int64_t kMostVisits = 50'000'000;
constexpr std::int64_t kMostEffort = 3'000'000'000;

enum class Grouping { kAll, kTransformed, kChosen, kFirst, kLayered };

struct GroupKind {
  std::string_view type;
  Grouping grouping;
};

constexpr std::array kGroupKinds{
    GroupKind{"Transform", Grouping::kTransformed},
    GroupKind{"CADPart", Grouping::kTransformed},
    GroupKind{"EspduTransform", Grouping::kTransformed},
    GroupKind{"HAnimHumanoid", Grouping::kTransformed},
    GroupKind{"HAnimJoint", Grouping::kTransformed},
    GroupKind{"HAnimSite", Grouping::kTransformed},
    GroupKind{"Switch", Grouping::kChosen},
    // The first level is the finest. There is no viewer to choose another, or to turn a Billboard.
    GroupKind{"LOD", Grouping::kFirst},
    GroupKind{"Billboard", Grouping::kAll},
    GroupKind{"CADLayer", Grouping::kLayered},
    GroupKind{"Anchor", Grouping::kAll},
    GroupKind{"CADAssembly", Grouping::kAll},
    GroupKind{"CADFace", Grouping::kAll},
    GroupKind{"Collision", Grouping::kAll},
    GroupKind{"Group", Grouping::kAll},
    GroupKind{"HAnimSegment", Grouping::kAll},
    GroupKind{"Inline", Grouping::kAll},
    GroupKind{"Layer", Grouping::kAll},
    GroupKind{"LayerSet", Grouping::kAll},
    GroupKind{"PickableGroup", Grouping::kAll},
    GroupKind{"Scene", Grouping::kAll},
    GroupKind{"StaticGroup", Grouping::kAll},
    GroupKind{"Viewport", Grouping::kAll},
    GroupKind{"ViewpointGroup", Grouping::kAll},
};

/// Other fields, such as a Collision's proxy, hold nodes that are not drawn. VRML calls a Switch's
/// and a LOD's children `choice` and `level`.
constexpr std::array<std::string_view, 9> kDrawnFields{
    "", "children", "choice", "level", "shape", "skeleton", "skin", "viewpoints", "layers"};

bool IsMetadata(const Node& node) { return node.type().starts_with("Metadata"); }

/// In X3D 3, a CADLayer has a flag for each child. In X3D 4 it has one for all, as other groups do.
void DropHiddenLayers(const Node& layer, std::vector<const Node*>& children) {
  std::vector<bool> flags;
  for (const char letter : layer.Text("visible")) {
    if (letter == 'f' || letter == 'F' || letter == 't' || letter == 'T') {
      flags.push_back(letter == 't' || letter == 'T');
    }
  }
  const bool is_third_version = layer.source->version() < 4;
  flags.resize(children.size(), flags.size() != 1 || is_third_version || flags.front());
  for (std::size_t i = 0; i < children.size(); ++i) {
    if (!flags[i]) children[i] = nullptr;
  }
  std::erase(children, nullptr);
}

std::vector<const Node*> DrawnChildren(const Node& group, Grouping grouping) {
  std::vector<const Node*> children;
  for (const auto& [field, node] : group.children) {
    if (std::ranges::count(kDrawnFields, field) > 0 && !IsMetadata(*node)) children.push_back(node);
  }
  if (grouping == Grouping::kLayered) {
    DropHiddenLayers(group, children);
  } else if (!group.Flag("visible", true)) {
    return {};
  } else if (grouping == Grouping::kChosen || grouping == Grouping::kFirst) {
    const std::int32_t choice = grouping == Grouping::kFirst ? 0 : group.Integer("whichChoice", -1);
    if (choice < 0 || choice >= std::ssize(children)) return {};
    return {children[choice]};
  }
  return children;
}

const Node* GeometryOf(const Node& shape) {
  for (const auto& [field, node] : shape.children) {
    if (IsKnownGeometry(node->type())) return node;
  }
  for (const auto& [field, node] : shape.children) {
    if (node->type() != "Appearance" && node->type() != "ProtoInstance" && !IsMetadata(*node)) {
      return node;
    }
  }
  return nullptr;
}

class Surveyor {
 public:
  explicit Surveyor(const Notify& notify) : notify_(notify) {}

  Survey Run(const Node& scene) && {
    Visit(BranchOf(scene), {});
    return std::move(survey_);
  }

 private:
  struct Branch {
    const Node* node = nullptr;
    std::optional<Placement> placement;
    std::vector<Branch*> children;
    /// Its size as a tree, counting only the branches that lead to shapes.
    std::int64_t visits = 0;
    bool is_visited = false;

    // For a Shape.
    const Hull* hull = nullptr;
    std::size_t shape_index = 0;
  };

  struct Geometry {
    Hull hull;
    Palette own_colours;
  };

  Branch& BranchOf(const Node& node) {
    const auto [entry, is_new] = branches_.try_emplace(&node, Branch{&node});
    Branch& branch = entry->second;
    if (!is_new) return branch;

    const auto kind = std::ranges::find(kGroupKinds, node.type(), &GroupKind::type);
    if (kind != kGroupKinds.end()) {
      FillGroup(branch, kind->grouping);
    } else if (node.type() == "Shape") {
      FillShape(branch);
    } else if (node.type() == "ParticleSystem" || HoldsShapes(node)) {
      notify_(fmt::format("left out <{}>, which is not supported", node.type()));
    } else if (IsKnownGeometry(node.type())) {
      notify_(fmt::format("left out <{}>, which is not in a <Shape>", node.type()));
    } else if (std::islower(static_cast<unsigned char>(node.type().front())) != 0) {
      notify_(fmt::format("left out <{}>: X3D's nodes begin with a capital", node.type()));
    }
    return branch;
  }

  bool HoldsShapes(const Node& node) {
    return std::ranges::any_of(node.children, [&](const Child& child) {
      const bool is_reference = child.field == "field" || IsMetadata(*child.node);
      return !is_reference && searched_.insert(child.node).second &&
             (child.node->type() == "Shape" || HoldsShapes(*child.node));
    });
  }

  void FillGroup(Branch& branch, Grouping grouping) {
    if (grouping == Grouping::kTransformed) branch.placement = Placement::Of(*branch.node);
    for (const Node* child : DrawnChildren(*branch.node, grouping)) {
      branch.children.push_back(&BranchOf(*child));
      branch.visits += branch.children.back()->visits;
    }
    if (branch.visits > 0) ++branch.visits;
    if (branch.visits > kMostVisits) {
      branch.node->Refuse(
          fmt::format("expands past the limit of {} instances of nodes", kMostVisits));
    }
  }

  void FillShape(Branch& branch) {
    const Node& shape = *branch.node;
    const Node* node = GeometryOf(shape);
    if (node == nullptr || !shape.Flag("visible", true)) return;
    if (!geometries_.contains(node)) {
      std::optional<Figure> figure = FigureOf(*node, vertices_);
      if (!figure) notify_(fmt::format("counted <{}>, but cannot measure it", node->type()));
      geometries_.emplace(node, Geometry{Hull(std::move(figure).value_or(Figure())),
                                         OwnColoursOf(*node, vertices_)});
    }
    const Geometry& geometry = geometries_.at(node);
    const Palette colours = geometry.own_colours.empty()
                                ? Palette{{MaterialColourOf(shape, *node), 1}}
                                : geometry.own_colours;
    branch.visits = 1;
    branch.hull = &geometry.hull;
    branch.shape_index = survey_.shapes.size();
    survey_.shapes.push_back({&shape, node, SharesOf(colours)});
  }

  void Visit(Branch& branch, const Placement& outer) {
    const bool is_first_visit = !std::exchange(branch.is_visited, true);
    if (branch.hull != nullptr) return Measure(branch, outer);
    if (is_first_visit) survey_.others.push_back({branch.node, outer});

    const Placement placement = branch.placement ? outer * *branch.placement : outer;
    for (Branch* child : branch.children) {
      if (child->visits > 0 || !child->is_visited) Visit(*child, placement);
    }
    // Only shapes count once for each instance.
    if (is_first_visit) std::erase_if(branch.children, [](Branch* b) { return b->visits == 0; });
  }

  void Measure(const Branch& branch, const Placement& placement) {
    SurveyedShape& shape = survey_.shapes[branch.shape_index];
    const double growth = std::abs(glm::determinant(placement.linear));
    if (!std::isfinite(growth + glm::dot(placement.shift, placement.shift))) {
      branch.node->Refuse("is scaled or moved too far to be measured");
    }
    ++shape.instances;
    shape.volume += branch.hull->volume() * growth;
    survey_.moments.Add(branch.hull->moments(), placement);
    effort_ += branch.hull->Extend(shape.bounds, placement);
    if (effort_ > kMostEffort) {
      branch.node->Refuse(
          fmt::format("takes the scene past the limit of {} points measured", kMostEffort));
    }
  }

  const Notify& notify_;
  Vertices vertices_;
  std::map<const Node*, Branch> branches_;
  std::map<const Node*, Geometry> geometries_;
  std::set<const Node*> searched_;
  std::int64_t effort_ = 0;
  Survey survey_;
};

}  // namespace

Survey SurveyOf(const Node& scene, const Notify& notify) { return Surveyor(notify).Run(scene); }

}  // namespace gemel::media::x3d
