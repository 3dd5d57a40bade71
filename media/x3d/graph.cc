#include "media/x3d/graph.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <tuple>

namespace gemel::media::x3d {
namespace {

using namespace std::string_view_literals;

constexpr int kMostDepth = 1000;
constexpr int kMostExternalHops = 32;
// A step is an element of a prototype's body, or this many bytes of its fields.
constexpr std::size_t kMostSteps = 5'000'000;
constexpr std::size_t kBytesPerStep = 64;
constexpr std::size_t kStepsPerNestedInstance = 30;

constexpr std::array kDeclarations{"ProtoDeclare"sv, "ExternProtoDeclare"sv};
constexpr std::array kOtherStatements{"IS"sv, "IMPORT"sv, "EXPORT"sv, "head"sv};
/// A humanoid lists its parts a second time in these fields, without drawing them again.
constexpr std::array kListingFields{"joints"sv, "segments"sv, "sites"sv, "viewpoints"sv};

std::string_view Attribute(pugi::xml_node element, const char* name) {
  return element.attribute(name).value();
}

bool IsIn(const auto& names, std::string_view name) { return std::ranges::count(names, name) > 0; }

/// Visits the declarations of one scope, in order. It does not enter them.
void VisitDeclarations(pugi::xml_node parent, const std::function<void(pugi::xml_node)>& visit) {
  for (const pugi::xml_node child : parent) {
    if (IsIn(kDeclarations, child.name())) {
      visit(child);
    } else {
      VisitDeclarations(child, visit);
    }
  }
}

}  // namespace

bool Graph::ByContent::operator()(const Node& left, const Node& right) const {
  if (left.element != right.element) return left.element < right.element;
  return std::tie(left.bindings, left.children) < std::tie(right.bindings, right.children);
}

Graph::Graph(const Source& scene, Notify notify) : files_(scene, std::move(notify)) {
  root_ = ReadScene(scene);
  if (const Node* use = root_->broken_use) {
    const std::string_view name = use->Text("USE");
    const bool is_cycle = use->source->xml.root().find_node(
        [&](pugi::xml_node element) { return Attribute(element, "DEF") == name; });
    use->Refuse(fmt::format(
        "has USE='{}', which {}", name,
        is_cycle ? "is cyclic, or does not follow that DEF in the same scope" : "no DEF names"));
  }
}

const Node* Graph::ReadScene(const Source& source) {
  scenes_[&source] = nullptr;
  Scope scope{.source = &source};
  const pugi::xml_node root = source.xml.root();
  // Some tools write a bare node as a whole file.
  const pugi::xml_node top = root.name() == "X3D"sv ? root.child("Scene") : root;
  if (!top) source.Refuse(root, "has no <Scene>");
  const Node* scene = ReadNode(top, scope);
  ListRoutes(scope);
  return scenes_[&source] = scene;
}

const Node* Graph::ReadNode(pugi::xml_node element, Scope& scope) {
  if (!Attribute(element, "USE").empty()) return ReadUse(element, scope);
  if (++depth_ > kMostDepth) {
    scope.source->Refuse(element, fmt::format("lies over {} nodes deep", kMostDepth));
  }

  const bool is_instance = element.name() == "ProtoInstance"sv;
  const std::string_view name = Attribute(element, "DEF");
  if (!name.empty()) {
    scope.names[name] = {.type = is_instance ? Attribute(element, "name") : element.name()};
  }
  const Node* node = is_instance ? ReadInstance(element, scope) : ReadBuiltIn(element, scope);
  // If a name is given twice, the later DEF holds, even where it lies inside the earlier one.
  if (!name.empty() && scope.names[name].node == nullptr) scope.names[name].node = node;
  --depth_;
  return node;
}

const Node* Graph::ReadUse(pugi::xml_node element, Scope& scope) {
  const auto named = scope.names.find(Attribute(element, "USE"));
  if (named != scope.names.end() && named->second.node != nullptr) return named->second.node;
  // It is not refused yet, since a script may refer to its own ancestor.
  Node& broken = file_nodes_.emplace_back(Node{element, scope.source});
  broken.broken_use = &broken;
  return &broken;
}

const Node* Graph::ReadBuiltIn(pugi::xml_node element, Scope& scope) {
  Node node{element, scope.source};
  node.children = ReadChildren(element, scope);
  for (const auto& [field, argument] : ConnectionsOf(element, scope)) {
    if (argument.value.text != nullptr) node.bindings.push_back({field, argument.value});
    for (const Node* child : argument.nodes) node.children.push_back({field, child});
  }
  if (node.type() == "Inline" && node.Flag("load", true)) {
    if (const Node* scene = ReadInline(node)) node.children.push_back({"", scene});
  }
  return Keep(std::move(node), scope);
}

std::vector<Child> Graph::ReadChildren(pugi::xml_node element, Scope& scope) {
  std::vector<Child> children;
  for (const pugi::xml_node child : element) {
    if (scope.arguments != nullptr) Spend(1);
    const std::string_view type = child.name();
    const std::string_view field = Attribute(child, "containerField");
    if (child.type() != pugi::node_element || IsIn(kDeclarations, type) ||
        IsIn(kOtherStatements, type) || (IsIn(kListingFields, field) && child.attribute("USE"))) {
      continue;
    }
    if (type == "ROUTE") {
      scope.routes.push_back(child);
    } else if (type == "field") {
      for (const Node* node : ReadArgument(child, scope).nodes) {
        if (node->broken_use == nullptr) children.push_back({type, node});
      }
    } else if (type != "fieldValue") {
      children.push_back({field, ReadNode(child, scope)});
    }
  }
  return children;
}

Graph::Argument Graph::ReadArgument(pugi::xml_node field, Scope& scope) {
  if (++depth_ > kMostDepth) scope.source->Refuse(field, "is nested too deeply");
  Argument argument{.value = Node{field, scope.source}.ValueOf("value")};
  for (const Child& child : ReadChildren(field, scope)) argument.nodes.push_back(child.node);
  --depth_;
  return argument;
}

Graph::Arguments Graph::ConnectionsOf(pugi::xml_node element, const Scope& scope) {
  Arguments connected;
  if (scope.arguments == nullptr) return connected;
  for (const pugi::xml_node is : element.children("IS")) {
    for (const pugi::xml_node connect : is.children("connect")) {
      const auto given = scope.arguments->find(Attribute(connect, "protoField"));
      Spend(1);
      if (given == scope.arguments->end()) continue;
      Spend(given->second.nodes.size());
      connected[Attribute(connect, "nodeField")] = given->second;
    }
  }
  return connected;
}

void Graph::ListRoutes(const Scope& scope) {
  const auto look_up = [&](std::string_view name) {
    const auto named = scope.names.find(name);
    return named == scope.names.end() ? Named() : named->second;
  };
  for (const pugi::xml_node route : scope.routes) {
    if (!listed_routes_.insert(route).second) continue;
    const std::string_view from = Attribute(route, "fromNode");
    const std::string_view to = Attribute(route, "toNode");
    const Named sender = look_up(from);
    const std::string_view url = sender.node == nullptr ? "" : sender.node->Text("url");
    routes_.push_back({from, sender.type, Attribute(route, "fromField"), to, look_up(to).type,
                       Attribute(route, "toField"),
                       !url.empty() && url.find("script:") == std::string_view::npos});
  }
}

const Node* Graph::Keep(Node node, const Scope& scope) {
  for (const Child& child : node.children) {
    node.height = std::max(node.height, child.node->height + 1);
    if (node.broken_use == nullptr) node.broken_use = child.node->broken_use;
  }
  if (node.height > kMostDepth) node.Refuse(fmt::format("holds over {} levels", kMostDepth));
  if (scope.arguments == nullptr) return &file_nodes_.emplace_back(std::move(node));

  const auto [kept, is_new] = prototype_nodes_.insert(std::move(node));
  if (is_new) {
    // Each new node has its fields parsed anew.
    for (const pugi::xml_attribute field : kept->element.attributes()) {
      Spend(std::strlen(field.value()) / kBytesPerStep);
    }
    for (const Binding& bound : kept->bindings)
      Spend(std::strlen(bound.value.text) / kBytesPerStep);
  }
  return &*kept;
}

const Node* Graph::ReadInstance(pugi::xml_node element, Scope& scope) {
  Arguments arguments = ConnectionsOf(element, scope);
  for (const pugi::xml_node given : element.children("fieldValue")) {
    arguments.emplace(Attribute(given, "name"), ReadArgument(given, scope));
  }
  for (const Child& child : ReadChildren(element, scope)) {
    if (!child.field.empty()) arguments[child.field].nodes.push_back(child.node);
  }

  const Prototype prototype = Resolve(FindDeclaration(element, *scope.source), *scope.source);
  if (expanding_.contains(prototype.declaration)) {
    scope.source->Refuse(element, fmt::format("is cyclic: the prototype '{}' contains itself",
                                              Attribute(element, "name")));
  }
  const Node* node = nullptr;
  if (prototype.declaration) {
    const auto [instance, is_new] = instances_[prototype.declaration].try_emplace(arguments);
    // Only instances within instances can multiply, so they are charged more.
    if (is_new && scope.arguments != nullptr) Spend(kStepsPerNestedInstance);
    if (is_new) instance->second = Expand(prototype, std::move(arguments));
    node = instance->second;
  }
  // An instance of nothing still takes its place among a Switch's choices.
  return node != nullptr ? node : Keep(Node{element, scope.source}, scope);
}

const Node* Graph::Expand(const Prototype& prototype, Arguments arguments) {
  expanding_.insert(prototype.declaration);
  Scope scope{.source = prototype.source, .arguments = &arguments};
  for (const pugi::xml_node field :
       prototype.declaration.child("ProtoInterface").children("field")) {
    Spend(1);
    const std::string_view name = Attribute(field, "name");
    if (!arguments.contains(name)) arguments[name] = ReadArgument(field, scope);
  }
  const std::vector<Child> body = ReadChildren(prototype.declaration.child("ProtoBody"), scope);
  ListRoutes(scope);
  expanding_.erase(prototype.declaration);
  // The first node is what the instance is. The others take part in events, and are not drawn.
  return body.empty() ? nullptr : body.front().node;
}

pugi::xml_node Graph::FindDeclaration(pugi::xml_node instance, const Source& source) {
  const std::string_view name = Attribute(instance, "name");
  for (pugi::xml_node outer = instance.parent(); outer; outer = outer.parent()) {
    if (outer.name() != "ProtoBody"sv && outer.type() != pugi::node_document) continue;
    const auto [scope, is_new] = declarations_by_scope_.try_emplace(outer);
    auto& declared = scope->second;
    if (is_new) {
      VisitDeclarations(
          outer, [&](pugi::xml_node found) { declared.emplace(Attribute(found, "name"), found); });
    }
    if (const auto found = declared.find(name); found != declared.end()) return found->second;
  }
  source.Refuse(instance, fmt::format("is of the prototype '{}', which is not declared", name));
}

Graph::Prototype Graph::Resolve(pugi::xml_node declaration, const Source& source, int hops) {
  if (declaration.name() == "ProtoDeclare"sv) return {declaration, &source};
  if (external_prototypes_.contains(declaration)) return external_prototypes_[declaration];
  if (hops > kMostExternalHops) source.Refuse(declaration, "is cyclic: it leads back to itself");

  Prototype prototype;
  const auto [file, name] = Open(Node{declaration, &source});
  if (file != nullptr) {
    pugi::xml_node found;
    VisitDeclarations(file->xml.root(), [&, &name = name](pugi::xml_node candidate) {
      const bool matches = name.empty() ? candidate.name() == "ProtoDeclare"sv
                                        : Attribute(candidate, "name") == name;
      if (matches && !found) found = candidate;
    });
    if (!found)
      source.Refuse(declaration, fmt::format("names a file with no prototype '{}'", name));
    prototype = Resolve(found, *file, hops + 1);
  }
  return external_prototypes_[declaration] = prototype;
}

const Node* Graph::ReadInline(const Node& node) {
  const Source* file = Open(node).source;
  if (file == nullptr) return nullptr;
  if (!scenes_.contains(file)) return ReadScene(*file);
  if (scenes_[file] == nullptr) {
    node.Refuse(fmt::format("is cyclic: {} contains itself",
                            file->label.empty() ? "the scene" : file->label));
  }
  return scenes_[file];
}

SceneFiles::Found Graph::Open(const Node& node) {
  constexpr std::size_t kStepsPerLookUp = 20;
  Spend(kStepsPerLookUp * node.Strings("url").size());
  return files_.Open(node);
}

void Graph::Spend(std::size_t steps) {
  steps_ += steps;
  if (steps_ > kMostSteps) {
    throw Refusal(fmt::format("its prototypes expand past the limit of {} steps", kMostSteps));
  }
}

}  // namespace gemel::media::x3d
