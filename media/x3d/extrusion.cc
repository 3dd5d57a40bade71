// An Extrusion sweeps a cross-section along a spine. At each point of the spine the section is
// scaled, turned, and laid in a plane that follows the spine's bends (ISO/IEC 19775-1, 13.3.5).
#include <algorithm>
#include <array>
#include <cmath>

#include "media/x3d/geometry.h"
#include "media/x3d/mesh.h"

namespace gemel::media::x3d {
namespace {

/// Perpendicular to both, or zero if they are as good as parallel.
Vector NormalTo(const Vector& first, const Vector& second) {
  constexpr double kSmallestSine = 1e-9;
  const Vector normal = glm::cross(first, second);
  const bool is_bent =
      glm::length(normal) > kSmallestSine * glm::length(first) * glm::length(second);
  return is_bent ? glm::normalize(normal) : Vector(0);
}

/// The shortest turn that takes the y axis along a straight spine.
Matrix PlaneAcross(const Vector& direction) {
  const Vector up(0, 1, 0);
  const Vector axis = NormalTo(up, direction);
  const double angle = std::atan2(glm::length(glm::cross(up, direction)), direction.y);
  return MatrixOf({axis == Vector(0) ? Vector(1, 0, 0) : axis, angle});
}

/// The axes of each point's plane. No point of `spine` repeats the one before it.
std::vector<Matrix> PlanesAlong(const std::vector<Vector>& spine) {
  if (spine.size() == 1) return {Matrix(1)};
  const std::size_t last = spine.size() - 1;
  const bool is_closed = spine.front() == spine.back();
  std::vector<Vector> tangents;
  std::vector<Vector> normals;
  for (std::size_t i = 0; i <= last; ++i) {
    const Vector& before = spine[i > 0 ? i - 1 : is_closed ? last - 1 : 0];
    const Vector& after = spine[i < last ? i + 1 : is_closed ? 1 : last];
    tangents.push_back(before == after ? spine[i] - before : after - before);
    normals.push_back(NormalTo(after - spine[i], before - spine[i]));
  }

  const auto first_bend = std::ranges::find_if(normals, [](auto& z) { return z != Vector(0); });
  if (first_bend == normals.end()) {
    return std::vector<Matrix>(spine.size(), PlaneAcross(spine[1] - spine[0]));
  }
  std::vector<Matrix> planes;
  Vector z = *first_bend;
  for (std::size_t i = 0; i <= last; ++i) {
    // A straight stretch keeps the axis that it came with, and no bend flips it over.
    if (normals[i] != Vector(0)) z = glm::dot(normals[i], z) < 0 ? -normals[i] : normals[i];
    const Vector y = glm::normalize(tangents[i]);
    planes.emplace_back(NormalTo(y, z), y, z);
  }
  if (is_closed) planes.back() = planes.front();
  return planes;
}

/// Pairs of numbers, as x and z.
std::vector<Vector> InPairs(const std::vector<double>& numbers) {
  std::vector<Vector> pairs;
  for (std::size_t i = 0; i < numbers.size(); i += 2)
    pairs.emplace_back(numbers[i], 0, numbers[i + 1]);
  return pairs;
}

/// A list that is shorter than the spine goes on with its last value.
template <class T>
T ValueAt(const std::vector<T>& values, std::size_t i, const T& usual) {
  return values.empty() ? usual : values[std::min(i, values.size() - 1)];
}

}  // namespace

Figure ExtrusionFigure(const Node& node, Vertices& vertices) {
  std::vector<Vector> spine = node.Points("spine");
  if (spine.empty()) spine = {{0, 0, 0}, {0, 1, 0}};
  std::vector<Vector> section = InPairs(node.Lengths("crossSection", 2));
  if (section.empty()) section = InPairs({1, 1, 1, -1, -1, -1, -1, 1, 1, 1});
  const std::vector<Vector> scales = InPairs(node.Numbers("scale", 2));
  const std::vector<Rotation> orientations = node.Rotations("orientation");
  constexpr std::size_t kCornersPerQuad = 4;
  vertices.Spend(node, kCornersPerQuad * spine.size() * section.size());

  std::vector<Vector> distinct;
  std::ranges::unique_copy(spine, std::back_inserter(distinct));
  const std::vector<Matrix> planes = PlanesAlong(distinct);

  Mesh mesh;
  std::vector<Vector> previous;
  for (std::size_t i = 0, plane = 0; i < spine.size(); ++i) {
    if (i > 0 && spine[i] != spine[i - 1]) ++plane;
    const Placement placement{planes[plane] * MatrixOf(ValueAt(orientations, i, {})) *
                                  Scaling(ValueAt(scales, i, Vector(1))),
                              spine[i]};
    std::vector<Vector> ring;
    ring.reserve(section.size());
    for (const Vector& point : section) ring.push_back(placement * point);

    if (i == 0 && node.Flag("beginCap", true))
      mesh.AddFace(std::vector(ring.rbegin(), ring.rend()));
    for (std::size_t j = 1; j < previous.size(); ++j) {
      mesh.AddFace(std::array{previous[j - 1], previous[j], ring[j], ring[j - 1]});
    }
    previous = std::move(ring);
  }
  if (node.Flag("endCap", true)) mesh.AddFace(previous);
  return std::move(mesh).ToFigure();
}

}  // namespace gemel::media::x3d
