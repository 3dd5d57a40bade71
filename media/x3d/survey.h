// Measures a scene: which shapes are drawn, how often, where, and in what colours.
//
// The graph is first boiled down to the branches that draw something, each with its size as a
// tree. A scene that is too large is refused there. Then every instance is visited with its
// placement in the world.
#pragma once

#include <cstdint>
#include <vector>

#include "media/colour.h"
#include "media/x3d/space.h"

namespace gemel::media::x3d {

/// One Shape node, over all its instances, in the world's coordinates.
struct SurveyedShape {
  const Node* shape = nullptr;
  const Node* geometry = nullptr;
  std::vector<ColourShare> colours;
  std::int64_t instances = 0;
  Box bounds;
  double volume = 0;
};

/// A light, a viewpoint, a sensor or the like, where it first appears.
struct PlacedNode {
  const Node* node = nullptr;
  Placement placement;
};

struct Survey {
  std::vector<SurveyedShape> shapes;
  std::vector<PlacedNode> others;
  /// Each instance of a shape has a mass of one.
  Moments moments;
};

Survey SurveyOf(const Node& scene, const Notify& notify);

}  // namespace gemel::media::x3d
