#include "media/mpeg7/shredding.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <utility>
#include <vector>

namespace gemel::media {
namespace {

namespace bson = document::bson;
using pugi::xml_node;

constexpr std::string_view kText = "#text";
constexpr std::string_view kComment = "#comment";

std::string NameOf(xml_node child) {
  switch (child.type()) {
    case pugi::node_element:
      return child.name();
    case pugi::node_comment:
      return std::string(kComment);
    case pugi::node_pi:
      return fmt::format("?{}", child.name());
    default:
      return std::string(kText);
  }
}

xml_node AppendNamed(xml_node parent, std::string_view name) {
  if (name == kText) return parent.append_child(pugi::node_pcdata);
  if (name == kComment) return parent.append_child(pugi::node_comment);
  const bool is_instruction = name.starts_with('?');
  xml_node child = parent.append_child(is_instruction ? pugi::node_pi : pugi::node_element);
  child.set_name(std::string(name.substr(is_instruction ? 1 : 0)).c_str());
  return child;
}

void AppendAttribute(xml_node element, std::string_view marked_name, std::string_view value) {
  element.append_attribute(std::string(marked_name.substr(1)).c_str())
      .set_value(value.data(), value.size());
}

/// Nothing for an element that holds more than text.
std::optional<std::string_view> PlainValue(xml_node node) {
  if (node.type() != pugi::node_element) return node.value();
  const xml_node child = node.first_child();
  if (child.next_sibling() || (child && NameOf(child) != kText)) return std::nullopt;
  return child.value();
}

void SetPlainValue(xml_node node, std::string_view value) {
  if (value.empty()) return;
  if (node.type() == pugi::node_element) node = node.append_child(pugi::node_pcdata);
  node.set_value(value.data(), value.size());
}

void AddChild(xml_node child, std::string_view name, bson::Builder& fields) {
  // The root is always a document, so that an update can add to it.
  const bool has_fields = child.first_attribute() ||
                          (child.parent() == child.root() && child.type() == pugi::node_element);
  if (const auto value = PlainValue(child); value && !has_fields) {
    fields.Add(name, *value);
  } else {
    bson::Builder inner = fields.OpenDocument(name);
    AddAsFields(child, inner);
  }
}

void AddChildFrom(bson::Value value, std::string_view name, xml_node parent) {
  const xml_node child = AppendNamed(parent, name);
  if (value.is_document()) {
    AddFromFields(value.document(), child);
  } else if (value.is_string()) {
    SetPlainValue(child, value.string());
  } else {
    throw Refusal(fmt::format("its stored '{}' is a {}, and not XML", name, value.type_name()));
  }
}

void VisitRowsBelow(xml_node node, std::string& path, const RowVisitor& visit) {
  const std::size_t own_size = path.size();
  for (const pugi::xml_attribute attribute : node.attributes()) {
    visit(path.append("/@").append(attribute.name()), attribute.value());
    path.resize(own_size);
  }
  if (const auto value = PlainValue(node); value && node.parent()) {
    if (!value->empty() || !node.first_attribute()) visit(path, *value);
    return;
  }
  std::map<std::string, int> positions;
  for (const xml_node child : node) {
    const std::string name = NameOf(child);
    path.append("/").append(name);
    if (const int position = ++positions[name]; position > 1) path += fmt::format("[{}]", position);
    VisitRowsBelow(child, path, visit);
    path.resize(own_size);
  }
}

}  // namespace

void AddAsFields(xml_node node, bson::Builder& fields) {
  for (const pugi::xml_attribute attribute : node.attributes()) {
    fields.Add(fmt::format("@{}", attribute.name()), attribute.value());
  }
  std::vector<std::string> order;
  std::map<std::string, std::vector<xml_node>> namesakes;
  bool is_interleaved = false;
  for (const xml_node child : node) {
    std::string name = NameOf(child);
    is_interleaved |= namesakes.contains(name) && name != order.back();
    namesakes[name].push_back(child);
    order.push_back(std::move(name));
  }

  for (const std::string& name : order) {
    const std::vector<xml_node> children = std::exchange(namesakes[name], {});
    if (children.size() == 1) AddChild(children.front(), name, fields);
    if (children.size() <= 1) continue;
    bson::Builder array = fields.OpenArray(name);
    for (std::size_t i = 0; i < children.size(); ++i)
      AddChild(children[i], std::to_string(i), array);
  }
  if (is_interleaved) {
    bson::Builder array = fields.OpenArray(kOrderField);
    for (const std::string& name : order) array.Push(name);
  }
}

void AddFromFields(bson::Document fields, xml_node node) {
  std::map<std::string_view, std::deque<bson::Value>> waiting;
  std::vector<std::string_view> order;
  if (const bson::Value stated = fields.Get(kOrderField); stated.is_array()) {
    for (const bson::Value name : stated.elements()) order.push_back(name.content());
  }
  // Children that "#order" does not know of were added later, and come last.
  for (const bson::Field& field : fields) {
    const auto await = [&](bson::Value child) {
      waiting[field.name].push_back(child);
      order.push_back(field.name);
    };
    if (field.name == kOrderField) continue;
    if (field.name.starts_with('@') && field.value.is_string()) {
      AppendAttribute(node, field.name, field.value.string());
    } else if (field.value.is_array()) {
      for (const bson::Value child : field.value.elements()) await(child);
    } else {
      await(field.value);
    }
  }
  for (const std::string_view name : order) {
    std::deque<bson::Value>& children = waiting[name];
    if (children.empty()) continue;
    AddChildFrom(children.front(), name, node);
    children.pop_front();
  }
}

void VisitRows(xml_node node, std::string path, const RowVisitor& visit) {
  VisitRowsBelow(node, path, visit);
}

void RowAssembler::Add(std::string_view path, std::string_view value) {
  constexpr std::ptrdiff_t kMostSteps = 1000;
  if (!path.starts_with('/') || std::ranges::count(path, '/') > kMostSteps) {
    throw Refusal("one of its stored rows has no proper path");
  }
  const std::size_t slash = path.rfind('/');
  if (const std::string_view step = path.substr(slash + 1); step.starts_with('@')) {
    AppendAttribute(NodeAt(path.substr(0, slash)), step, value);
  } else {
    SetPlainValue(NodeAt(path), value);
  }
}

xml_node RowAssembler::NodeAt(std::string_view path) {
  xml_node& node = nodes_[std::string(path)];
  if (!node) {
    const std::size_t slash = path.rfind('/');
    const std::string_view step = path.substr(slash + 1);
    node = AppendNamed(NodeAt(path.substr(0, slash)), step.substr(0, step.find('[')));
  }
  return node;
}

std::string WithoutPositions(std::string_view path) {
  std::string plain;
  for (std::size_t open = 0; (open = path.find('[')) != std::string_view::npos;) {
    plain += path.substr(0, open);
    path.remove_prefix(std::min(path.find('/', open), path.size()));
  }
  return plain += path;
}

std::string FieldOf(std::string_view path) {
  const std::size_t last = path.rfind('/');
  return WithoutPositions(path.substr(last == 0 ? 1 : path.rfind('/', last - 1) + 1));
}

}  // namespace gemel::media
