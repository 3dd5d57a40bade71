#include "media/x3d/node.h"

#include <fmt/core.h>
#include <strings.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/text.h"

namespace gemel::media::x3d {
namespace {

constexpr std::size_t kQuotedBytes = 30;

bool IsSeparator(char c) { return c == ' ' || c == ',' || c == '\n' || c == '\t' || c == '\r'; }

template <class T>
T Single(const Node& node, const char* field, const std::vector<T>& values, const T& usual) {
  if (values.size() > 1) node.Refuse(fmt::format("has too many numbers in '{}'", field));
  return values.empty() ? usual : values.front();
}

std::vector<Vector> InThrees(const std::vector<double>& numbers) {
  std::vector<Vector> vectors;
  vectors.reserve(numbers.size() / 3);
  for (std::size_t i = 0; i < numbers.size(); i += 3) {
    vectors.emplace_back(numbers[i], numbers[i + 1], numbers[i + 2]);
  }
  return vectors;
}

}  // namespace

std::vector<double> TakeNumbers(std::string_view& text) {
  std::vector<double> numbers;
  while (true) {
    text = {std::ranges::find_if_not(text, IsSeparator), text.end()};
    std::string_view word(text.begin(), std::ranges::find_if(text, IsSeparator));
    if (word.starts_with('+')) word.remove_prefix(1);
    const bool is_hex = word.starts_with("0x") || word.starts_with("0X");
    double number = 0;
    const auto [end, error] =
        is_hex ? std::from_chars(word.begin() + 2, word.end(), number, std::chars_format::hex)
               : std::from_chars(word.begin(), word.end(), number);
    if (error != std::errc() || end != word.end() || !std::isfinite(number)) return numbers;
    numbers.push_back(number);
    text = {end, text.end()};
  }
}

Source::Source(std::string path, std::string_view bytes) : path(std::move(path)), xml(bytes) {
  for (const pugi::xml_node unit : xml.root().child("head").children("unit")) {
    const double factor = Node{unit, this}.Number("conversionFactor", 1);
    if (factor <= 0) Refuse(unit, "needs a positive conversionFactor");
    const std::string_view category = unit.attribute("category").value();
    if (category == "length") metres_per_unit = factor;
    if (category == "angle") radians_per_unit = factor;
  }
}

void Source::Refuse(pugi::xml_node element, std::string_view cause) const {
  throw Refusal(fmt::format("{}{}line {}: <{}> {}", label, label.empty() ? "" : ": ",
                            xml.LineOf(element), element.name(), cause));
}

void Node::Refuse(std::string_view cause) const { source->Refuse(element, cause); }

const Node* Node::Find(std::initializer_list<std::string_view> types) const {
  for (const auto& [field, node] : children) {
    if (field != "backMaterial" && std::ranges::count(types, node->type()) > 0) return node;
  }
  return nullptr;
}

Value Node::ValueOf(const char* field) const {
  const auto bound = std::ranges::find(bindings, std::string_view(field), &Binding::field);
  if (bound != bindings.end()) return bound->value;
  return {element.attribute(field).as_string(nullptr), source};
}

std::string_view Node::Text(const char* field) const {
  const char* text = ValueOf(field).text;
  return text == nullptr ? "" : Trimmed(text);
}

std::vector<std::string> Node::Strings(const char* field) const {
  const std::string_view text = Text(field);
  if (text.empty()) return {};
  // Authors often leave out the quotes of a single string.
  if (!text.starts_with('"')) return {std::string(text)};

  std::vector<std::string> strings;
  bool is_inside = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"') {
      is_inside = !is_inside;
      if (is_inside) strings.emplace_back();
    } else if (is_inside) {
      if (text.substr(i).starts_with("\\\"") || text.substr(i).starts_with("\\\\")) ++i;
      strings.back() += text[i];
    }
  }
  return strings;
}

bool Node::Flag(const char* field, bool usual) const {
  const std::string text(Text(field));
  if (text.empty()) return usual;
  if (strcasecmp(text.c_str(), "true") == 0) return true;
  if (strcasecmp(text.c_str(), "false") == 0) return false;
  Refuse(
      fmt::format("has '{:.{}}' in '{}', which is not true or false", text, kQuotedBytes, field));
}

std::vector<double> Node::Numbers(const char* field, std::size_t group) const {
  std::string_view text = Text(field);
  std::vector<double> numbers = TakeNumbers(text);
  if (!text.empty()) {
    const std::string_view word(text.begin(), std::ranges::find_if(text, IsSeparator));
    Refuse(fmt::format("has '{:.{}}' in '{}', which is not a number", word, kQuotedBytes, field));
  }
  if (numbers.size() % group != 0) {
    Refuse(fmt::format("has {} numbers in '{}', which takes {} at a time", numbers.size(), field,
                       group));
  }
  return numbers;
}

std::vector<double> Node::Lengths(const char* field, std::size_t group) const {
  std::vector<double> lengths = Numbers(field, group);
  const double metres_per_unit = ValueOf(field).source->metres_per_unit;
  for (double& length : lengths) length *= metres_per_unit;
  return lengths;
}

std::vector<std::int32_t> Node::Integers(const char* field) const {
  std::vector<std::int32_t> integers;
  for (const double number : Numbers(field)) {
    if (number != std::trunc(number) || std::abs(number) > INT32_MAX) {
      Refuse(fmt::format("has {} in '{}', which is not a 32-bit integer", number, field));
    }
    integers.push_back(static_cast<std::int32_t>(number));
  }
  return integers;
}

std::vector<Vector> Node::Points(const char* field) const { return InThrees(Lengths(field, 3)); }

std::vector<Rotation> Node::Rotations(const char* field) const {
  const std::vector<double> numbers = Numbers(field, 4);
  const double radians_per_unit = ValueOf(field).source->radians_per_unit;
  std::vector<Rotation> rotations;
  for (std::size_t i = 0; i < numbers.size(); i += 4) {
    rotations.push_back(
        {{numbers[i], numbers[i + 1], numbers[i + 2]}, numbers[i + 3] * radians_per_unit});
  }
  return rotations;
}

double Node::Number(const char* field, double usual) const {
  return Single(*this, field, Numbers(field), usual);
}

double Node::Length(const char* field, double usual) const {
  return Single(*this, field, Lengths(field), usual);
}

double Node::Angle(const char* field, double usual) const {
  return Text(field).empty() ? usual : Number(field, 0) * ValueOf(field).source->radians_per_unit;
}

std::int32_t Node::Integer(const char* field, std::int32_t usual) const {
  return Single(*this, field, Integers(field), usual);
}

Vector Node::Triple(const char* field, const Vector& usual) const {
  return Single(*this, field, InThrees(Numbers(field, 3)), usual);
}

Vector Node::Point(const char* field, const Vector& usual) const {
  return Single(*this, field, Points(field), usual);
}

Rotation Node::Turn(const char* field) const { return Single(*this, field, Rotations(field), {}); }

}  // namespace gemel::media::x3d
