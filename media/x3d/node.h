// An X3D node, once USE, Inline and prototypes have been resolved.
//
// A node is an XML element, read in place, plus what a prototype has bound to its fields. Fields
// are parsed when they are asked for, so the caller, who knows the node's type, supplies each
// default. Nodes are shared: a scene is a graph, which may stand for a far larger tree.
#pragma once

#include <compare>
#include <cstdint>
#include <glm/vec3.hpp>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "media/xml.h"

namespace gemel::media::x3d {

using Vector = glm::dvec3;

/// One file of a scene.
struct Source {
  Source(std::string path, std::string_view bytes);

  [[noreturn]] void Refuse(pugi::xml_node element, std::string_view cause) const;

  /// Of X3D. A few defaults depend on it.
  double version() const { return xml.root().attribute("version").as_double(); }

  /// Where its relative addresses start from.
  std::string path;
  /// How messages name it. Empty for the scene's own file.
  std::string label;
  XmlFile xml;
  // From its UNIT statements.
  double metres_per_unit = 1;
  double radians_per_unit = 1;
};

/// The text of a field, and the file whose units it is in.
struct Value {
  /// Null if the field was not given.
  const char* text = nullptr;
  const Source* source = nullptr;

  auto operator<=>(const Value&) const = default;
};

struct Binding {
  std::string_view field;
  Value value;

  auto operator<=>(const Binding&) const = default;
};

struct Node;

struct Child {
  /// Empty if the node is in the field that is usual for its type.
  std::string_view field;
  const Node* node = nullptr;

  auto operator<=>(const Child&) const = default;
};

struct Rotation {
  Vector axis{0, 0, 1};
  double angle = 0;
};

/// The numbers in `text`, between blanks or commas. Stops at anything else, which it leaves there.
std::vector<double> TakeNumbers(std::string_view& text);

/// Lengths come in metres and angles in radians. A field that cannot be read is refused.
struct Node {
  pugi::xml_node element;
  const Source* source = nullptr;
  std::vector<Binding> bindings;
  std::vector<Child> children;
  /// The longest chain of nodes below this one.
  int height = 0;
  /// A USE, here or below, that names an ancestor or nothing.
  const Node* broken_use = nullptr;

  std::string_view type() const { return element.name(); }
  std::string_view def_name() const { return element.attribute("DEF").value(); }
  [[noreturn]] void Refuse(std::string_view cause) const;

  /// The first child of one of these types.
  const Node* Find(std::initializer_list<std::string_view> types) const;

  Value ValueOf(const char* field) const;
  std::string_view Text(const char* field) const;
  std::vector<std::string> Strings(const char* field) const;
  bool Flag(const char* field, bool usual) const;

  /// Any count that is a multiple of `group`.
  std::vector<double> Numbers(const char* field, std::size_t group = 1) const;
  std::vector<double> Lengths(const char* field, std::size_t group = 1) const;
  std::vector<std::int32_t> Integers(const char* field) const;
  std::vector<Vector> Points(const char* field) const;
  std::vector<Rotation> Rotations(const char* field) const;

  double Number(const char* field, double usual) const;
  double Length(const char* field, double usual) const;
  double Angle(const char* field, double usual) const;
  std::int32_t Integer(const char* field, std::int32_t usual) const;
  Vector Triple(const char* field, const Vector& usual) const;
  Vector Point(const char* field, const Vector& usual = Vector(0)) const;
  Rotation Turn(const char* field) const;
};

}  // namespace gemel::media::x3d
