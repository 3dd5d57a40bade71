#include "document_layer/geo/geo_index.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "document_layer/arguments.h"
#include "document_layer/error.h"
#include "document_layer/geo/locations.h"
#include "document_layer/geo/sphere.h"

namespace gemel::document::geo {
namespace {

using bson::Document;
using bson::Value;

constexpr std::int32_t kSphereVersion = 3;
constexpr std::int64_t kDefaultBits = 26;
constexpr std::int64_t kMaxBits = 32;
constexpr Code kCannotExtractKeys = Location(16755);

std::size_t CountKind(Document key_pattern, const char* kind) {
  std::size_t count = 0;
  for (const bson::Field& field : key_pattern) count += field.value.IsIdenticalTo(kind) ? 1 : 0;
  return count;
}

void AddSphereOptions(Arguments& options, bson::Builder& specification) {
  const std::int64_t version = options.TakeInteger("2dsphereIndexVersion").value_or(kSphereVersion);
  if (version < 1 || version > kSphereVersion) {
    Fail(Code::kCannotCreateIndex, "there is no 2dsphereIndexVersion {}", version);
  }
  if (version == 1) Unsupported("2dsphereIndexVersion 1");
  specification.Add("2dsphereIndexVersion", Value::Integer(version));
  // These tune MongoDB's coverings, and change no answer.
  for (const std::string_view name : {"coarsestIndexedLevel", "finestIndexedLevel"}) {
    if (const auto level = options.TakeInteger(name))
      specification.Add(name, Value::Integer(*level));
  }
}

void AddFlatOptions(Arguments& options, bson::Builder& specification) {
  if (const auto bits = options.TakeInteger("bits"))
    specification.Add("bits", Value::Integer(*bits));
  for (const std::string_view name : {"min", "max"}) {
    if (options.TakeInteger(name)) specification.Add(name, options.Take(name).ToDouble());
  }
}

Placement PlacePair(Document pair, const Grid& grid) {
  if (pair.CountFields() < 2) Fail(Location(13068), "a location needs two coordinates");
  auto coordinates = pair.begin();
  const Value x = (*coordinates).value;
  const Value y = (*++coordinates).value;
  if (!x.is_number() || !y.is_number()) Fail(Location(13026), "a 2d index holds pairs of numbers");
  const Point point{x.ToDouble(), y.ToDouble()};
  if (!grid.bounds().Holds(point)) {
    Fail(Location(13027), "point not in interval of [ {}, {} ]", grid.min, grid.max);
  }
  return {grid.CellOf(point), point};
}

/// A 2d index takes a pair or a list of pairs, and passes over what cannot be either.
void PlaceOnPlane(Value value, const Grid& grid, std::vector<Placement>& placements) {
  if (!IsContainer(value)) return;
  if (value.document().First().value.is_number()) {
    return placements.push_back(PlacePair(value.document(), grid));
  }
  for (const Value pair : value.elements()) {
    if (!IsContainer(pair)) Fail(Location(16804), "a 2d index holds a pair, or a list of pairs");
    if (!pair.document().empty()) placements.push_back(PlacePair(pair.document(), grid));
  }
}

void PlaceOnSphere(Value value, std::vector<Placement>& placements) {
  if (const std::optional<Point> point = ReadPoint(value); point && point->is_on_sphere()) {
    return placements.push_back({SphereCellOf(*point), point});
  }
  if (!IsContainer(value) || IsLegacy(value)) {
    Fail(kCannotExtractKeys,
         "Can't extract geo keys: expected GeoJSON, or a longitude and a latitude");
  }
  try {
    for (const Cell cell : CoverShape(value.document())) placements.push_back({cell});
  } catch (const Error& error) {
    Fail(kCannotExtractKeys, "Can't extract geo keys: {}", error.what());
  }
}

/// A document has one entry for a cell, so that entry cannot stand for just one of its points.
void MergeNeighbors(std::vector<Placement>& placements) {
  if (placements.size() <= 1) return;
  std::map<std::uint64_t, std::optional<Point>> points;
  for (const auto& [cell, point] : placements) {
    const auto [entry, is_new] = points.try_emplace(cell.number(), point);
    if (!is_new) entry->second.reset();
  }
  placements.clear();
  for (const auto& [number, point] : points) placements.push_back({Cell(number), point});
}

bool IsNoLocation(Value value) {
  return value.is_nullish() || (IsContainer(value) && value.document().empty());
}

}  // namespace

bool IsGeoKind(Value kind) { return kind.IsIdenticalTo("2d") || kind.IsIdenticalTo("2dsphere"); }

void AddOptions(Document request, bson::Builder& specification) {
  Arguments options(request, "index");
  const Document key_pattern = options.TakeDocument("key");
  if (CountKind(key_pattern, "2dsphere") > 0) AddSphereOptions(options, specification);
  if (CountKind(key_pattern, "2d") > 0) AddFlatOptions(options, specification);
}

std::optional<Grid> GridOf(Document specification) {
  const Document key_pattern = specification.Get("key").document();
  if (CountKind(key_pattern, "2dsphere") > 0) return Grid{.spherical = true};
  const std::size_t flat_fields = CountKind(key_pattern, "2d");
  if (flat_fields == 0) return std::nullopt;
  if (flat_fields > 1) Fail(Location(16800), "an index can have one 2d field");
  if (!IsGeoKind(key_pattern.First().value)) Fail(Location(16801), "the 2d field must be first");

  Grid grid;
  if (const Value min = specification.Get("min"); !min.missing()) grid.min = min.real();
  if (const Value max = specification.Get("max"); !max.missing()) grid.max = max.real();
  if (!(grid.min < grid.max) || !std::isfinite(grid.max - grid.min)) {
    Fail(Code::kInvalidOptions, "a 2d index cannot reach from {} to {}", grid.min, grid.max);
  }
  const auto bits = Arguments(specification, "index").TakeInteger("bits").value_or(kDefaultBits);
  if (bits < 1 || bits > kMaxBits) Fail(Code::kInvalidOptions, "'bits' is from 1 to {}", kMaxBits);
  grid.depth = std::min(static_cast<int>(bits), Cell::kMaxLevel);
  return grid;
}

std::vector<Placement> Place(Document document, Path path, const Grid& grid) {
  std::vector<Placement> placements;
  // On the sphere, "no location" is allowed only where it is all that the path leads to.
  Value blank;
  bool is_mixed = false;
  ForEachValueAt(document, path, [&](Value value) {
    if (!grid.spherical) return PlaceOnPlane(value, grid, placements);
    if (!IsNoLocation(value)) return PlaceOnSphere(value, placements);
    is_mixed |= !blank.missing() && !blank.IsIdenticalTo(value);
    blank = value;
  });
  if (is_mixed || (!blank.missing() && !placements.empty())) PlaceOnSphere(blank, placements);
  MergeNeighbors(placements);
  return placements;
}

}  // namespace gemel::document::geo
