// Reads locations out of documents. There are two notations: a legacy pair, which is any array or
// document that starts with two numbers, and GeoJSON (RFC 7946).
#pragma once

#include <functional>
#include <optional>

#include "document_layer/geo/grid.h"
#include "document_layer/query/path.h"

namespace gemel::document::geo {

inline bool IsContainer(bson::Value value) { return value.is_document() || value.is_array(); }

/// Whether a container is to be read as a legacy pair, valid or not, instead of as GeoJSON.
inline bool IsLegacy(bson::Value container) {
  return container.is_array() || container.document().First().value.is_number();
}

/// The two finite numbers that a container starts with.
std::optional<Point> ReadPair(bson::Value value);
/// The same, if the container holds nothing else.
std::optional<Point> ReadExactPair(bson::Value value);

enum class ReferenceSystem {
  kInvalid,
  kUsual,
  /// A polygon is what lies to the left of its ring, and so may be over half of the sphere.
  kStrictWinding,
};

ReferenceSystem ReferenceSystemOf(bson::Document geojson);

std::optional<Point> ReadGeoJsonPoint(bson::Document geojson);

/// A stored point in either notation.
std::optional<Point> ReadPoint(bson::Value value);

/// Visits each value at `path`, fanning out over arrays on the way but not over one at the end.
/// Returns whether it fanned out.
bool ForEachValueAt(bson::Document document, Path path,
                    const std::function<void(bson::Value)>& visit);

}  // namespace gemel::document::geo
