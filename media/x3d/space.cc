#include "media/x3d/space.h"

#include <algorithm>
#include <cmath>
#include <glm/gtc/quaternion.hpp>
#include <tuple>

namespace gemel::media::x3d {
namespace {

constexpr std::size_t kPointsPerLeaf = 16;
constexpr int kAxes = 3;

double ReachOf(const Box& box, const Vector& direction) {
  const Vector reach = glm::max(box.min * direction, box.max * direction);
  return reach.x + reach.y + reach.z;
}

/// Points that are spread as the figure is, whichever way it is turned about its own axis.
std::vector<Vector> SamplesOf(const Figure& figure) {
  constexpr int kSamplesPerArc = 4;
  std::vector<Vector> samples = figure.points;
  for (const Arc& arc : figure.arcs) {
    for (int i = 0; i < kSamplesPerArc; ++i) {
      samples.push_back(arc.At(arc.start + arc.sweep * i / kSamplesPerArc));
    }
  }
  const Matrix radii(figure.sphere_radius);
  for (int axis = 0; axis < kAxes && figure.sphere_radius > 0; ++axis) {
    samples.insert(samples.end(), {radii[axis], -radii[axis]});
  }
  return samples;
}

}  // namespace

Matrix MatrixOf(const Rotation& rotation) {
  if (rotation.angle == 0 || glm::length(rotation.axis) == 0) return Matrix(1);
  return glm::mat3_cast(glm::angleAxis(rotation.angle, glm::normalize(rotation.axis)));
}

Rotation RotationOf(const Matrix& matrix) {
  const glm::dquat turn = glm::quat_cast(matrix);
  const Vector axis(turn.x, turn.y, turn.z);
  if (glm::length(axis) == 0) return {};
  return {glm::normalize(axis), 2 * std::atan2(glm::length(axis), turn.w)};
}

Matrix Scaling(const Vector& factors) {
  return {{factors.x, 0, 0}, {0, factors.y, 0}, {0, 0, factors.z}};
}

Placement Placement::Of(const Node& transform) {
  const Matrix scale_axes = MatrixOf(transform.Turn("scaleOrientation"));
  const Matrix linear = MatrixOf(transform.Turn("rotation")) * scale_axes *
                        Scaling(transform.Triple("scale", Vector(1))) * glm::transpose(scale_axes);
  const Vector centre = transform.Point("center");
  return {linear, transform.Point("translation") + centre - linear * centre};
}

void Box::Add(const Vector& point) { Add(Box{point, point}); }

void Box::Add(const Box& other) {
  min = glm::min(min, other.min);
  max = glm::max(max, other.max);
}

bool Box::Contains(const Box& other) const {
  return glm::min(min, other.min) == min && glm::max(max, other.max) == max;
}

Vector Arc::At(double angle) const { return centre + x * std::cos(angle) + y * std::sin(angle); }

double Arc::Reach(const Vector& direction) const {
  const double along_x = glm::dot(direction, x);
  const double along_y = glm::dot(direction, y);
  if (sweep < kFullTurn) {
    const double to_peak = std::atan2(along_y, along_x) - start;
    if (to_peak - kFullTurn * std::floor(to_peak / kFullTurn) > sweep) {
      return std::max(glm::dot(direction, At(start)), glm::dot(direction, At(start + sweep)));
    }
  }
  return glm::dot(direction, centre) + std::sqrt(along_x * along_x + along_y * along_y);
}

Moments::Moments(std::span<const Vector> points) : mass_(points.empty() ? 0 : 1) {
  const double each = 1.0 / static_cast<double>(points.size());
  for (const Vector& point : points) mean_ += point * each;
  for (const Vector& point : points) {
    scatter_ += glm::outerProduct(point - mean_, point - mean_) * each;
  }
}

// Chan's update, which stays exact for a scene that lies far from the origin.
void Moments::Add(const Moments& other, const Placement& placement) {
  if (other.mass_ == 0) return;
  const Vector gap = placement * other.mean_ - mean_;
  const double share = other.mass_ / (mass_ + other.mass_);
  scatter_ += placement.linear * other.scatter_ * glm::transpose(placement.linear) +
              glm::outerProduct(gap, gap) * (mass_ * share);
  mean_ += gap * share;
  mass_ += other.mass_;
}

Hull::Hull(Figure figure) : figure_(std::move(figure)) {
  std::vector<Vector>& points = figure_.points;
  std::ranges::sort(points, {}, [](const Vector& p) { return std::tuple(p.x, p.y, p.z); });
  points.erase(std::unique(points.begin(), points.end()), points.end());
  points.shrink_to_fit();
  moments_ = Moments(SamplesOf(figure_));
  if (!points.empty()) BuildTree(0, points);
}

void Hull::BuildTree(std::size_t branch, std::span<Vector> points) {
  boxes_.resize(std::max(boxes_.size(), branch + 1));
  for (const Vector& point : points) boxes_[branch].Add(point);
  if (points.size() <= kPointsPerLeaf) return;

  const Vector size = boxes_[branch].size();
  int longest = 0;
  for (int axis = 1; axis < kAxes; ++axis) {
    if (size[axis] > size[longest]) longest = axis;
  }
  const std::size_t half = points.size() / 2;
  std::ranges::nth_element(points, points.begin() + half, {},
                           [&](const Vector& point) { return point[longest]; });
  BuildTree(2 * branch + 1, points.first(half));
  BuildTree(2 * branch + 2, points.subspan(half));
}

void Hull::SearchTree(std::size_t branch, std::span<const Vector> points, Search& search) const {
  ++search.effort;
  if (ReachOf(boxes_[branch], search.direction) <= search.furthest) return;
  if (points.size() <= kPointsPerLeaf) {
    for (const Vector& point : points) {
      search.furthest = std::max(search.furthest, glm::dot(point, search.direction));
    }
    search.effort += std::ssize(points);
    return;
  }

  const std::size_t half = points.size() / 2;
  std::pair first(2 * branch + 1, points.first(half));
  std::pair second(2 * branch + 2, points.subspan(half));
  // The more promising half goes first, since it may rule the other out.
  if (ReachOf(boxes_[second.first], search.direction) >
      ReachOf(boxes_[first.first], search.direction)) {
    std::swap(first, second);
  }
  SearchTree(first.first, first.second, search);
  SearchTree(second.first, second.second, search);
}

void Hull::Reach(Search& search) const {
  if (!boxes_.empty()) SearchTree(0, figure_.points, search);
  for (const Arc& arc : figure_.arcs) {
    search.furthest = std::max(search.furthest, arc.Reach(search.direction));
  }
  if (figure_.sphere_radius > 0) {
    search.furthest =
        std::max(search.furthest, figure_.sphere_radius * glm::length(search.direction));
  }
}

std::int64_t Hull::Extend(Box& bounds, const Placement& placement) const {
  const Matrix rows = glm::transpose(placement.linear);
  std::int64_t effort = 0;
  for (int axis = 0; axis < kAxes; ++axis) {
    // Only what lies beyond the present bounds is of interest.
    const double shift = placement.shift[axis];
    Search up{rows[axis], bounds.max[axis] - shift};
    Search down{-rows[axis], shift - bounds.min[axis]};
    Reach(up);
    Reach(down);
    if (up.furthest > bounds.max[axis] - shift) bounds.max[axis] = shift + up.furthest;
    if (down.furthest > shift - bounds.min[axis]) bounds.min[axis] = shift - down.furthest;
    effort += up.effort + down.effort;
  }
  return effort;
}

}  // namespace gemel::media::x3d
