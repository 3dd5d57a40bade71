#include "document_layer/geo/locations.h"

#include <cmath>

namespace gemel::document::geo {

using bson::Value;

std::optional<Point> ReadPair(Value value) {
  if (!IsContainer(value)) return std::nullopt;
  std::optional<double> x;
  for (const Value coordinate : value.elements()) {
    if (!coordinate.is_number()) break;
    const double number = coordinate.ToDouble();
    if (!std::isfinite(number)) break;
    if (x) return Point{*x, number};
    x = number;
  }
  return std::nullopt;
}

std::optional<Point> ReadExactPair(Value value) {
  const std::optional<Point> point = ReadPair(value);
  return point && value.document().CountFields() == 2 ? point : std::nullopt;
}

ReferenceSystem ReferenceSystemOf(bson::Document geojson) {
  const Value system = geojson.Get("crs");
  if (system.missing()) return ReferenceSystem::kUsual;
  if (!system.is_document() || !system.document().Get("type").IsIdenticalTo("name")) {
    return ReferenceSystem::kInvalid;
  }
  const Value name = ValueAt(system.document(), Path("properties.name"));
  if (name.IsIdenticalTo("EPSG:4326") || name.IsIdenticalTo("urn:ogc:def:crs:OGC:1.3:CRS84")) {
    return ReferenceSystem::kUsual;
  }
  return name.IsIdenticalTo("urn:x-mongodb:crs:strictwinding:EPSG:4326")
             ? ReferenceSystem::kStrictWinding
             : ReferenceSystem::kInvalid;
}

std::optional<Point> ReadGeoJsonPoint(bson::Document geojson) {
  if (!geojson.Get("type").IsIdenticalTo("Point")) return std::nullopt;
  if (ReferenceSystemOf(geojson) != ReferenceSystem::kUsual) return std::nullopt;
  const std::optional<Point> point = ReadPair(geojson.Get("coordinates"));
  return point && point->is_on_sphere() ? point : std::nullopt;
}

std::optional<Point> ReadPoint(Value value) {
  if (!IsContainer(value)) return std::nullopt;
  return IsLegacy(value) ? ReadPair(value) : ReadGeoJsonPoint(value.document());
}

bool ForEachValueAt(bson::Document document, Path path, const std::function<void(Value)>& visit) {
  const Value value = document.Get(path.head());
  if (!path.has_tail()) {
    if (!value.missing()) visit(value);
    return false;
  }
  if (!IsContainer(value)) return false;
  if (value.is_document() || ParsePosition(path.tail().head())) {
    return ForEachValueAt(value.document(), path.tail(), visit);
  }
  for (const Value element : value.elements()) {
    if (IsContainer(element)) ForEachValueAt(element.document(), path.tail(), visit);
  }
  return true;
}

}  // namespace gemel::document::geo
