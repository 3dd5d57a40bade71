// GeoJSON as S2's shapes. S2's headers are heavy, so only geometry.cc and sphere.cc include this.
#pragma once

#include <s2/s2point.h>
#include <s2/s2polygon.h>
#include <s2/s2polyline.h>

#include <memory>
#include <vector>

#include "document_layer/bson/value.h"
#include "document_layer/geo/grid.h"

namespace gemel::document::geo {

/// Any of the seven types, taken apart: a collection or a Multi- type is just its members.
struct Geometry {
  std::vector<S2Point> points;
  std::vector<std::unique_ptr<S2Polyline>> lines;
  std::vector<std::unique_ptr<S2Polygon>> polygons;
  /// Only a query may have such a polygon.
  bool has_strict_winding = false;
};

/// Points on the equator or the first meridian are exactly in line, which leaves open on which side
/// of an edge the others lie. MongoDB decides as if all were shifted by the same infinitesimal
/// step, and S2 has since chosen another rule. Taking that step for real gives MongoDB's answers.
inline constexpr double kNudge = 1e-60;
S2Point Nudge(S2Point point, double by = kNudge);

/// A nudged unit vector.
S2Point ToSphere(Point point);

/// Fails with BadValue, saying what is wrong. S2 aborts on an invalid shape, so nothing reaches it
/// but through here.
Geometry ParseGeometry(bson::Document geojson);

}  // namespace gemel::document::geo
