// What is searched for in a description. It is always read from the MPEG-7, so a scene and its
// description are found alike, and so is what the study's own extractor wrote.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "media/colour.h"
#include "media/xml.h"

namespace gemel::media {

/// One Geometry3D element.
struct Object {
  std::string type;
  std::int64_t instances = 1;
  std::optional<double> volume;
  std::vector<ColourShare> colours;
};

std::vector<Object> ObjectsIn(pugi::xml_node root);

struct Summary {
  /// The instances of each type of geometry.
  std::map<std::string, std::int64_t> shapes;
  /// Nothing if the description does not say.
  std::optional<double> volume;
  Histogram histogram;
  /// A radius, and two figures from 0 to 1 for how round the arrangement is.
  std::array<double, 3> spread{};

  bool operator==(const Summary&) const = default;
};

Summary SummaryOf(pugi::xml_node root);

/// All that is given must hold.
struct Filter {
  std::vector<std::string> shapes;
  std::vector<Bin> colours;
  std::optional<double> least_volume;
  std::optional<double> most_volume;

  bool Matches(const Summary& summary) const;
};

/// From 0 to 1. It is the mean of four parts: types, colours, amounts and arrangement. None of
/// them changes when a scene is moved or turned, so such a copy scores 1.
double Likeness(const Summary& first, const Summary& second);

}  // namespace gemel::media
