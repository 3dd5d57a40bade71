#include "media/x3d/mesh.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>

namespace gemel::media::x3d {
namespace {

/// Names a place by its cell in a grid over the mesh.
std::uint64_t CellOf(const Vector& corner, const Box& box) {
  constexpr int kBitsPerAxis = 21;
  constexpr double kCells = 1 << (kBitsPerAxis - 1);
  std::uint64_t cell = 0;
  for (int axis = 0; axis < Vector::length(); ++axis) {
    const double fraction = (corner[axis] - box.min[axis]) / box.size()[axis];
    cell = cell << kBitsPerAxis | (std::isnan(fraction) ? 0 : std::llround(fraction * kCells));
  }
  return cell;
}

struct Edge {
  /// The lower cell first.
  std::pair<std::uint64_t, std::uint64_t> ends;
  std::uint32_t face = 0;
  /// 1 if the face runs from the lower cell to the higher, and otherwise -1.
  int direction = 0;
};

struct Shell {
  double volume = 0;
  Box box;
  bool is_open = false;
};

/// Joins faces into shells by union-find, noting which must be turned to agree with their shell.
class Joiner {
 public:
  struct Link {
    std::uint32_t shell = 0;
    /// -1 for a face that must be turned.
    int sign = 1;
  };

  explicit Joiner(std::size_t faces) : links_(faces) {
    for (std::uint32_t face = 0; face < faces; ++face) links_[face].shell = face;
  }

  Link Find(std::uint32_t face) {
    int sign = 1;
    for (; links_[face].shell != face; face = links_[face].shell) {
      const Link above = links_[links_[face].shell];
      links_[face] = {above.shell, links_[face].sign * above.sign};
      sign *= links_[face].sign;
    }
    return {face, sign};
  }

  /// `edges` are those of all the faces that meet along one line.
  void JoinAlong(std::span<const Edge> edges) {
    int balance = 0;
    for (const Edge& edge : edges) balance += edge.direction;
    // Where more than two faces meet and disagree, nothing tells which of them belong together.
    if (balance != 0 && edges.size() != 2) return;
    for (const Edge& edge : edges.subspan(1)) {
      const Link first = Find(edges.front().face);
      const Link other = Find(edge.face);
      if (first.shell == other.shell) continue;
      links_[other.shell] = {first.shell, first.sign * other.sign * (balance == 0 ? 1 : -1)};
    }
  }

 private:
  std::vector<Link> links_;
};

/// `edges` are sorted by their ends.
void ForEachLine(std::span<const Edge> edges, const auto& visit) {
  while (!edges.empty()) {
    std::size_t count = 1;
    while (count < edges.size() && edges[count].ends == edges.front().ends) ++count;
    visit(edges.first(count));
    edges = edges.subspan(count);
  }
}

std::vector<Edge> EdgesOf(const std::vector<std::span<const Vector>>& faces, const Box& box) {
  std::vector<Edge> edges;
  for (std::uint32_t face = 0; face < faces.size(); ++face) {
    std::uint64_t from = CellOf(faces[face].back(), box);
    for (const Vector& corner : faces[face]) {
      const std::uint64_t to = CellOf(corner, box);
      if (from != to) edges.push_back({std::minmax(from, to), face, from < to ? 1 : -1});
      from = to;
    }
  }
  std::ranges::stable_sort(edges, {}, &Edge::ends);
  return edges;
}

double SignedVolume(std::span<const Vector> face, const Vector& apex) {
  constexpr double kTetrahedraPerBox = 6;
  double volume = 0;
  for (std::size_t i = 2; i < face.size(); ++i) {
    volume += glm::dot(face[0] - apex, glm::cross(face[i - 1] - apex, face[i] - apex));
  }
  return volume / kTetrahedraPerBox;
}

std::vector<Shell> ClosedShells(const std::vector<std::span<const Vector>>& faces, const Box& box) {
  const std::vector<Edge> edges = EdgesOf(faces, box);
  Joiner joiner(faces.size());
  ForEachLine(edges, [&](std::span<const Edge> line) { joiner.JoinAlong(line); });

  std::map<std::uint32_t, Shell> shells;
  for (std::uint32_t face = 0; face < faces.size(); ++face) {
    const auto [id, sign] = joiner.Find(face);
    Shell& shell = shells[id];
    shell.volume += sign * SignedVolume(faces[face], faces[id].front());
    for (const Vector& corner : faces[face]) shell.box.Add(corner);
  }
  ForEachLine(edges, [&](std::span<const Edge> line) {
    std::map<std::uint32_t, int> balances;
    for (const Edge& edge : line) {
      const auto [id, sign] = joiner.Find(edge.face);
      balances[id] += sign * edge.direction;
    }
    for (const auto& [id, balance] : balances) shells[id].is_open |= balance != 0;
  });

  std::vector<Shell> closed;
  for (const auto& [id, shell] : shells) {
    if (!shell.is_open) closed.push_back(shell);
  }
  return closed;
}

double VolumeOf(std::vector<Shell> shells) {
  // Only the largest shells can have cavities, which keeps this linear.
  constexpr std::size_t kMostContainers = 256;
  std::ranges::stable_sort(shells, std::greater(),
                           [](const Shell& shell) { return std::abs(shell.volume); });
  double volume = 0;
  for (std::size_t i = 0; i < shells.size(); ++i) {
    const auto larger = std::span(shells).first(std::min(i, kMostContainers));
    const auto outermost = std::ranges::find_if(
        larger, [&](const Shell& other) { return other.box.Contains(shells[i].box); });
    const bool is_cavity = outermost != larger.end() && outermost->volume * shells[i].volume < 0;
    volume += (is_cavity ? -1 : 1) * std::abs(shells[i].volume);
  }
  return std::max(volume, 0.0);
}

}  // namespace

void Mesh::AddFace(std::span<const Vector> corners) {
  if (corners.size() < 3) return;
  corners_.insert(corners_.end(), corners.begin(), corners.end());
  face_sizes_.push_back(corners.size());
}

Figure Mesh::ToFigure() && {
  Box box;
  for (const Vector& corner : corners_) box.Add(corner);
  std::vector<std::span<const Vector>> faces;
  std::span<const Vector> rest = corners_;
  for (const std::size_t size : face_sizes_) {
    faces.push_back(rest.first(size));
    rest = rest.subspan(size);
  }
  const double volume = VolumeOf(ClosedShells(faces, box));
  return {.points = std::move(corners_), .volume = volume};
}

}  // namespace gemel::media::x3d
