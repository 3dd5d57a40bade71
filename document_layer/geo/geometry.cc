#include "document_layer/geo/geometry.h"

#include <s2/s2error.h>
#include <s2/s2latlng.h>
#include <s2/s2loop.h>

#include <algorithm>
#include <utility>

#include "document_layer/error.h"
#include "document_layer/geo/locations.h"
#include "document_layer/table.h"

namespace gemel::document::geo {
namespace {

using bson::Value;

void Require(bool holds, std::string_view rule) {
  if (!holds) Fail(Code::kBadValue, "invalid GeoJSON: {}", rule);
}

template <class Shape>
void RequireValid(const Shape& shape) {
  S2Error error;
  const bool invalid = shape.FindValidationError(&error);
  Require(!invalid, error.text());
}

bson::Elements Members(Value list) {
  Require(list.is_array() && !list.document().empty(), "expected an array that is not empty");
  return list.elements();
}

S2Point ParsePosition(Value position) {
  const std::optional<Point> point = ReadPair(position);
  Require(point.has_value(), "a position is two finite numbers");
  Require(point->is_on_sphere(), "a position is a longitude within 180 and a latitude within 90");
  return ToSphere(*point);
}

std::vector<S2Point> ParsePositions(Value positions) {
  std::vector<S2Point> points;
  for (const Value position : Members(positions)) {
    Require(position.is_array(), "a position is an array");
    const S2Point point = ParsePosition(position);
    if (points.empty() || point != points.back()) points.push_back(point);
  }
  return points;
}

std::vector<S2Point> ParseChain(Value positions) {
  std::vector<S2Point> points = ParsePositions(positions);
  const auto are_opposite = [](const S2Point& a, const S2Point& b) { return a == -b; };
  Require(std::ranges::adjacent_find(points, are_opposite) == points.end(),
          "no one edge joins opposite points of the sphere");
  return points;
}

std::unique_ptr<S2Loop> ParseRing(Value positions) {
  std::vector<S2Point> points = ParseChain(positions);
  Require(points.front() == points.back(), "a ring ends where it starts");
  points.pop_back();
  Require(points.size() >= 3, "a ring has at least three different vertices");
  std::vector<S2Point> sorted = points;
  std::sort(sorted.begin(), sorted.end());
  Require(std::ranges::adjacent_find(sorted) == sorted.end(), "a ring meets no vertex twice");
  auto ring = std::make_unique<S2Loop>(points, S2Debug::DISABLE);
  RequireValid(*ring);
  return ring;
}

void AddPoint(Value position, Geometry& geometry) {
  geometry.points.push_back(ParsePosition(position));
}

void AddPoints(Value positions, Geometry& geometry) {
  std::ranges::copy(ParsePositions(positions), std::back_inserter(geometry.points));
}

void AddLine(Value positions, Geometry& geometry) {
  const std::vector<S2Point> points = ParseChain(positions);
  Require(points.size() >= 2, "a line has at least two different vertices");
  geometry.lines.push_back(std::make_unique<S2Polyline>(points, S2Debug::DISABLE));
}

void AddPolygon(Value rings, Geometry& geometry) {
  constexpr std::size_t kMaxRings = 10'000;  // S2 compares each hole with every other.
  Require(!rings.is_array() || rings.document().CountFields() <= kMaxRings,
          "a polygon has at most 10,000 rings");
  std::vector<std::unique_ptr<S2Loop>> loops;
  for (const Value ring : Members(rings)) {
    S2Loop& loop = *loops.emplace_back(ParseRing(ring));
    // Whichever way a ring winds, it means the smaller of its two sides.
    if (!geometry.has_strict_winding) loop.Normalize();
    if (loops.size() == 1) continue;
    Require(!geometry.has_strict_winding, "a polygon with strict winding has one ring");
    Require(loops.front()->Contains(loop), "the first ring contains the others");
  }
  auto polygon = std::make_unique<S2Polygon>();
  polygon->set_s2debug_override(S2Debug::DISABLE);
  polygon->InitNested(std::move(loops));
  if (polygon->num_loops() > 1) {
    RequireValid(*polygon);
    Require(polygon->IsNormalized(), "a hole touches the outer ring at one vertex at most");
  }
  for (int hole = 1; hole < polygon->num_loops(); ++hole) {
    Require(polygon->loop(hole)->depth() == 1, "a hole lies in no other hole");
  }
  geometry.polygons.push_back(std::move(polygon));
}

template <void (*AddOne)(Value, Geometry&)>
void AddEach(Value list, Geometry& geometry) {
  for (const Value member : Members(list)) AddOne(member, geometry);
}

struct Type {
  std::string_view name;
  void (*add)(Value coordinates, Geometry&);
};

constexpr Type kTypes[] = {
    {"Point", AddPoint},     {"MultiPoint", AddPoints},
    {"LineString", AddLine}, {"MultiLineString", AddEach<AddLine>},
    {"Polygon", AddPolygon}, {"MultiPolygon", AddEach<AddPolygon>},
};

void AddShape(bson::Document geojson, bool may_wind_strictly, Geometry& geometry) {
  const Value name = geojson.Get("type");
  const Type* type = name.is_string() ? FindRow(kTypes, name.string()) : nullptr;
  Require(type != nullptr, "the type is not that of a shape");
  const ReferenceSystem system = ReferenceSystemOf(geojson);
  geometry.has_strict_winding = system == ReferenceSystem::kStrictWinding;
  Require(system == ReferenceSystem::kUsual ||
              (geometry.has_strict_winding && may_wind_strictly && type->name == "Polygon"),
          "the shape cannot have this crs");
  type->add(geojson.Get("coordinates"), geometry);
}

}  // namespace

S2Point Nudge(S2Point point, double by) {
  for (int axis = 0; axis < 3; ++axis) {
    if (point[axis] == 0) point[axis] = by;
  }
  return point;
}

S2Point ToSphere(Point point) { return Nudge(S2LatLng::FromDegrees(point.y, point.x).ToPoint()); }

Geometry ParseGeometry(bson::Document geojson) {
  Geometry geometry;
  if (!geojson.Get("type").IsIdenticalTo("GeometryCollection")) {
    AddShape(geojson, true, geometry);
    return geometry;
  }
  for (const Value member : Members(geojson.Get("geometries"))) {
    Require(member.is_document(), "a collection holds shapes");
    AddShape(member.document(), false, geometry);
  }
  return geometry;
}

}  // namespace gemel::document::geo
