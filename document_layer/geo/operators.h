// The geospatial operators of a filter. Each compiles to the `test` of a condition, in which the
// planner finds it again.
#pragma once

#include <functional>
#include <limits>
#include <memory>

#include "document_layer/geo/region.h"

namespace gemel::document::geo {

/// $geoWithin or $geoIntersects.
struct RegionTest {
  std::shared_ptr<const Region> region;

  bool operator()(bson::Value stored) const;
};

/// $near or $nearSphere.
struct Near {
  Point center;
  bool spherical = false;
  /// The center was GeoJSON, so distances are in meters. Otherwise they are radians on the sphere.
  bool in_meters = false;
  double min_distance = 0;
  double max_distance = std::numeric_limits<double>::infinity();

  bool Suits(const Grid& grid) const { return grid.spherical ? spherical : !in_meters; }
};

struct NearTest {
  /// Is asked each time that the query is planned, since in a $lookup it may depend on variables.
  std::function<Near()> resolve;

  /// It is a way to scan rather than a test, so whatever the scan yields passes.
  bool operator()(bson::Value /*document*/) const { return true; }
};

bool IsNearOperator(std::string_view name);

// These take all of the operators on one path, such as {$near: [0, 0], $maxDistance: 5}.
RegionTest ParseRegionTest(bson::Document operators);
Near ParseNear(bson::Document operators);

}  // namespace gemel::document::geo
