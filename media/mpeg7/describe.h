// Turns an X3D scene into MPEG-7, with the element names of the published extension for 3D scenes.
// That extension has nothing for a scene as a whole, so Gemel adds the descriptor Scene3DType.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "media/colour.h"
#include "media/x3d/space.h"

namespace gemel::media {

struct Description {
  std::string xml;
  /// The instances of each type of geometry.
  std::map<std::string, std::int64_t> shapes;
  x3d::Box bounds;
  double volume = 0;
  std::vector<ColourShare> colours;

  std::string Json() const;
};

/// Whether a file with this root is a scene.
bool IsX3d(pugi::xml_node root);

/// Each note is given once.
Description Describe(const x3d::Source& scene, const Notify& notify);

}  // namespace gemel::media
