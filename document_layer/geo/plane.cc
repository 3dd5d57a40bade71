#include "document_layer/geo/plane.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

namespace gemel::document::geo {
namespace {

Box BoundsOf(std::span<const Point> points) {
  Box box{points.front(), points.front()};
  for (const Point& point : points) {
    box.low = {std::min(box.low.x, point.x), std::min(box.low.y, point.y)};
    box.high = {std::max(box.high.x, point.x), std::max(box.high.y, point.y)};
  }
  return box;
}

class FlatRegion : public Region {
 public:
  bool Suits(const Grid& grid) const final { return !grid.spherical; }
  Overlap OverlapWith(Cell cell, const Grid& grid) const final {
    return OverlapWithBox(grid.BoundsOf(cell));
  }

 private:
  virtual Overlap OverlapWithBox(const Box& box) const = 0;
};

class Rectangle final : public FlatRegion {
 public:
  explicit Rectangle(Box box) : box_(box) {}

  bool Accepts(Point point) const override { return box_.Holds(point); }

 private:
  Overlap OverlapWithBox(const Box& box) const override {
    if (!box_.Meets(box)) return Overlap::kNone;
    return box_.Holds(box.low) && box_.Holds(box.high) ? Overlap::kAll : Overlap::kPart;
  }

  Box box_;
};

class Circle final : public FlatRegion {
 public:
  Circle(Point center, double radius) : center_(center), radius_(radius) {}

  bool Accepts(Point point) const override { return BeyondCircle(point, center_, radius_) <= 0; }

 private:
  Overlap OverlapWithBox(const Box& box) const override {
    if (FlatDistance(center_, box) > radius_) return Overlap::kNone;
    return GreatestFlatDistance(center_, box) < radius_ ? Overlap::kAll : Overlap::kPart;
  }

  Point center_;
  double radius_;
};

class Polygon final : public FlatRegion {
 public:
  explicit Polygon(std::vector<Point> vertices)
      : vertices_(std::move(vertices)), bounds_(BoundsOf(vertices_)) {}

  /// Counts the edges that a ray to the right crosses. As in MongoDB, a point on a slanting edge is
  /// inside only if the polygon lies to its left.
  bool Accepts(Point point) const override {
    bool inside = false;
    Point from = vertices_.back();
    for (const Point& to : vertices_) {
      const Box edge = BoundsOf({{from, to}});
      const bool is_on_axis = from.x == to.x || from.y == to.y;
      if (point == to || (is_on_axis && edge.Holds(point))) return true;
      if (point.y > edge.low.y && point.y <= edge.high.y && point.x <= edge.high.x &&
          point.x <= (point.y - from.y) * (to.x - from.x) / (to.y - from.y) + from.x) {
        inside = !inside;
      }
      from = to;
    }
    return inside;
  }

 private:
  /// A box that no edge comes near is all inside or all outside.
  Overlap OverlapWithBox(const Box& box) const override {
    if (!bounds_.Meets(box)) return Overlap::kNone;
    Point from = vertices_.back();
    for (const Point& to : vertices_) {
      if (BoundsOf({{from, to}}).Meets(box)) return Overlap::kPart;
      from = to;
    }
    return Accepts(box.low) ? Overlap::kAll : Overlap::kNone;
  }

  std::vector<Point> vertices_;
  Box bounds_;
};

}  // namespace

Cell Grid::CellOf(Point point) const {
  const auto column_of = [&](double coordinate) {
    const double columns = std::ldexp(1, depth);
    return static_cast<std::uint32_t>(
        std::min((coordinate - min) / (max - min) * columns, columns - 1));
  };
  const std::uint32_t x = column_of(point.x);
  const std::uint32_t y = column_of(point.y);
  Cell cell = Cell::Face(0);
  for (int bit = depth - 1; bit >= 0; --bit) cell = cell.Child((x >> bit & 1) * 2 + (y >> bit & 1));
  return cell;
}

Box Grid::BoundsOf(Cell cell) const {
  constexpr double kRoundingError = 1e-14;
  std::uint32_t x = 0;
  std::uint32_t y = 0;
  for (int level = 1; level <= cell.level(); ++level) {
    x = x * 2 + cell.QuarterAt(level) / 2;
    y = y * 2 + cell.QuarterAt(level) % 2;
  }
  const double width = std::ldexp(max - min, -cell.level());
  const double margin = std::max(std::abs(min), std::abs(max)) * kRoundingError;
  const Point low{min + x * width, min + y * width};
  return {{low.x - margin, low.y - margin}, {low.x + width + margin, low.y + width + margin}};
}

double FlatDistance(Point from, Point to) {
  const double across = from.x - to.x;
  const double up = from.y - to.y;
  if (across == 0 || up == 0) return std::abs(across + up);
  return std::sqrt(across * across + up * up);
}

double FlatDistance(Point from, const Box& box) {
  return FlatDistance(from, Point{std::clamp(from.x, box.low.x, box.high.x),
                                  std::clamp(from.y, box.low.y, box.high.y)});
}

double GreatestFlatDistance(Point from, const Box& box) {
  return FlatDistance(Point(), Point{std::max(from.x - box.low.x, box.high.x - from.x),
                                     std::max(from.y - box.low.y, box.high.y - from.y)});
}

/// Along an axis MongoDB adds the radius instead of subtracting the center, and so rounds in favour
/// of a point that was placed on the circle by the same addition.
double BeyondCircle(Point point, Point center, double radius) {
  const auto along = [&](double a, double b) { return std::max(a, b) - (std::min(a, b) + radius); };
  if (point.x == center.x) return along(point.y, center.y);
  if (point.y == center.y) return along(point.x, center.x);
  return FlatDistance(center, point) - radius;
}

std::unique_ptr<Region> MakeBox(Point corner, Point opposite) {
  return std::make_unique<Rectangle>(BoundsOf({{corner, opposite}}));
}

std::unique_ptr<Region> MakeCircle(Point center, double radius) {
  return std::make_unique<Circle>(center, radius);
}

std::unique_ptr<Region> MakeFlatPolygon(std::vector<Point> vertices) {
  return std::make_unique<Polygon>(std::move(vertices));
}

}  // namespace gemel::document::geo
