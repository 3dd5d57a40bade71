// The volume that polygons enclose.
//
// Faces that share edges form a shell, and a shell is a solid if it is closed: every edge is run
// through as often in one direction as in the other. Its volume is then the sum of the signed
// tetrahedra between its faces and any one point. Faces that were wound the wrong way are turned
// first. A shell that is wound against a larger one, and lies inside that one's box, is a cavity.
//
// Corners count as one when they are within a millionth of the mesh's size. A corner in the middle
// of another face's edge leaves the shell open.
#pragma once

#include <span>
#include <vector>

#include "media/x3d/space.h"

namespace gemel::media::x3d {

class Mesh {
 public:
  /// Fewer than three corners make no face.
  void AddFace(std::span<const Vector> corners);

  Figure ToFigure() &&;

 private:
  std::vector<Vector> corners_;
  std::vector<std::size_t> face_sizes_;
};

}  // namespace gemel::media::x3d
