// The mathematics of placing a figure, and of measuring it where it lands.
//
// Bounds are tight because they come from the figure's reach: how far it extends in a direction.
// A figure that is placed by the matrix M reaches as far along the world's x axis as it does, at
// home, along M's first row. For points, arcs and spheres that has an exact answer, so a turned
// cylinder gets the bounds of its two rims and not those of a turned box.
#pragma once

#include <cstdint>
#include <glm/geometric.hpp>
#include <glm/mat3x3.hpp>
#include <limits>
#include <numbers>
#include <span>
#include <vector>

#include "media/x3d/node.h"

namespace gemel::media::x3d {

using Matrix = glm::dmat3;

inline constexpr double kFullTurn = 2 * std::numbers::pi;

Matrix MatrixOf(const Rotation& rotation);
/// The matrix must be a rotation.
Rotation RotationOf(const Matrix& matrix);
Matrix Scaling(const Vector& factors);

/// An affine map from a node's coordinates to its parent's, or to the world's.
struct Placement {
  Matrix linear{1};
  Vector shift{0};

  /// From the five fields of a Transform: T * C * R * SR * S * -SR * -C.
  static Placement Of(const Node& transform);

  Vector operator*(const Vector& point) const { return linear * point + shift; }
  Placement operator*(const Placement& inner) const {
    return {linear * inner.linear, *this * inner.shift};
  }
};

struct Box {
  Vector min{std::numeric_limits<double>::infinity()};
  Vector max{-std::numeric_limits<double>::infinity()};

  bool empty() const { return min.x > max.x; }
  Vector size() const { return max - min; }
  Vector centre() const { return (min + max) / 2.0; }
  void Add(const Vector& point);
  void Add(const Box& other);
  bool Contains(const Box& other) const;
};

/// The points centre + x cos(a) + y sin(a), for `a` from `start` to `start + sweep`.
struct Arc {
  Vector centre{0};
  Vector x{0};
  Vector y{0};
  double start = 0;
  double sweep = kFullTurn;

  Vector At(double angle) const;
  double Reach(const Vector& direction) const;
};

/// The mean and covariance of a mass. They follow it when it is moved or turned, which bounds do
/// not, so they can tell that two scenes are the same arrangement.
class Moments {
 public:
  Moments() = default;
  /// A unit mass, shared equally by the points.
  explicit Moments(std::span<const Vector> points);

  void Add(const Moments& other, const Placement& placement);
  Matrix Covariance() const { return mass_ == 0 ? Matrix(0) : scatter_ / mass_; }

 private:
  double mass_ = 0;
  Vector mean_{0};
  Matrix scatter_{0};
};

/// A geometry node, as far as measuring goes. It lies within the convex hull of its points, its
/// arcs and a sphere around the origin, and touches all of them.
struct Figure {
  std::vector<Vector> points;
  std::vector<Arc> arcs;
  double sphere_radius = 0;
  /// Zero unless it is a solid.
  double volume = 0;
};

/// A figure, made ready to be placed millions of times.
class Hull {
 public:
  explicit Hull(Figure figure);

  double volume() const { return figure_.volume; }
  const Moments& moments() const { return moments_; }

  /// Grows `bounds` to hold the placed figure. Returns how many points it had to look at.
  std::int64_t Extend(Box& bounds, const Placement& placement) const;

 private:
  struct Search {
    Vector direction;
    double furthest = 0;
    std::int64_t effort = 0;
  };

  void BuildTree(std::size_t branch, std::span<Vector> points);
  void SearchTree(std::size_t branch, std::span<const Vector> points, Search& search) const;
  void Reach(Search& search) const;

  Figure figure_;
  Moments moments_;
  /// A tree over the points. The halves of branch i are 2i + 1 and 2i + 2.
  std::vector<Box> boxes_;
};

}  // namespace gemel::media::x3d
