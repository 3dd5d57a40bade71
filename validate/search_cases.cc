#include "validate/search_cases.h"

#include <fmt/core.h>

#include <cmath>
#include <deque>
#include <functional>
#include <numbers>

#include "validate/grammar.h"

namespace gemel::validate {
namespace {

using fmt::format;

/// The grammar must have the rules <index>, <fields>, <risky fields>, <filter> and <read>.
std::vector<std::string> MakeCase(Grammar grammar, Random& random) {
  constexpr int kDocuments = 60;
  constexpr int kRequests = 150;
  grammar["k"] = {"0", "1", "2"};
  std::vector<std::string> requests;
  const auto add = [&](std::string_view text) {
    requests.push_back(Expand(grammar, text, random));
  };
  const std::string_view index = R"(createIndexes: "c", indexes: [{name: "search", <index>}])";

  const bool index_first = !random.OneIn(3);
  if (index_first) add(index);
  for (int id = 0; id < kDocuments; ++id) {
    add(format(R"(insert: "c", documents: [{{_id: {}, k: <k>, {}}}])", id,
               index_first && random.OneIn(4) ? "<risky fields>" : "<fields>"));
  }
  for (int i = 0; i < kRequests; ++i) {
    if (!index_first && i == kRequests / 10) add(index);
    if (!random.OneIn(8)) {
      add("<read>");
    } else if (random.OneIn(4)) {
      add(R"(delete: "c", deletes: [{q: {<filter>, _id: {$mod: [9, <k>]}}, limit: 0}])");
    } else {
      add(format(
          R"(update: "c", updates: [{{q: {{_id: {0}}}, u: {{_id: {0}, k: <k>, <fields>}}}}])",
          random.Below(kDocuments)));
    }
  }
  add(R"(listIndexes: "c")");
  return requests;
}

// clang-format off
Grammar TextGrammar() {
  return {
    {"index", {"<key>", "<key>, default_language: <language>"}},
    {"key", {R"(key: {a: "text", "b.a": "text"})",
             R"(key: {a: "text", b: "text"}, weights: {a: 7, "b.a": 2})",
             R"(key: {"$**": "text"}, weights: {b: 3})"}},
    {"language", {R"("english")", R"("none")", R"("French")", R"("de")", R"("es")", R"("pt")",
                  R"("ru")", R"("tr")", R"("hu")", R"("fi")", R"("it")", R"("nl")", R"("nb")",
                  R"("sv")", R"("da")", R"("ro")"}},
    {"word", {"run", "Running", "runs", "RUN", "café", "cafe", "Cafés", "CAFÉ", R"(cafe\u0301)",
              "the", "The", "and", "isn't", "dog's", "dogs", "l'été", "été", "chevaux", "cheval",
              "naïve", "Häuser", "haus", "straße", "niños", "nino", "ёлки", "Елка", "и", "ILIK",
              "ılık", "İyi", "házról", "evolução", "a1", "x_y", "42", "日本", "ΟΔΟΣ"}},
    {"gap", {" ", " ", " ", "", ", ", "-", "—", "."}},
    {"sentence", {"<word>", "<word><gap><sentence>", "<word><gap><sentence>"}},
    {"content", {R"("<sentence>")", R"("<sentence>")", R"("<sentence>")", R"("<sentence>")", "5",
                 "[<content>, <content>]", "{a: <content><override>}"}},
    {"override", {"", "", "", ", language: <language>"}},
    {"fields", {"a: <content>, b: <content><override>"}},
    {"risky fields", {"<fields>", "<fields>", "a: <content>, language: 1",
                      R"(a: {a: "x", language: "x"})"}},
    {"part", {"<word>", "<word>", "<sentence>", "-<word>", "- <word>", R"(\"<sentence>\")",
              R"(-\"<word>\")", R"(<word>\")"}},
    {"search", {"<word>", "<word> <part>", "<part> <word> <part>", "<word> <word> <word>"}},
    {"option", {"", "", "", ", $language: <language>", ", $caseSensitive: true",
                ", $diacriticSensitive: true", ", $caseSensitive: true, $diacriticSensitive: true"}},
    {"filter", {R"($text: {$search: "<search>"<option>}<narrowing>)"}},
    {"narrowing", {"", "", "", ", k: <k>"}},
    {"score", {R"(s: {$meta: "textScore"})"}},
    {"read", {R"(unordered find: "c", filter: {<filter>}, projection: {_id: 1})",
              R"(unordered find: "c", filter: {$or: [{<filter>}, {_id: 3}]}, projection: {_id: 1})",
              R"(find: "c", filter: {<filter>}, projection: {_id: 1, <score>}, )"
                  "sort: {<score>, _id: 1}",
              R"(find: "c", filter: {<filter>}, projection: {_id: 0, none: 1, <score>}, )"
                  "sort: {<score>}, limit: 4",
              R"(aggregate: "c", cursor: {}, pipeline: [{$match: {<filter>}}, {$project: {k: 1}}, )"
                  "{$sort: {k: 1, <score>, _id: 1}}, {$set: {<score>}}]"}},
  };
}

/// Lacks the rules that Neighborhood adds.
Grammar SphereGrammar() {
  return {
    {"index", {R"(key: {"p.at": "2dsphere"})", R"(key: {"p.at": "2dsphere", k: -1})",
               R"(key: {k: 1, "p.at": "2dsphere"})"}},
    {"pairs", {"<pair>", "<pair>, <pairs>"}},
    {"vertices", {"<vertex>", "<vertex>, <vertices>"}},
    {"line", {"[<far vertex>, <vertices>]", "[<vertex>, <vertices>, <far vertex>]"}},
    {"point", {R"({type: "Point", coordinates: <pair>})"}},
    {"area", {R"({type: "Polygon", coordinates: <rings>})",
              R"({type: "MultiPolygon", coordinates: [<rings>, <rings>]})"}},
    {"risky area", {"<area>", R"({type: "Polygon", coordinates: [<any ring>]})",
                    R"({type: "Polygon", coordinates: <two rings>})"}},
    {"shape", {"<point>", "<area>", "<area>", R"({type: "MultiPoint", coordinates: [<pairs>]})",
               R"({type: "LineString", coordinates: <line>})",
               R"({type: "MultiLineString", coordinates: [<line>, <line>]})",
               R"({type: "GeometryCollection", geometries: [<point>, <area>]})"}},
    {"location", {"<pair>", "<shape>", "<shape>"}},
    {"fields", {"p: {at: <location>}", "p: {at: <location>}", "p: {at: <location>}", "p: 1",
                "p: [{at: <location>}, {at: <location>}]"}},
    {"risky fields", {"p: {at: <risky area>}", "p: {at: <risky area>}", "p: {at: <nonsense>}"}},
    {"nonsense", {"null", "[]", "5", "[1]", "[500, 0]", "{type: 1}"}},
    {"region", {"$geoWithin: {<old shape>}", "$within: {<old shape>}",
                "$geoWithin: {$geometry: <area>}", "$geoWithin: {$geometry: <risky area>}",
                "$geoIntersects: {$geometry: <shape>}", "$geoIntersects: {$geometry: <shape>}"}},
    {"old shape", {"$box: [<pair>, <pair>]", "$center: [<pair>, <degrees>]",
                   "$polygon: [<pair>, <pair>, <pairs>]", "$centerSphere: [<pair>, <radians>]"}},
    {"near", {R"($near: {$geometry: {type: "Point", coordinates: <center>}<meter limits>})",
              "$nearSphere: <center><radian limits>"}},
    {"meter limits", {"", ", $maxDistance: <meters>", ", $minDistance: <meters>"}},
    {"radian limits", {"", ", $maxDistance: <radians>", ", $minDistance: <radians>"}},
    {"narrowing", {"k: <k>", "k: {$in: [0, 2]}", "k: {$gt: 0}", "k: {$gte: 0}"}},
    {"filter", {R"("p.at": {<region>})", R"("p.at": {<region>}, <narrowing>)"}},
    {"distance", {R"(d: {$meta: "geoNearDistance"})"}},
    {"read", {R"(unordered find: "c", filter: {<filter>}, projection: {_id: 1})",
              R"(unordered find: "c", filter: {<filter>}, projection: {_id: 1})",
              R"(unordered find: "c", filter: {$or: [{<filter>}, {_id: 3}]}, projection: {_id: 1})",
              R"(unordered find: "c", filter: {"p.at": {<near>}, <narrowing>}, )"
                  "projection: {_id: 1, <distance>}",
              R"(find: "c", filter: {"p.at": {<near>}, <narrowing>}, )"
                  "projection: {_id: 0, none: 1, <distance>}, limit: 12",
              R"(unordered aggregate: "c", cursor: {}, pipeline: [{$geoNear: {near: <center>, )"
                  R"(query: {<narrowing>}, spherical: true, distanceField: "p", )"
                  "distanceMultiplier: 2, maxDistance: <radians>}}]"}},
  };
}

Grammar PlaneGrammar() {
  Grammar grammar = SphereGrammar();
  grammar["index"] = {R"(key: {"p.at": "2d"})", R"(key: {"p.at": "2d", k: 1}, bits: 12, min: -200)"};
  grammar["location"] = {"<pair>", "<pair>", "[<pairs>]"};
  grammar["near"] = {"$near: <pair><limits>", "$geoNear: <pair><limits>",
                     "$nearSphere: <pair><radian limits>"};
  grammar["limits"] = {"", ", $maxDistance: <degrees>", ", $minDistance: <degrees>"};
  return grammar;
}
// clang-format on

/// The coordinates of one case, all within a few steps of one place.
///
/// They lie on a lattice, so that shapes share vertices and points fall on boundaries. For the
/// sphere the lattice is crooked: there, rounding decides on which side of an edge a point along it
/// lies, and MongoDB's own answer changes with its indexes.
class Neighborhood {
 public:
  Neighborhood(bool spherical, Random& random) : spherical_(spherical), random_(random) {
    // Where the equator meets the first meridian, a corner of S2's cube, a city, and the date line,
    // across which MongoDB's 2d index cannot see.
    constexpr std::pair<double, double> kPlaces[] = {{0, 0}, {45, 35}, {-73, 40}, {180, -60}};
    constexpr double kSteps[] = {1, 2, 0.1, 0.001};
    std::tie(x_, y_) = kPlaces[random.Below(std::size(kPlaces) - (spherical ? 0 : 1))];
    step_ = kSteps[random.Below(std::size(kSteps))];
  }

  /// The rules point into this object.
  void AddRules(Grammar& grammar) {
    constexpr int kAlternatives = 100;
    constexpr double kMetersPerDegree = 111'000;
    const auto add = [&](std::string_view name, const std::function<std::string()>& make) {
      for (int i = 0; i < kAlternatives; ++i) grammar[name].push_back(texts_.emplace_back(make()));
    };
    const auto length = [&](double unit) {
      return format("{}", 2 * kReach * random_.Fraction() * step_ * unit);
    };
    add("pair", [&] { return spherical_ ? AnyVertex() : AnyLatticePair(); });
    add("vertex", [&] { return AnyVertex(); });
    add("far vertex", [&] { return Vertex(Steps(), kReach + 1); });
    add("center", [&] { return NearPair(Steps(), 0); });
    add("rings", [&] { return Rings(); });
    add("any ring", [&] { return format("[{0}, <vertex>, <vertices>, {0}]", AnyVertex()); });
    add("two rings", [&] { return format("[{}, <any ring>]", Square(0, 0, kReach + 1)); });
    add("degrees", [&] { return format("{}", (Steps() + kReach) * step_); });
    add("radians", [&] { return length(std::numbers::pi / 180); });
    add("meters", [&] { return length(kMetersPerDegree); });
  }

 private:
  static constexpr int kReach = 4;

  int Steps() { return static_cast<int>(random_.Below(2 * kReach + 1)) - kReach; }

  std::string PairAt(double across, double up) const {
    const double x = x_ + across * step_;
    return format("[{}, {}]", x > 180 ? x - 360 : x, y_ + up * step_);
  }

  std::string NearPair(int across, int up) {
    const double crooked_across = across + random_.Fraction() / 4;
    return PairAt(crooked_across, up + random_.Fraction() / 4);
  }

  std::string Vertex(int across, int up) {
    const auto [entry, is_new] = vertices_.try_emplace({across, up});
    if (is_new) entry->second = NearPair(across, up);
    return entry->second;
  }

  std::string AnyVertex() {
    const int across = Steps();
    return Vertex(across, Steps());
  }

  std::string AnyLatticePair() {
    const int across = Steps();
    return PairAt(across, Steps());
  }

  std::string Square(int across, int up, int reach) {
    std::string ring = "[";
    for (const auto& [x, y] : {std::pair(-1, -1), {1, -1}, {1, 1}, {-1, 1}}) {
      ring += Vertex(across + x * reach, up + y * reach) + ", ";
    }
    return ring + Vertex(across - reach, up - reach) + "]";
  }

  std::string Rings() {
    const int across = Steps();
    const int up = Steps();
    const int reach = 1 + static_cast<int>(random_.Below(kReach));
    const std::string hole = reach > 1 && random_.OneIn(3) ? ", " + Square(across, up, 1) : "";
    return format("[{}{}]", Square(across, up, reach), hole);
  }

  bool spherical_;
  Random& random_;
  double x_ = 0;
  double y_ = 0;
  double step_ = 1;  // In degrees.
  std::map<std::pair<int, int>, std::string> vertices_;
  std::deque<std::string> texts_;
};

}  // namespace

std::vector<std::string> MakeTextCase(Random& random) {
  Grammar grammar = TextGrammar();
  if (random.OneIn(4)) {
    grammar["key"] = {R"(key: {k: 1, a: "text", _id: -1})"};
    grammar["narrowing"] = {", k: <k>"};
  }
  return MakeCase(std::move(grammar), random);
}

std::vector<std::string> MakeGeoCase(Random& random) {
  const bool spherical = !random.OneIn(3);
  Grammar grammar = spherical ? SphereGrammar() : PlaneGrammar();
  Neighborhood neighborhood(spherical, random);
  neighborhood.AddRules(grammar);
  return MakeCase(std::move(grammar), random);
}

}  // namespace gemel::validate
