// Resolves the four ways in which X3D reuses things: DEF and USE, prototypes, ExternProto and
// Inline.
//
// Nothing is copied. A USE is the node that it names, a file is read once, and instances of a
// prototype share whatever their fields leave alike. So a scene that doubles at each of 60 levels
// is a graph of a few hundred nodes, whose size as a tree can be counted before it is walked.
//
// The scene is read as it stands before any event: routes are listed, and scripts are not run.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "media/x3d/node.h"
#include "media/x3d/scene_files.h"

namespace gemel::media::x3d {

struct Route {
  std::string_view from_node;
  std::string_view from_type;
  std::string_view from_field;
  std::string_view to_node;
  std::string_view to_type;
  std::string_view to_field;
  /// A script that does has its code in another file.
  bool from_has_url = false;
};

class Graph {
 public:
  /// Opens only files below the folder of `scene.path`. The scene must outlive the graph.
  Graph(const Source& scene, Notify notify);

  const Node& root() const { return *root_; }
  /// Each once, however often its prototype is used.
  const std::vector<Route>& routes() const { return routes_; }

 private:
  /// What an instance gives to one field of its prototype.
  struct Argument {
    Value value;
    std::vector<const Node*> nodes;

    auto operator<=>(const Argument&) const = default;
  };
  using Arguments = std::map<std::string_view, Argument>;

  struct Named {
    std::string_view type;
    /// Null until its element has been read to the end.
    const Node* node = nullptr;
  };

  /// A file, or one instance of a prototype. Each has DEF names of its own.
  struct Scope {
    const Source* source = nullptr;
    const Arguments* arguments = nullptr;
    std::map<std::string_view, Named> names;
    std::vector<pugi::xml_node> routes;
  };

  struct Prototype {
    /// Null if it is external and its file cannot be had.
    pugi::xml_node declaration;
    const Source* source = nullptr;
  };

  struct ByContent {
    bool operator()(const Node& left, const Node& right) const;
  };

  const Node* ReadScene(const Source& source);
  const Node* ReadNode(pugi::xml_node element, Scope& scope);
  const Node* ReadUse(pugi::xml_node element, Scope& scope);
  const Node* ReadBuiltIn(pugi::xml_node element, Scope& scope);
  std::vector<Child> ReadChildren(pugi::xml_node element, Scope& scope);
  Argument ReadArgument(pugi::xml_node field, Scope& scope);
  Arguments ConnectionsOf(pugi::xml_node element, const Scope& scope);
  void ListRoutes(const Scope& scope);
  const Node* Keep(Node node, const Scope& scope);

  const Node* ReadInstance(pugi::xml_node element, Scope& scope);
  const Node* Expand(const Prototype& prototype, Arguments arguments);
  pugi::xml_node FindDeclaration(pugi::xml_node instance, const Source& source);
  Prototype Resolve(pugi::xml_node declaration, const Source& source, int hops = 0);

  const Node* ReadInline(const Node& node);
  SceneFiles::Found Open(const Node& node);
  void Spend(std::size_t steps);

  SceneFiles files_;
  std::deque<Node> file_nodes_;
  std::set<Node, ByContent> prototype_nodes_;
  /// Null while it is being read.
  std::map<const Source*, const Node*> scenes_;
  std::map<pugi::xml_node, std::map<std::string_view, pugi::xml_node>> declarations_by_scope_;
  std::map<pugi::xml_node, Prototype> external_prototypes_;
  std::map<pugi::xml_node, std::map<Arguments, const Node*>> instances_;
  std::set<pugi::xml_node> expanding_;
  std::set<pugi::xml_node> listed_routes_;
  std::vector<Route> routes_;

  int depth_ = 0;
  std::size_t steps_ = 0;
  const Node* root_ = nullptr;
};

}  // namespace gemel::media::x3d
