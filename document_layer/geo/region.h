#pragma once

#include "document_layer/bson/value.h"
#include "document_layer/geo/grid.h"

namespace gemel::document::geo {

/// How much of a cell a region takes up. A speck is a part so small that it is not worth looking
/// for among the cell's entries.
enum class Overlap { kNone, kSpeck, kPart, kAll };

/// The operand of $geoWithin or $geoIntersects, together with which of the two it is.
class Region {
 public:
  virtual ~Region() = default;

  virtual bool Accepts(Point point) const = 0;
  /// For GeoJSON other than a point. What is not valid matches nothing.
  virtual bool AcceptsShape(bson::Document /*geojson*/) const { return false; }

  /// Whether an index with this grid can look for the region.
  virtual bool Suits(const Grid& grid) const = 0;
  /// kPart is always a safe answer.
  virtual Overlap OverlapWith(Cell cell, const Grid& grid) const = 0;
};

}  // namespace gemel::document::geo
