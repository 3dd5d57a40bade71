#include "transfer/field_paths.h"

#include <algorithm>
#include <map>

#include "base/text.h"

namespace gemel::transfer {
namespace {

constexpr std::size_t kMostSteps = 8;

// The dots of "No." and "Avg. price" are no part of a path.
bool IsStep(std::string_view name) {
  return !name.empty() && Trimmed(name) == name && name.find('.') == std::string_view::npos;
}

std::vector<std::string_view> StepsOf(std::string_view path) {
  std::vector<std::string_view> steps;
  for (std::size_t start = 0; start <= path.size(); start += steps.back().size() + 1) {
    steps.push_back(path.substr(start, path.find('.', start) - start));
    if (!IsStep(steps.back()) || steps.size() > kMostSteps) return {path};
  }
  return steps;
}

void VisitBelow(bson::Document document, std::string& path,
                const std::function<bool(const std::string&, bson::Value)>& visit) {
  const std::size_t prefix_size = path.size();
  for (const bson::Field& field : document) {
    path.resize(prefix_size);
    path += field.name;
    if (!visit(path, field.value)) VisitBelow(field.value.document(), path += '.', visit);
  }
}

}  // namespace

bool CanSpread(std::string_view path, bson::Value value) {
  if (!value.is_document() || value.document().empty()) return false;
  const std::vector<std::string_view> steps = StepsOf(path);
  if (!IsStep(steps.front()) || steps.size() == kMostSteps) return false;
  for (const bson::Field& field : value.document()) {
    if (!IsStep(field.name)) return false;
  }
  return true;
}

void VisitFields(bson::Document record,
                 const std::function<bool(const std::string&, bson::Value)>& visit) {
  std::string path;
  VisitBelow(record, path, visit);
}

RowNester::RowNester(std::span<const std::string> names, bool nests) {
  std::map<std::pair<std::size_t, std::string_view>, std::size_t> child_named;
  for (std::size_t column = 0; column < names.size(); ++column) {
    const std::string_view name = names[column];
    std::size_t node = 0;
    for (const std::string_view step : nests ? StepsOf(name) : std::vector{name}) {
      const auto [child, is_new] = child_named.try_emplace({node, step}, nodes_.size());
      if (is_new) {
        nodes_[node].children.push_back(nodes_.size());
        nodes_.push_back({std::string(step)});
      }
      node = child->second;
    }
    nodes_[node].column = column;
  }
}

bson::Document RowNester::Build(std::span<const bson::Value> row, std::string& bytes) const {
  bytes.clear();
  bson::Builder fields(bytes);
  AddChildren(nodes_.front(), row, {}, fields);
  return fields.Finish();
}

bool RowNester::HasValueBelow(const Node& node, std::span<const bson::Value> row) const {
  return std::ranges::any_of(node.children, [&](std::size_t index) {
    const Node& child = nodes_[index];
    return (child.column && !row[*child.column].missing()) || HasValueBelow(child, row);
  });
}

void RowNester::AddChildren(const Node& node, std::span<const bson::Value> row,
                            const std::string& prefix, bson::Builder& fields) const {
  for (const std::size_t index : node.children) {
    const Node& child = nodes_[index];
    const std::string prefixed = prefix.empty() ? "" : prefix + child.name;
    const std::string& name = prefix.empty() ? child.name : prefixed;
    const bson::Value own = child.column ? row[*child.column] : bson::Value();
    fields.Add(name, own);
    if (!HasValueBelow(child, row)) continue;
    if (own.missing()) {
      bson::Builder inner = fields.OpenDocument(name);
      AddChildren(child, row, {}, inner);
    } else {
      // One field cannot hold both `a` and `a.b`, so the second keeps its dot.
      AddChildren(child, row, name + '.', fields);
    }
  }
}

}  // namespace gemel::transfer
