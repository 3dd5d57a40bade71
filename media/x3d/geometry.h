// What each of X3D's geometry nodes looks like, by ISO/IEC 19775-1, and what colours it has.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <vector>

#include "media/colour.h"
#include "media/x3d/space.h"

namespace gemel::media::x3d {

/// The corners of one scene's meshes. Many meshes may share a list of points or colours, which is
/// parsed once. A few numbers can ask for billions of corners, so those are counted.
class Vertices {
 public:
  /// Empty if the geometry has none.
  const std::vector<Vector>& PointsOf(const Node& geometry);
  const std::vector<Colour>& ColoursOf(const Node& geometry);

  /// Refuses the scene once it is past the limit.
  void Spend(const Node& geometry, std::size_t corners);

 private:
  std::map<const Node*, std::vector<Vector>> points_;
  std::map<const Node*, std::vector<Colour>> colours_;
  std::size_t corners_ = 0;
};

/// The standard's spelling of a geometry type that was typed in any case. Others stay as they are.
std::string TypeSpelt(const std::string& typed);

/// Whether it is one of the kinds of geometry that Gemel can measure.
bool IsKnownGeometry(std::string_view type);

/// Nothing for a kind of node that Gemel cannot measure.
std::optional<Figure> FigureOf(const Node& geometry, Vertices& vertices);

/// From its Color node, by how many corners or faces have each. Empty if it has no such node.
Palette OwnColoursOf(const Node& geometry, Vertices& vertices);

/// The colour that the Shape's appearance gives to its geometry.
Colour MaterialColourOf(const Node& shape, const Node& geometry);

/// In extrusion.cc.
Figure ExtrusionFigure(const Node& node, Vertices& vertices);

}  // namespace gemel::media::x3d
