#include "document_layer/geo/sphere.h"

#include <s2/s2cap.h>
#include <s2/s2cell.h>
#include <s2/s2crossing_edge_query.h>
#include <s2/s2edge_crossings.h>
#include <s2/s2latlng_rect.h>
#include <s2/s2region_coverer.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "document_layer/error.h"
#include "document_layer/geo/geometry.h"

namespace gemel::document::geo {
namespace {

using std::numbers::pi;
using std::ranges::all_of;
using std::ranges::any_of;

/// In radians. Far above any rounding error, and about the size of a point.
constexpr double kMargin = 4e-9;

/// S2 spells the way to a cell in the same bits, and ends it with a one.
S2Cell ToS2(Cell cell) {
  return S2Cell(S2CellId(cell.way() | S2CellId::lsb_for_level(cell.level())));
}

Cell FromS2(S2CellId cell) { return {cell.id(), std::min(cell.level(), Cell::kMaxLevel)}; }

S2Point VectorOf(const std::array<double, 3>& parts) { return {parts[0], parts[1], parts[2]}; }

double AngleBetween(const S2Point& a, const S2Point& b) {
  return std::atan2(a.CrossProd(b).Norm(), a.DotProd(b));
}

/// Drops `point` onto the great circle through the edge, and failing that takes the nearer end.
double AngleToEdge(const S2Point& point, const S2Point& a, const S2Point& b) {
  const S2Point normal = (b + a).CrossProd(b - a);
  const S2Point foot = point - (point.DotProd(normal) / normal.Norm2()) * normal;
  if (foot.CrossProd(normal).DotProd(a) > 0 && normal.CrossProd(foot).DotProd(b) > 0) {
    return AngleBetween(point, foot.Normalize());
  }
  return AngleBetween(point, (point - a).Norm2() <= (point - b).Norm2() ? a : b);
}

double AngleTo(const S2Point& point, const Geometry& geometry) {
  double least = pi;
  for (const S2Point& other : geometry.points) least = std::min(least, AngleBetween(point, other));
  for (const auto& line : geometry.lines) {
    for (int i = 1; i < line->num_vertices(); ++i) {
      least = std::min(least, AngleToEdge(point, line->vertex(i - 1), line->vertex(i)));
    }
  }
  for (const auto& polygon : geometry.polygons) {
    if (polygon->Contains(point)) return 0;
    for (int ring = 0; ring < polygon->num_loops(); ++ring) {
      const S2Loop& loop = *polygon->loop(ring);
      for (int i = 0; i < loop.num_vertices(); ++i) {
        least = std::min(least, AngleToEdge(point, loop.vertex(i), loop.vertex(i + 1)));
      }
    }
  }
  return least;
}

double AngleTo(const S2Point& point, Cell cell, const Grid& grid) {
  if (grid.spherical) return ToS2(cell).GetDistance(point).ToAngle().radians();
  const Box box = grid.BoundsOf(cell);
  const S2LatLngRect area(R1Interval(std::clamp(box.low.y * pi / 180, -pi / 2, pi / 2),
                                     std::clamp(box.high.y * pi / 180, -pi / 2, pi / 2)),
                          S1Interval(std::clamp(box.low.x * pi / 180, -pi, pi),
                                     std::clamp(box.high.x * pi / 180, -pi, pi)));
  return area.is_empty() ? 0 : area.GetDistance(S2LatLng(point)).radians();
}

bool Touches(const S2Polygon& polygon, const S2Point& point) {
  return polygon.Contains(point) || polygon.MayIntersect(S2Cell(point));
}

/// How a line lies against a polygon.
struct Clipping {
  bool enters = false;
  double radians_outside = 0;
};

Clipping Clip(const S2Polyline& line, const S2Polygon& polygon) {
  Clipping clipping;
  S2CrossingEdgeQuery edges(&polygon.index());
  bool inside = polygon.Contains(line.vertex(0));
  for (int i = 1; i < line.num_vertices(); ++i) {
    const S2Point& a = line.vertex(i - 1);
    const S2Point& b = line.vertex(i);
    const double length = AngleBetween(a, b);
    std::vector<double> crossings;  // By their distance from `a`.
    for (const auto& edge : edges.GetCrossingEdges(a, b, s2shapeutil::CrossingType::ALL)) {
      if (S2::CrossingSign(a, b, edge.v0(), edge.v1()) > 0) {
        crossings.push_back(AngleBetween(a, S2::GetIntersection(a, b, edge.v0(), edge.v1())));
      } else if (S2::VertexCrossing(a, b, edge.v0(), edge.v1())) {
        crossings.push_back(a == edge.v0() || a == edge.v1() ? 0 : length);
      }
    }
    std::ranges::sort(crossings);
    double from = 0;
    const auto advance = [&](double to) {
      clipping.enters |= inside && to != from;
      if (!inside) clipping.radians_outside += std::abs(to - from);
      from = to;
    };
    for (const double crossing : crossings) {
      advance(crossing);
      inside = !inside;
    }
    advance(length);
  }
  return clipping;
}

std::optional<Geometry> ReadStored(bson::Document geojson) {
  try {
    Geometry geometry = ParseGeometry(geojson);
    if (!geometry.has_strict_winding) return geometry;
  } catch (const Error&) {
    return std::nullopt;
  }
  return std::nullopt;
}

class SphereRegion : public Region {
 public:
  bool Accepts(Point point) const final {
    return point.is_on_sphere() && AcceptsPoint(ToSphere(point));
  }
  bool AcceptsShape(bson::Document geojson) const final {
    const std::optional<Geometry> stored = ReadStored(geojson);
    return stored && AcceptsGeometry(*stored);
  }

 private:
  virtual bool AcceptsPoint(const S2Point& point) const = 0;
  virtual bool AcceptsGeometry(const Geometry& stored) const = 0;
};

class WithinCap final : public SphereRegion {
 public:
  WithinCap(Point center, double radians)
      : cap_(ToSphere(center), S1Angle::Radians(std::min(radians, pi))),
        radians_(std::min(radians, pi)) {}

  bool Suits(const Grid& /*grid*/) const override { return true; }
  Overlap OverlapWith(Cell cell, const Grid& grid) const override {
    if (!grid.spherical) {
      return AngleTo(cap_.center(), cell, grid) > radians_ + kMargin ? Overlap::kNone
                                                                     : Overlap::kPart;
    }
    const S2Cell square = ToS2(cell);
    if (!cap_.MayIntersect(square)) return Overlap::kNone;
    return cap_.Contains(square) ? Overlap::kAll : Overlap::kPart;
  }

 private:
  bool AcceptsPoint(const S2Point& point) const override {
    return cap_.Contains(point) || (AngleBetween(cap_.center(), point) < radians_ + kMargin &&
                                    cap_.MayIntersect(S2Cell(point)));
  }

  /// What lies within a cap keeps away from the cap that is the rest of the sphere.
  bool AcceptsGeometry(const Geometry& stored) const override {
    if (!all_of(stored.points, [&](const S2Point& point) { return AcceptsPoint(point); }))
      return false;
    const double clearance = AngleTo(-cap_.center(), stored);
    return clearance >= pi - radians_ || (stored.lines.empty() && stored.polygons.empty());
  }

  S2Cap cap_;
  double radians_;
};

class ShapeRegion : public SphereRegion {
 public:
  explicit ShapeRegion(Geometry shape) : shape_(std::move(shape)) {}

  bool Suits(const Grid& grid) const final { return grid.spherical; }
  Overlap OverlapWith(Cell cell, const Grid& /*grid*/) const final {
    const S2Cell square = ToS2(cell);
    const auto meets = [&](const auto& part) { return part->MayIntersect(square); };
    if (any_of(shape_.polygons, meets)) {
      const auto covers = [&](const auto& polygon) { return polygon->Contains(square); };
      return any_of(shape_.polygons, covers) ? Overlap::kAll : Overlap::kPart;
    }
    const auto is_held = [&](const S2Point& point) { return square.Contains(point); };
    return any_of(shape_.lines, meets) || any_of(shape_.points, is_held) ? Overlap::kPart
                                                                         : Overlap::kNone;
  }

 protected:
  const Geometry& shape() const { return shape_; }

 private:
  Geometry shape_;
};

/// Each part of what is stored must lie within one of the polygons.
class WithinShape final : public ShapeRegion {
 public:
  using ShapeRegion::ShapeRegion;

 private:
  bool AcceptsPoint(const S2Point& point) const override {
    return any_of(shape().polygons, [&](const auto& polygon) { return Touches(*polygon, point); });
  }

  bool AcceptsGeometry(const Geometry& stored) const override {
    constexpr double kToleranceRadians = 1e-10 * pi / 180;
    const auto holds_point = [&](const S2Point& point) { return AcceptsPoint(point); };
    const auto holds_line = [&](const auto& line) {
      return any_of(shape().polygons, [&](const auto& polygon) {
        return Clip(*line, *polygon).radians_outside <= kToleranceRadians;
      });
    };
    const auto holds_polygon = [&](const auto& inner) {
      return any_of(shape().polygons, [&](const auto& outer) { return outer->Contains(*inner); });
    };
    return all_of(stored.points, holds_point) && all_of(stored.lines, holds_line) &&
           all_of(stored.polygons, holds_polygon);
  }
};

bool Meets(const Geometry& geometry, const S2Point& point) {
  const S2Cell speck(point);
  return any_of(geometry.points,
                [&](const S2Point& other) { return S2CellId(other) == speck.id(); }) ||
         any_of(geometry.lines, [&](const auto& line) { return line->MayIntersect(speck); }) ||
         any_of(geometry.polygons, [&](const auto& polygon) { return Touches(*polygon, point); });
}

bool Meets(const Geometry& geometry, const S2Polyline& line) {
  return any_of(geometry.lines, [&](const auto& other) { return other->Intersects(line); }) ||
         any_of(geometry.polygons,
                [&](const auto& polygon) { return Clip(line, *polygon).enters; });
}

bool Meets(const Geometry& geometry, const S2Polygon& polygon) {
  return any_of(geometry.lines, [&](const auto& line) { return Clip(*line, polygon).enters; }) ||
         any_of(geometry.polygons, [&](const auto& other) { return other->Intersects(polygon); });
}

class IntersectingShape final : public ShapeRegion {
 public:
  using ShapeRegion::ShapeRegion;

 private:
  bool AcceptsPoint(const S2Point& point) const override { return Meets(shape(), point); }

  bool AcceptsGeometry(const Geometry& stored) const override {
    const auto meets_query = [&](const auto& part) { return Meets(shape(), *part); };
    return any_of(shape().points, [&](const S2Point& point) { return Meets(stored, point); }) ||
           any_of(stored.points, [&](const S2Point& point) { return Meets(shape(), point); }) ||
           any_of(stored.lines, meets_query) || any_of(stored.polygons, meets_query);
  }
};

}  // namespace

std::unique_ptr<Region> MakeWithinShape(bson::Document geojson) {
  Geometry shape = ParseGeometry(geojson);
  if (shape.polygons.empty()) Fail(Code::kBadValue, "$geoWithin needs a shape with an area");
  return std::make_unique<WithinShape>(std::move(shape));
}

std::unique_ptr<Region> MakeIntersectingShape(bson::Document geojson) {
  return std::make_unique<IntersectingShape>(ParseGeometry(geojson));
}

std::unique_ptr<Region> MakeIntersectingPoint(Point point) {
  return std::make_unique<IntersectingShape>(Geometry{.points = {ToSphere(point)}});
}

std::unique_ptr<Region> MakeNowhere() { return std::make_unique<IntersectingShape>(Geometry()); }

std::unique_ptr<Region> MakeWithinCap(Point center, double radians) {
  return std::make_unique<WithinCap>(center, radians);
}

Cell SphereCellOf(Point point) { return FromS2(S2CellId(ToSphere(point))); }

std::vector<Cell> CoverShape(bson::Document geojson) {
  const Geometry shape = ParseGeometry(geojson);
  if (shape.has_strict_winding) Fail(Code::kBadValue, "only a query may have strict winding");
  S2RegionCoverer coverer;
  coverer.mutable_options()->set_max_level(Cell::kMaxLevel);
  std::vector<Cell> cells;
  const auto cover = [&](const auto& part) {
    for (const S2CellId cell : coverer.GetCovering(*part)) cells.push_back(FromS2(cell));
  };
  for (const S2Point& point : shape.points) cells.push_back(FromS2(S2CellId(point)));
  std::ranges::for_each(shape.lines, cover);
  std::ranges::for_each(shape.polygons, cover);
  return cells;
}

SphereRuler::SphereRuler(Point origin) {
  const S2Point vector = ToSphere(origin);
  origin_ = {vector.x(), vector.y(), vector.z()};
}

double SphereRuler::To(Point point) const {
  return AngleBetween(VectorOf(origin_), ToSphere(point));
}

std::optional<double> SphereRuler::ToShape(bson::Document geojson) const {
  const std::optional<Geometry> shape = ReadStored(geojson);
  if (!shape) return std::nullopt;
  return AngleTo(VectorOf(origin_), *shape);
}

double SphereRuler::AtLeast(Cell cell, const Grid& grid) const {
  // S2 measures by chords, which lose half of their digits near the far side of the sphere.
  constexpr double kRelativeError = 1e-7;
  return std::max(AngleTo(VectorOf(origin_), cell, grid) * (1 - kRelativeError) - kMargin, 0.0);
}

double SphereRuler::AtMost(Cell cell, const Grid& grid) const {
  SphereRuler opposite = *this;
  for (double& part : opposite.origin_) part = -part;
  return pi - opposite.AtLeast(cell, grid);
}

}  // namespace gemel::document::geo
