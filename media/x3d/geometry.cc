#include "media/x3d/geometry.h"

#include <fmt/core.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "document_layer/bson/value.h"
#include "media/x3d/mesh.h"

namespace gemel::media::x3d {
namespace {

using std::numbers::pi;
using Run = std::span<const Vector>;

constexpr std::size_t kMostCorners = 20'000'000;

// Primitives. One with a part switched off is open, and so has no volume.

Figure BoxFigure(const Node& node, Vertices&) {
  const Vector size = node.Point("size", Vector(2));
  Figure figure{.volume = std::abs(size.x * size.y * size.z)};
  for (const double x : {-0.5, 0.5}) {
    for (const double y : {-0.5, 0.5}) {
      for (const double z : {-0.5, 0.5}) figure.points.push_back(size * Vector(x, y, z));
    }
  }
  return figure;
}

Figure SphereFigure(const Node& node, Vertices&) {
  const double radius = std::abs(node.Length("radius", 1));
  return {
      .points = {Vector(0)}, .sphere_radius = radius, .volume = 4 * pi * std::pow(radius, 3) / 3};
}

Arc Rim(double radius, double y) { return {{0, y, 0}, {radius, 0, 0}, {0, 0, radius}}; }

Figure CylinderFigure(const Node& node, Vertices&) {
  const double radius = node.Length("radius", 1);
  const double height = node.Length("height", 2);
  const bool side = node.Flag("side", true);
  const bool top = node.Flag("top", true);
  const bool bottom = node.Flag("bottom", true);
  Figure figure;
  if (side || top) figure.arcs.push_back(Rim(radius, height / 2));
  if (side || bottom) figure.arcs.push_back(Rim(radius, -height / 2));
  if (side && top && bottom) figure.volume = pi * radius * radius * std::abs(height);
  return figure;
}

Figure ConeFigure(const Node& node, Vertices&) {
  const double radius = node.Length("bottomRadius", 1);
  const double height = node.Length("height", 2);
  const bool side = node.Flag("side", true);
  const bool bottom = node.Flag("bottom", true);
  Figure figure;
  if (side) figure.points.emplace_back(0, height / 2, 0);
  if (side || bottom) figure.arcs.push_back(Rim(radius, -height / 2));
  if (side && bottom) figure.volume = pi * radius * radius * std::abs(height) / 3;
  return figure;
}

// Flat figures, in the plane z = 0.

Arc Circle(double radius) { return {Vector(0), {radius, 0, 0}, {0, radius, 0}}; }

Figure CircleFigure(const Node& node, Vertices&) {
  return {.arcs = {Circle(node.Length("radius", 1))}};
}

Figure DiskFigure(const Node& node, Vertices&) {
  return {.arcs = {Circle(node.Length("outerRadius", 1))}};
}

Figure ArcFigure(const Node& node, Vertices&) {
  Arc arc = Circle(node.Length("radius", 1));
  arc.start = node.Angle("startAngle", 0);
  // It runs anticlockwise, and equal angles make a whole circle.
  arc.sweep = std::fmod(node.Angle("endAngle", pi / 2) - arc.start, kFullTurn);
  if (arc.sweep <= 0) arc.sweep += kFullTurn;
  Figure figure{.arcs = {arc}};
  if (node.type() == "ArcClose2D" &&
      node.Strings("closureType") != std::vector<std::string>{"CHORD"}) {
    figure.points.emplace_back(0);
  }
  return figure;
}

void AddRectangle(Figure& figure, const Vector& corner, const Vector& opposite) {
  figure.points.insert(figure.points.end(),
                       {corner, opposite, {corner.x, opposite.y, 0}, {opposite.x, corner.y, 0}});
}

std::vector<Vector> FlatPoints(const Node& node, const char* field) {
  const std::vector<double> numbers = node.Lengths(field, 2);
  std::vector<Vector> points;
  for (std::size_t i = 0; i < numbers.size(); i += 2)
    points.emplace_back(numbers[i], numbers[i + 1], 0);
  return points;
}

Figure RectangleFigure(const Node& node, Vertices&) {
  const std::vector<Vector> size = FlatPoints(node, "size");
  if (size.size() > 1) node.Refuse("has too many numbers in 'size'");
  const Vector corner = size.empty() ? Vector(1, 1, 0) : size.front() / 2.0;
  Figure figure;
  AddRectangle(figure, corner, -corner);
  return figure;
}

/// Where a stretch of this length starts, by a FontStyle's word for it.
double JustifiedStart(std::string_view justify, double length) {
  if (justify == "MIDDLE") return -length / 2;
  return justify == "END" ? -length : 0;
}

// No font is at hand, so each character is taken to be 0.6 as wide as it is high.
Figure TextFigure(const Node& node, Vertices&) {
  constexpr double kCharacterWidth = 0.6;
  const Node plain{.source = node.source};
  const Node* given_style = node.Find({"FontStyle"});
  const Node& style = given_style != nullptr ? *given_style : plain;
  const double size = style.Length("size", 1);
  const double pitch = size * style.Number("spacing", 1);
  const bool is_horizontal = style.Flag("horizontal", true);
  const Vector rightwards(style.Flag("leftToRight", true) ? 1 : -1, 0, 0);
  const Vector downwards(0, style.Flag("topToBottom", true) ? -1 : 1, 0);
  const Vector along = is_horizontal ? rightwards : downwards;
  const Vector across = is_horizontal ? downwards : rightwards;
  std::vector<std::string> justify = style.Strings("justify");
  justify.resize(2);

  const std::vector<std::string> lines = node.Strings("string");
  std::vector<double> lengths = node.Lengths("length");
  lengths.resize(lines.size());
  double longest = 0;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const auto characters = static_cast<double>(
        std::ranges::count_if(lines[i], std::not_fn(document::bson::ContinuesCharacter)));
    if (lengths[i] <= 0) lengths[i] = characters * size * (is_horizontal ? kCharacterWidth : 1);
    longest = std::max(longest, lengths[i]);
  }
  const double limit = node.Length("maxExtent", 0);
  const double squeeze = limit > 0 && longest > limit ? limit / longest : 1;

  double edge = JustifiedStart(justify[1], size + pitch * (static_cast<double>(lines.size()) - 1));
  // FIRST puts the first line's baseline on the x axis.
  if ((justify[1].empty() || justify[1] == "FIRST") && across.y < 0) edge = -size;
  Figure figure;
  for (const double full_length : lengths) {
    const double length = full_length * squeeze;
    const Vector corner = along * JustifiedStart(justify[0], length) + across * edge;
    if (length > 0) AddRectangle(figure, corner, corner + along * length + across * size);
    edge += pitch;
  }
  return figure;
}

Figure ElevationFigure(const Node& node, Vertices& vertices) {
  const std::size_t columns = std::max(node.Integer("xDimension", 0), 0);
  const std::size_t rows = std::max(node.Integer("zDimension", 0), 0);
  if (columns < 2 || rows < 2) return {};
  vertices.Spend(node, columns * rows);
  const Vector spacing(node.Length("xSpacing", 1), 1, node.Length("zSpacing", 1));
  const std::vector<double> heights = node.Lengths("height");
  if (heights.empty()) {  // It is flat, so its corners stand for all its points.
    const Vector far = spacing * Vector(columns - 1, 0, rows - 1);
    return {.points = {Vector(0), {far.x, 0, 0}, {0, 0, far.z}, far}};
  }
  if (heights.size() < columns * rows) {
    node.Refuse(fmt::format("has {} heights for {} points", heights.size(), columns * rows));
  }
  Figure figure;
  for (std::size_t i = 0; i < columns * rows; ++i) {
    const std::size_t row = i / columns;
    figure.points.push_back(spacing * Vector(i % columns, heights[i], row));
  }
  return figure;
}

// Sets of points, lines and faces. Each kind cuts its points into runs in one of three ways, and
// makes of each run one of six things.

enum class Cut { kNone, kAtNegativeIndexes, kByCounts };
enum class Draw { kDots, kPolygon, kTriangles, kQuads, kFan, kStrip };

void AddFaces(Mesh& mesh, Run run, Draw draw) {
  if (draw == Draw::kPolygon) {
    mesh.AddFace(run);
  } else if (draw == Draw::kTriangles || draw == Draw::kQuads) {
    const std::size_t size = draw == Draw::kTriangles ? 3 : 4;
    for (; run.size() >= size; run = run.subspan(size)) mesh.AddFace(run.first(size));
  } else {
    for (std::size_t i = 2; i < run.size(); ++i) {
      std::array triangle{run[draw == Draw::kFan ? 0 : i - 2], run[i - 1], run[i]};
      if (draw == Draw::kStrip && i % 2 == 1) std::swap(triangle[0], triangle[1]);
      mesh.AddFace(triangle);
    }
  }
}

struct SetKind {
  std::string_view type;
  Cut cut;
  /// The field with the indexes or the counts.
  const char* field;
  Draw draw;
};

constexpr std::array kSetKinds{
    SetKind{"PointSet", Cut::kNone, "", Draw::kDots},
    SetKind{"LineSet", Cut::kByCounts, "vertexCount", Draw::kDots},
    SetKind{"IndexedLineSet", Cut::kAtNegativeIndexes, "coordIndex", Draw::kDots},
    SetKind{"IndexedFaceSet", Cut::kAtNegativeIndexes, "coordIndex", Draw::kPolygon},
    SetKind{"TriangleSet", Cut::kNone, "", Draw::kTriangles},
    SetKind{"IndexedTriangleSet", Cut::kAtNegativeIndexes, "index", Draw::kTriangles},
    SetKind{"QuadSet", Cut::kNone, "", Draw::kQuads},
    SetKind{"IndexedQuadSet", Cut::kAtNegativeIndexes, "index", Draw::kQuads},
    SetKind{"TriangleFanSet", Cut::kByCounts, "fanCount", Draw::kFan},
    SetKind{"IndexedTriangleFanSet", Cut::kAtNegativeIndexes, "index", Draw::kFan},
    SetKind{"TriangleStripSet", Cut::kByCounts, "stripCount", Draw::kStrip},
    SetKind{"IndexedTriangleStripSet", Cut::kAtNegativeIndexes, "index", Draw::kStrip},
};

void VisitRuns(const Node& node, const SetKind& kind, Run points,
               const std::function<void(Run)>& visit) {
  const auto require_point = [&](std::int64_t index) {
    if (index < std::ssize(points)) return;
    node.Refuse(fmt::format("asks in '{}' for point {}, but the last is {}", kind.field, index,
                            points.size() - 1));
  };

  if (kind.cut == Cut::kNone) {
    visit(points);
  } else if (kind.cut == Cut::kByCounts) {
    std::int64_t start = 0;
    for (const std::int32_t count : node.Integers(kind.field)) {
      if (count < 0) node.Refuse(fmt::format("has a negative count in '{}'", kind.field));
      require_point(start + count - 1);
      visit(points.subspan(start, count));
      start += count;
    }
  } else {
    std::vector<Vector> run;
    for (const std::int32_t index : node.Integers(kind.field)) {
      require_point(index);
      if (index >= 0) {
        run.push_back(points[index]);
      } else {
        visit(run);
        run.clear();
      }
    }
    visit(run);
  }
}

Figure SetFigure(const Node& node, const SetKind& kind, Vertices& vertices) {
  const std::vector<Vector>& points = vertices.PointsOf(node);
  if (points.empty()) return {};
  Figure dots;
  Mesh mesh;
  VisitRuns(node, kind, points, [&](Run run) {
    vertices.Spend(node, run.size());
    if (kind.draw == Draw::kDots) {
      dots.points.insert(dots.points.end(), run.begin(), run.end());
    } else {
      AddFaces(mesh, run, kind.draw);
    }
  });
  return kind.draw == Draw::kDots ? dots : std::move(mesh).ToFigure();
}

struct OtherKind {
  std::string_view type;
  Figure (*figure)(const Node&, Vertices&);
};

constexpr std::array kOtherKinds{
    OtherKind{"Box", BoxFigure},
    OtherKind{"Sphere", SphereFigure},
    OtherKind{"Cylinder", CylinderFigure},
    OtherKind{"Cone", ConeFigure},
    OtherKind{"Extrusion", ExtrusionFigure},
    OtherKind{"ElevationGrid", ElevationFigure},
    OtherKind{"Text", TextFigure},
    OtherKind{"Arc2D", ArcFigure},
    OtherKind{"ArcClose2D", ArcFigure},
    OtherKind{"Circle2D", CircleFigure},
    OtherKind{"Disk2D", DiskFigure},
    OtherKind{"Rectangle2D", RectangleFigure},
    OtherKind{"Polyline2D",
              [](const Node& node, Vertices&) { return Figure{FlatPoints(node, "lineSegments")}; }},
    OtherKind{"Polypoint2D",
              [](const Node& node, Vertices&) { return Figure{FlatPoints(node, "point")}; }},
    OtherKind{"TriangleSet2D",
              [](const Node& node, Vertices&) { return Figure{FlatPoints(node, "vertices")}; }},
};

/// Lines and points catch no light.
constexpr std::array<std::string_view, 7> kUnlitTypes{
    "PointSet", "LineSet", "IndexedLineSet", "Arc2D", "Circle2D", "Polyline2D", "Polypoint2D"};

/// Which of its colours each corner or face has. Nothing if they simply come in order.
std::optional<std::vector<std::int32_t>> ColourIndexes(const Node& geometry) {
  if (!geometry.Text("colorIndex").empty()) return geometry.Integers("colorIndex");
  const auto kind = std::ranges::find(kSetKinds, geometry.type(), &SetKind::type);
  if (kind == kSetKinds.end() || kind->cut != Cut::kAtNegativeIndexes) return std::nullopt;
  std::vector<std::int32_t> corners = geometry.Integers(kind->field);
  if (geometry.Flag("colorPerVertex", true)) return corners;
  if (kind->field != std::string_view("coordIndex")) return std::nullopt;
  // Each face or line takes the next colour, and any that are left over are not seen.
  std::vector<std::int32_t> faces;
  for (std::size_t i = 0; i < corners.size(); ++i) {
    const bool starts_face = corners[i] >= 0 && (i == 0 || corners[i - 1] < 0);
    if (starts_face) faces.push_back(static_cast<std::int32_t>(faces.size()));
  }
  return faces;
}

}  // namespace

const std::vector<Vector>& Vertices::PointsOf(const Node& geometry) {
  const Node* list = geometry.Find({"Coordinate", "CoordinateDouble"});
  const auto [entry, is_new] = points_.try_emplace(list);
  if (is_new && list != nullptr) entry->second = list->Points("point");
  return entry->second;
}

const std::vector<Colour>& Vertices::ColoursOf(const Node& geometry) {
  const Node* list = geometry.Find({"Color", "ColorRGBA"});
  const auto [entry, is_new] = colours_.try_emplace(list);
  if (is_new && list != nullptr) {
    const std::size_t channels = list->type() == "Color" ? 3 : 4;
    const std::vector<double> numbers = list->Numbers("color", channels);
    for (std::size_t i = 0; i < numbers.size(); i += channels) {
      entry->second.push_back(Colour::FromFractions(numbers[i], numbers[i + 1], numbers[i + 2]));
    }
  }
  return entry->second;
}

void Vertices::Spend(const Node& geometry, std::size_t corners) {
  corners_ += corners;
  if (corners_ > kMostCorners) {
    geometry.Refuse(fmt::format("takes the scene past the limit of {} corners", kMostCorners));
  }
}

std::string TypeSpelt(const std::string& typed) {
  const auto is_typed = [&](const auto& kind) {
    return strcasecmp(std::string(kind.type).c_str(), typed.c_str()) == 0;
  };
  if (const auto set = std::ranges::find_if(kSetKinds, is_typed); set != kSetKinds.end()) {
    return std::string(set->type);
  }
  const auto other = std::ranges::find_if(kOtherKinds, is_typed);
  return other == kOtherKinds.end() ? typed : std::string(other->type);
}

bool IsKnownGeometry(std::string_view type) {
  return std::ranges::count(kSetKinds, type, &SetKind::type) > 0 ||
         std::ranges::count(kOtherKinds, type, &OtherKind::type) > 0;
}

std::optional<Figure> FigureOf(const Node& geometry, Vertices& vertices) {
  if (geometry.Find({"GeoCoordinate"}) != nullptr) return std::nullopt;
  const auto set = std::ranges::find(kSetKinds, geometry.type(), &SetKind::type);
  if (set != kSetKinds.end()) return SetFigure(geometry, *set, vertices);
  const auto other = std::ranges::find(kOtherKinds, geometry.type(), &OtherKind::type);
  if (other != kOtherKinds.end()) return other->figure(geometry, vertices);
  return std::nullopt;
}

Palette OwnColoursOf(const Node& geometry, Vertices& vertices) {
  const std::vector<Colour>& colours = vertices.ColoursOf(geometry);
  if (colours.empty()) return {};
  Palette palette;
  if (const auto indexes = ColourIndexes(geometry)) {
    for (const std::int32_t index : *indexes) {
      if (index >= 0 && index < std::ssize(colours)) ++palette[colours[index]];
    }
  } else {
    const std::size_t points = vertices.PointsOf(geometry).size();
    const std::size_t seen = points == 0 ? colours.size() : std::min(points, colours.size());
    vertices.Spend(geometry, seen);
    for (const Colour& colour : std::span(colours).first(seen)) ++palette[colour];
  }
  return MergedByBin(palette);
}

Colour MaterialColourOf(const Node& shape, const Node& geometry) {
  constexpr double kUsualGrey = 0.8;
  const Node* appearance = shape.Find({"Appearance"});
  const Node* material =
      appearance == nullptr
          ? nullptr
          : appearance->Find({"Material", "TwoSidedMaterial", "PhysicalMaterial", "UnlitMaterial"});
  // With no material, lighting is off and the shape is white.
  if (material == nullptr) return Colour::FromFractions(1, 1, 1);
  Vector colour;
  if (material->type() == "UnlitMaterial") {
    colour = material->Triple("emissiveColor", Vector(1));
  } else if (std::ranges::count(kUnlitTypes, geometry.type()) > 0) {
    colour = material->Triple("emissiveColor", Vector(0));
  } else if (material->type() == "PhysicalMaterial") {
    colour = material->Triple("baseColor", Vector(1));
  } else {
    colour = material->Triple("diffuseColor", Vector(kUsualGrey));
  }
  return Colour::FromFractions(colour.x, colour.y, colour.z);
}

}  // namespace gemel::media::x3d
