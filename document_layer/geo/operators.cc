#include "document_layer/geo/operators.h"

#include <cmath>
#include <utility>
#include <vector>

#include "document_layer/error.h"
#include "document_layer/geo/locations.h"
#include "document_layer/geo/plane.h"
#include "document_layer/geo/sphere.h"
#include "document_layer/table.h"

namespace gemel::document::geo {
namespace {

using bson::Document;
using bson::Value;

/// The old shapes are lists, though a document with any names does as well.
std::vector<Value> PartsOf(Value shape) {
  std::vector<Value> parts;
  for (const Value part : shape.elements()) parts.push_back(part);
  return parts;
}

Point RequirePair(Value value) {
  const std::optional<Point> point = ReadExactPair(value);
  if (!point) Fail(Code::kBadValue, "a point is two finite numbers");
  return *point;
}

Point RequireOnSphere(Point point) {
  if (!point.is_on_sphere()) {
    Fail(Code::kBadValue, "[{}, {}] is not a longitude and a latitude", point.x, point.y);
  }
  return point;
}

std::pair<Point, double> ParseCenterAndRadius(Value shape) {
  const std::vector<Value> parts = PartsOf(shape);
  if (parts.size() != 2 || !parts[1].is_number() || !(parts[1].ToDouble() >= 0)) {
    Fail(Code::kBadValue, "a circle is a point and a radius that is not negative");
  }
  return {RequirePair(parts[0]), parts[1].ToDouble()};
}

std::unique_ptr<Region> ParseBox(Value shape) {
  const std::vector<Value> corners = PartsOf(shape);
  if (corners.size() < 2) Fail(Code::kBadValue, "$box takes two corners");
  return MakeBox(RequirePair(corners[0]), RequirePair(corners[1]));
}

std::unique_ptr<Region> ParseCircle(Value shape) {
  const auto [center, radius] = ParseCenterAndRadius(shape);
  return MakeCircle(center, radius);
}

std::unique_ptr<Region> ParseFlatPolygon(Value shape) {
  std::vector<Point> vertices;
  for (const Value vertex : shape.elements()) vertices.push_back(RequirePair(vertex));
  if (vertices.size() < 3) Fail(Code::kBadValue, "$polygon takes at least three points");
  return MakeFlatPolygon(std::move(vertices));
}

std::unique_ptr<Region> ParseCap(Value shape) {
  const auto [center, radians] = ParseCenterAndRadius(shape);
  return MakeWithinCap(RequireOnSphere(center), radians);
}

std::unique_ptr<Region> ParseWithinShape(Value shape) { return MakeWithinShape(shape.document()); }

std::unique_ptr<Region> ParseIntersectingShape(Value shape) {
  if (IsLegacy(shape)) return MakeIntersectingPoint(RequireOnSphere(RequirePair(shape)));
  return MakeIntersectingShape(shape.document());
}

/// MongoDB accepts this, and finds that nothing intersects a cap.
std::unique_ptr<Region> ParseIntersectingCap(Value shape) {
  RequireOnSphere(ParseCenterAndRadius(shape).first);
  return MakeNowhere();
}

struct Shape {
  std::string_view name;
  std::unique_ptr<Region> (*within)(Value);
  std::unique_ptr<Region> (*intersects)(Value) = nullptr;
};

constexpr Shape kShapes[] = {
    {"$box", ParseBox},
    {"$center", ParseCircle},
    {"$polygon", ParseFlatPolygon},
    {"$centerSphere", ParseCap, ParseIntersectingCap},
    {"$geometry", ParseWithinShape, ParseIntersectingShape},
};

double ParseDistance(const bson::Field& field, Code if_no_number, Code if_negative) {
  if (!field.value.is_number()) Fail(if_no_number, "{} takes a number", field.name);
  if (!(field.value.ToDouble() >= 0)) Fail(if_negative, "{} must not be negative", field.name);
  return field.value.ToDouble();
}

/// A pair, a pair with the greatest distance for a third number, or bare GeoJSON.
bool ReadCenter(Value operand, Near& near) {
  if (!IsContainer(operand)) return false;
  const std::optional<Point> center = ReadPoint(operand);
  if (!center) return false;
  near.center = *center;
  near.in_meters = !IsLegacy(operand);
  const std::vector<Value> parts = PartsOf(operand);
  if (near.in_meters || parts.size() == 2) return true;
  if (parts.size() > 3 || !parts[2].is_number()) return false;
  near.max_distance = ParseDistance({"the distance", parts[2]}, Code::kBadValue, Location(18522));
  return true;
}

/// {$near: center, $maxDistance: 5}. Nothing if there is no such center.
std::optional<Near> ParseOldNear(Document operators) {
  Near near;
  bool has_center = false;
  for (const bson::Field& field : operators) {
    if (IsNearOperator(field.name)) {
      has_center |= ReadCenter(field.value, near);
      near.spherical = near.in_meters || field.name == "$nearSphere";
    } else if (field.name == "$minDistance") {
      near.min_distance = ParseDistance(field, Location(16893), Location(16894));
    } else if (field.name == "$maxDistance") {
      near.max_distance = ParseDistance(field, Location(16895), Location(16896));
    } else if (field.name != "$uniqueDocs") {
      Fail(Location(34413), "{} cannot go with $near", field.name);
    }
  }
  if (!has_center) return std::nullopt;
  if (near.spherical) RequireOnSphere(near.center);
  return near;
}

/// {$geometry: point, $maxDistance: 5}, inside the operator.
Near ParseNewNear(Document operand) {
  Near near{.spherical = true, .in_meters = true};
  std::optional<Point> center;
  for (const bson::Field& field : operand) {
    if (field.name == "$geometry") {
      if (IsContainer(field.value) && !IsLegacy(field.value)) center = ReadPoint(field.value);
    } else if (field.name == "$minDistance" || field.name == "$maxDistance") {
      const double distance = ParseDistance(field, Code::kBadValue, Code::kBadValue);
      if (std::isinf(distance)) Fail(Code::kBadValue, "{} must be finite", field.name);
      (field.name == "$minDistance" ? near.min_distance : near.max_distance) = distance;
    } else {
      Fail(Code::kBadValue, "invalid argument in geo near query: {}", field.name);
    }
  }
  if (!center) Fail(Code::kBadValue, "$near needs a GeoJSON point as its $geometry");
  near.center = *center;
  return near;
}

}  // namespace

bool RegionTest::operator()(Value stored) const {
  if (const std::optional<Point> point = ReadPoint(stored)) return region->Accepts(*point);
  return IsContainer(stored) && !IsLegacy(stored) && region->AcceptsShape(stored.document());
}

bool IsNearOperator(std::string_view name) {
  return name == "$near" || name == "$nearSphere" || name == "$geoNear";
}

RegionTest ParseRegionTest(Document operators) {
  const auto [name, operand, bytes] = operators.First();
  if (operators.CountFields() > 1 || !operand.is_document()) {
    Fail(Code::kBadValue, "a geospatial operator takes a shape, and goes with no other operator");
  }
  RegionTest test;
  for (const bson::Field& field : operand.document()) {
    if (field.name == "$uniqueDocs") continue;  // Obsolete: no document is returned twice.
    const Shape* shape = FindRow(kShapes, field.name);
    const auto parse = shape == nullptr           ? nullptr
                       : name == "$geoIntersects" ? shape->intersects
                                                  : shape->within;
    if (parse == nullptr || !IsContainer(field.value)) {
      Fail(Code::kBadValue, "{} does not take this {}", name, field.name);
    }
    test.region = parse(field.value);
  }
  if (test.region == nullptr) Fail(Code::kBadValue, "{} needs a shape", name);
  return test;
}

Near ParseNear(Document operators) {
  const bson::Field first = operators.First();
  if (!IsNearOperator(first.name) || !IsContainer(first.value)) {
    Fail(Code::kBadValue, "$near takes a point, and comes before the other operators");
  }
  if (const std::optional<Near> near = ParseOldNear(operators)) return *near;
  if (operators.CountFields() > 1) {
    Fail(Code::kBadValue, "with $geometry, the distances go inside {}", first.name);
  }
  return ParseNewNear(first.value.document());
}

}  // namespace gemel::document::geo
