#include "media/mpeg7/summary.h"

#include <algorithm>
#include <cmath>

#include "media/x3d/node.h"

namespace gemel::media {
namespace {

using pugi::xml_node;

/// By its local name, since some tools give MPEG-7's namespace a prefix.
xml_node ChildNamed(xml_node parent, std::string_view name) {
  return parent.find_child([&](xml_node child) { return LocalName(child) == name; });
}

std::vector<double> NumbersIn(std::string_view text) { return x3d::TakeNumbers(text); }

std::optional<double> AmountIn(std::string_view text) {
  const std::vector<double> numbers = NumbersIn(text);
  return numbers.size() == 1 && numbers.front() >= 0 ? std::optional(numbers.front())
                                                     : std::nullopt;
}

std::int64_t InstancesOf(xml_node element) {
  return std::max(element.attribute("instances").as_int(), 1);
}

/// Empty for a name that no geometry has, and that a server might not take as a key.
std::string TypeOf(xml_node element) {
  constexpr std::size_t kLongestType = 100;
  const std::string type = element.attribute("ObjectType").value();
  return type.size() <= kLongestType ? type : "";
}

void CollectObjects(xml_node element, std::vector<Object>& objects) {
  for (const xml_node child : element) CollectObjects(child, objects);
  if (LocalName(element) != "Geometry3D" || TypeOf(element).empty()) return;
  Palette palette;
  for (const xml_node value : ChildNamed(element, "DominantColor3D")) {
    const auto colour = Colour::Parse(ChildNamed(value, "Index").child_value());
    const double share = AmountIn(ChildNamed(value, "Percentage").child_value()).value_or(1);
    if (colour && share > 0) palette[*colour] += share;
  }
  objects.push_back({TypeOf(element), InstancesOf(element),
                     AmountIn(element.attribute("volume").value()), SharesOf(palette)});
}

Summary SummaryOfObjects(xml_node root) {
  Summary summary;
  Palette palette;
  for (const Object& object : ObjectsIn(root)) {
    summary.shapes[object.type] += object.instances;
    for (const auto& [colour, share] : object.colours) {
      if (share > 0) palette[colour] += share * static_cast<double>(object.instances);
    }
  }
  summary.histogram = HistogramOf(palette);
  return summary;
}

double TotalOf(const auto& amounts) {
  double total = 0;
  for (const auto& [key, amount] : amounts) total += static_cast<double>(amount);
  return total;
}

/// The share that two distributions have in common.
template <class Amounts>
double Overlap(const Amounts& first, const Amounts& second) {
  if (first.empty() && second.empty()) return 1;
  const double first_total = TotalOf(first);
  const double second_total = TotalOf(second);
  double overlap = 0;
  for (const auto& [key, amount] : first) {
    const auto other = second.find(key);
    if (other != second.end())
      overlap += std::min(amount / first_total, other->second / second_total);
  }
  return overlap;
}

double Ratio(double first, double second) {
  return first == second ? 1 : std::min(first, second) / std::max(first, second);
}

}  // namespace

std::vector<Object> ObjectsIn(xml_node root) {
  std::vector<Object> objects;
  CollectObjects(root, objects);
  return objects;
}

Summary SummaryOf(xml_node root) {
  const xml_node whole = root.find_node([](xml_node node) { return LocalName(node) == "Scene3D"; });
  if (!whole) return SummaryOfObjects(root);

  Summary summary{.volume = AmountIn(whole.attribute("volume").value())};
  for (const xml_node count : whole) {
    if (!TypeOf(count).empty()) summary.shapes[TypeOf(count)] += InstancesOf(count);
  }
  std::vector<double> numbers = NumbersIn(ChildNamed(whole, "ColorHistogram").child_value());
  numbers.resize(kBins);
  for (Bin bin = 0; bin < kBins; ++bin) {
    const auto weight = static_cast<std::int32_t>(std::clamp<double>(numbers[bin], 0, kWholeScene));
    if (weight > 0) summary.histogram[bin] = weight;
  }
  numbers = NumbersIn(ChildNamed(whole, "Spread").child_value());
  numbers.resize(summary.spread.size());
  std::ranges::transform(numbers, summary.spread.begin(),
                         [](double n) { return std::max(n, 0.0); });
  return summary;
}

bool Filter::Matches(const Summary& summary) const {
  return std::ranges::all_of(shapes, [&](auto& type) { return summary.shapes.contains(type); }) &&
         std::ranges::all_of(colours, [&](Bin bin) { return summary.histogram.contains(bin); }) &&
         (!least_volume || (summary.volume && summary.volume >= least_volume)) &&
         (!most_volume || (summary.volume && summary.volume <= most_volume));
}

double Likeness(const Summary& first, const Summary& second) {
  const double amounts = (Ratio(TotalOf(first.shapes), TotalOf(second.shapes)) +
                          Ratio(first.volume.value_or(0), second.volume.value_or(0))) /
                         2;
  const auto closeness = [&](int i) {
    return std::max(1 - std::abs(first.spread[i] - second.spread[i]), 0.0);
  };
  const double arrangement =
      (Ratio(first.spread[0], second.spread[0]) + closeness(1) + closeness(2)) / 3;
  return (Overlap(first.shapes, second.shapes) + Overlap(first.histogram, second.histogram) +
          amounts + arrangement) /
         4;
}

}  // namespace gemel::media
