// A geospatial index is a quadtree laid out along one line, so that an ordinary ordered store can
// hold it.
//
// The world is a square (2d), or the six faces of a cube projected onto the sphere (2dsphere, by
// S2). Each cell splits into four. A cell's number spells the way down to it, and then its depth:
//
//   face (3 bits)  quarter (2 bits) for each level, padded with zeros (56 in all)  level (5 bits)
//
// So a cell sorts just before everything inside it, and "all that lies in this cell" is one range
// of keys. A point is filed under the smallest cell that holds it, and any other shape under a few
// cells that cover it.
#pragma once

#include <cstdint>

namespace gemel::document::geo {

/// On the sphere, x is the longitude and y the latitude, in degrees.
struct Point {
  double x = 0;
  double y = 0;

  bool operator==(const Point&) const = default;
  bool is_on_sphere() const { return x >= -180 && x <= 180 && y >= -90 && y <= 90; }
};

struct Box {
  Point low;
  Point high;

  bool Holds(Point point) const {
    return low.x <= point.x && point.x <= high.x && low.y <= point.y && point.y <= high.y;
  }
  bool Meets(const Box& other) const {
    return low.x <= other.high.x && other.low.x <= high.x && low.y <= other.high.y &&
           other.low.y <= high.y;
  }
};

class Cell {
 public:
  /// Cells of this level are about 3 cm wide on the Earth.
  static constexpr int kMaxLevel = 28;
  static constexpr int kQuarters = 4;

  explicit Cell(std::uint64_t number) : number_(number) {}
  /// The cell of `level` that `way` leads through. `way` is laid out like a number.
  Cell(std::uint64_t way, int level) : number_((way & ~(SpanOf(level) - 1)) | level) {}
  static Cell Face(int face) { return Cell(face * SpanOf(0)); }

  std::uint64_t number() const { return number_; }
  int level() const { return static_cast<int>(number_ % SpanOf(kMaxLevel)); }
  std::uint64_t way() const { return number_ - level(); }
  /// The first number after those of the cells inside this one.
  std::uint64_t end() const { return way() + SpanOf(level()); }

  Cell Child(int quarter) const { return {way() + quarter * SpanOf(level() + 1), level() + 1}; }
  /// Which quarter was taken on the way from the level above `level`.
  int QuarterAt(int level) const { return static_cast<int>(number_ / SpanOf(level) % kQuarters); }

 private:
  static constexpr int kLevelBits = 5;

  static constexpr std::uint64_t SpanOf(int level) {
    return std::uint64_t{1} << (2 * (kMaxLevel - level) + kLevelBits);
  }

  std::uint64_t number_;
};

struct Grid {
  bool spherical = false;
  /// The edges of a flat grid, the same for both axes.
  double min = -180;
  double max = 180;
  /// The level of the cells that points are filed under.
  int depth = Cell::kMaxLevel;

  int faces() const { return spherical ? 6 : 1; }

  // These are for a flat grid.
  Box bounds() const { return {{min, min}, {max, max}}; }
  Cell CellOf(Point point) const;
  /// A little too large, so that rounding loses no point.
  Box BoundsOf(Cell cell) const;
};

}  // namespace gemel::document::geo
