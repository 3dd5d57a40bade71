// Geometry on the sphere, where an edge is the shortest way between its ends.
//
// Whether a point lies exactly on an edge is lost to rounding, so MongoDB gives a point the size of
// S2's smallest cell, about a centimetre, and so does this.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "document_layer/geo/region.h"

namespace gemel::document::geo {

inline constexpr double kEarthRadiusMeters = 6378100;

// These fail with BadValue if the GeoJSON is not valid, or not fit for the purpose.

std::unique_ptr<Region> MakeWithinShape(bson::Document geojson);
std::unique_ptr<Region> MakeIntersectingShape(bson::Document geojson);
/// A few cells that together cover the shape.
std::vector<Cell> CoverShape(bson::Document geojson);

std::unique_ptr<Region> MakeIntersectingPoint(Point point);
std::unique_ptr<Region> MakeNowhere();
std::unique_ptr<Region> MakeWithinCap(Point center, double radians);
Cell SphereCellOf(Point point);

/// Measures along the surface from one point, in radians.
class SphereRuler {
 public:
  explicit SphereRuler(Point origin);

  double To(Point point) const;
  /// To the nearest part of it. Nothing if it is not valid.
  std::optional<double> ToShape(bson::Document geojson) const;

  // Bounds on the distance to any point of a cell, of either kind of grid.
  double AtLeast(Cell cell, const Grid& grid) const;
  double AtMost(Cell cell, const Grid& grid) const;

 private:
  std::array<double, 3> origin_;  // A unit vector.
};

}  // namespace gemel::document::geo
