// The options of 2d and 2dsphere indexes, and where they file a document.
#pragma once

#include <optional>
#include <vector>

#include "document_layer/bson/builder.h"
#include "document_layer/geo/grid.h"
#include "document_layer/query/path.h"

namespace gemel::document::geo {

/// Whether this value of a key pattern asks for a geospatial field.
bool IsGeoKind(bson::Value kind);

/// Adds the geospatial options that apply, if any, to an index's stored specification.
void AddOptions(bson::Document request, bson::Builder& specification);

/// The grid of a stored specification, if it is that of a geospatial index.
std::optional<Grid> GridOf(bson::Document specification);

struct Placement {
  Cell cell;
  /// Nothing for a cell that covers part of a shape, or several points.
  std::optional<Point> point;
};

/// Where the locations at `path` belong. Fails if the index cannot hold one of them.
std::vector<Placement> Place(bson::Document document, Path path, const Grid& grid);

/// A cell as one of the values of an index key. A timestamp is BSON's only unsigned number.
inline bson::Value KeyValueOf(Cell cell) {
  return bson::Value::Timestamp(cell.number() >> 32, cell.number());
}

}  // namespace gemel::document::geo
