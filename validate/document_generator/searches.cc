#include "validate/document_generator/searches.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <initializer_list>
#include <numbers>

namespace gemel::validate {
namespace {

using fmt::format;
using Text = std::string;

constexpr int kDocuments = 60;
constexpr int kSteps = 150;

/// What the two kinds of case share: their outline, and ways to choose.
class SearchCase {
 public:
  SearchCase(Random& random, FeatureCounts& counts) : random_(random), counts_(counts) {}
  virtual ~SearchCase() = default;

  std::vector<Text> Make() {
    std::vector<Text> requests = {R"(create: "c")"};
    const Text index = format(R"(createIndexes: "c", indexes: [{{name: "search", {}}}])", Index());
    const bool index_first = !random_.OneIn(3);
    if (index_first) requests.push_back(index);
    for (int id = 0; id < kDocuments; ++id) {
      requests.push_back(Fill(R"(insert: "c", documents: [{_id: #, k: #, #}])",
                              {std::to_string(id), Number(3), Fields(index_first)}));
    }
    for (int step = 0; step < kSteps; ++step) {
      if (!index_first && step == kSteps / 10) requests.push_back(index);
      requests.push_back(random_.OneIn(8) ? Write() : Read());
    }
    requests.emplace_back(R"(listIndexes: "c")");
    return requests;
  }

 protected:
  struct Option {
    const char* feature;
    std::function<Text()> make;
  };

  virtual Text Index() = 0;
  virtual Text Fields(bool may_be_invalid) = 0;
  virtual Text Filter() = 0;
  virtual Text Read() = 0;

  int Below(int bound) { return static_cast<int>(random_.Below(bound)); }
  bool OneIn(int chances) { return random_.OneIn(chances); }
  double Fraction() { return random_.Fraction(); }
  Text Pick(std::initializer_list<const char*> texts) {
    return texts.begin()[Below(std::ssize(texts))];
  }

  Text Choose(std::initializer_list<Option> options) {
    for (const Option& option : options) counts_.try_emplace(option.feature);
    const Option& chosen = options.begin()[Below(std::ssize(options))];
    ++counts_[chosen.feature];
    return chosen.make();
  }

  /// From one to `most` of them.
  Text Several(int most, const char* separator, const std::function<Text()>& make) {
    Text all = make();
    for (int more = Below(most); more > 0; --more) all.append(separator).append(make());
    return all;
  }

  /// Puts each part in place of a '#'. A braced list is evaluated in order, unlike the arguments of
  /// a call, so a seed gives the same case with any compiler.
  static Text Fill(Text pattern, std::initializer_list<Text> parts) {
    std::size_t at = 0;
    for (const Text& part : parts) {
      at = pattern.find('#', at);
      pattern.replace(at, 1, part);
      at += part.size();
    }
    return pattern;
  }

  Text Number(int bound) { return std::to_string(Below(bound)); }

 private:
  Text Write() {
    if (OneIn(4))
      return Fill(R"(delete: "c", deletes: [{q: {#, _id: {$mod: [9, #]}}, limit: 0}])",
                  {Filter(), Number(9)});
    return Fill(R"(update: "c", updates: [{q: {_id: #}, u: {k: #, #}, upsert: true}])",
                {Number(kDocuments), Number(3), Fields(false)});
  }

  Random& random_;
  FeatureCounts& counts_;
};

class TextCase final : public SearchCase {
 public:
  using SearchCase::SearchCase;

 private:
  Text Index() override {
    const Text key = Choose({
        {"text index", [] { return R"(key: {a: "text", "b.a": "text"})"; }},
        {"weighted text index",
         [] { return R"(key: {a: "text", b: "text"}, weights: {a: 7, "b.a": 2})"; }},
        {"wildcard text index", [] { return R"(key: {"$**": "text"}, weights: {b: 3})"; }},
        {"compound text index", [] { return R"(key: {k: 1, a: "text", _id: -1})"; }},
    });
    needs_prefix_ = key.starts_with("key: {k");
    return OneIn(2) ? key : format("{}, default_language: {}", key, Language());
  }

  Text Language() {
    return Pick({R"("english")", R"("en")", R"("none")", R"("french")", R"("de")", R"("es")",
                 R"("pt")", R"("ru")", R"("tr")", R"("hu")", R"("fi")", R"("it")", R"("nl")",
                 R"("nb")", R"("sv")", R"("da")", R"("ro")"});
  }

  Text Word() {
    return Pick({"run",    "Running", "runs",       "RUN",      "café",  "cafe",   "Cafés",
                 "CAFÉ",   "the",     "The",        "and",      "isn't", "dog's",  "dogs",
                 "l'été",  "été",     "chevaux",    "cheval",   "naïve", "Häuser", "haus",
                 "straße", "niños",   "nino",       "ёлки",     "Елка",  "и",      "ILIK",
                 "ılık",   "İyi",     "házról",     "evolução", "a1",    "x_y",    "42",
                 "日本",   "ΟΔΟΣ",    "cafe\\u0301"});
  }

  Text Sentence() {
    return Several(5, "", [&] {
      return Fill("##", {Word(), Pick({" ", " ", " ", "", ", ", "-", "—", "."})});
    });
  }

  Text Content(int depth) {
    if (OneIn(10)) return Pick({"5", "null", R"("")", "[]"});
    if (depth == 0 || !OneIn(3)) return format(R"("{}")", OneIn(5) ? Word() : Sentence());
    if (OneIn(2)) return format("[{}]", Several(3, ", ", [&] { return Content(depth - 1); }));
    return Fill("{a: ##}", {Content(depth - 1), MaybeLanguage()});
  }

  Text MaybeLanguage() { return OneIn(4) ? ", language: " + Language() : ""; }

  Text Fields(bool may_be_invalid) override {
    const bool invalid = may_be_invalid && OneIn(30);
    return Fill("a: #, b: ##",
                {Content(2), Content(2),
                 invalid ? Pick({", language: 1", R"(, language: "x")"}) : MaybeLanguage()});
  }

  Text SearchPart() {
    return Choose({
        {"$text term", [&] { return Word(); }},
        {"$text term", [&] { return Sentence(); }},
        {"$text term",
         [&] { return Fill("##", {Word(), Pick({"", "", "", " -", "\\\"", "-\\\""})}); }},
        {"$text negation", [&] { return "-" + Word(); }},
        {"$text phrase",
         [&] { return Fill(R"(#\"#\")", {Pick({"", "-"}), OneIn(6) ? Sentence() : Word()}); }},
    });
  }

  Text Filter() override {
    const Text search = Fill("# #", {Word(), Several(3, " ", [&] { return SearchPart(); })});
    const Text option = Choose({
        {"$text", [] { return ""; }},
        {"$text", [] { return ""; }},
        {"$language", [&] { return ", $language: " + Language(); }},
        {"$caseSensitive",
         [&] { return ", $caseSensitive: true" + Pick({"", ", $diacriticSensitive: true"}); }},
        {"$diacriticSensitive", [] { return ", $diacriticSensitive: true"; }},
    });
    return Fill(
        R"($text: {$search: "#"#}#)",
        {OneIn(4) ? Word() : search, option, needs_prefix_ || OneIn(5) ? ", k: " + Number(3) : ""});
  }

  Text Read() override {
    const Text score = R"(s: {$meta: "textScore"})";
    const auto find = [&](const char* pattern) { return Fill(pattern, {Filter(), score, score}); };
    return Choose({
        {"$text",
         [&] {
           return Fill(R"(unordered find: "c", filter: {#}, projection: {_id: 1})", {Filter()});
         }},
        {"$text in $or",
         [&] {
           return Fill(
               R"(unordered find: "c", filter: {$or: [{#}, {_id: 3}]}, projection: {_id: 1})",
               {Filter()});
         }},
        {"textScore",
         [&] {
           return find(R"(find: "c", filter: {#}, projection: {_id: 1, #}, sort: {#, _id: 1})");
         }},
        {"textScore",
         [&] {
           return find(
               R"(find: "c", filter: {#}, projection: {_id: 0, none: 1, #}, sort: {#}, limit: 4)");
         }},
        {"textScore",
         [&] {
           return find(
               R"(aggregate: "c", cursor: {}, pipeline: [{$match: {#}}, {$project: {k: 1}}, )"
               "{$sort: {k: 1, #, _id: 1}}, {$set: {#}}]");
         }},
    });
  }

  bool needs_prefix_ = false;
};

class GeoCase final : public SearchCase {
 public:
  using SearchCase::SearchCase;

 private:
  static constexpr int kSide = 8;

  Text Index() override {
    spherical_ = !OneIn(3);
    on_lattice_ = OneIn(2);
    step_ = OneIn(2) ? 1 : std::pow(10, -Below(5)) * 2;
    // Around where the equator meets the first meridian, a corner of S2's cube, or the date line.
    const std::pair<double, double> places[] = {
        {0, 0}, {45, 35}, {-73, 40}, {spherical_ ? 180 : 160, -60}};
    std::tie(x_, y_) = places[Below(std::ssize(places))];
    if (!spherical_)
      return Pick({R"(key: {"p.at": "2d"})", R"(key: {"p.at": "2d", k: 1}, bits: 12, min: -200)"});
    const Text key = Pick(
        {R"("p.at": "2dsphere")", R"("p.at": "2dsphere", k: -1)", R"(k: 1, "p.at": "2dsphere")"});
    needs_prefix_ = key.starts_with('k');
    return format("key: {{{}}}", key);
  }

  /// On a lattice, shapes often share vertices and edges, which is where implementations differ.
  double Offset() {
    return on_lattice_ ? Below(kSide + 1) - kSide / 2 : (Fraction() - 0.5) * kSide;
  }

  Text PairAt(double across, double up) const {
    const double x = x_ + across * step_;
    return format("[{}, {}]", x > 180 ? x - 360 : x, y_ + up * step_);
  }

  Text Pair() {
    const double across = Offset();
    return PairAt(across, Offset());
  }

  Text Pairs(int most) {
    return Several(most, ", ", [&] { return Pair(); });
  }

  Text Square(double across, double up, double reach) const {
    return Fill("[#, #, #, #, #]",
                {PairAt(across - reach, up - reach), PairAt(across + reach, up - reach),
                 PairAt(across + reach, up + reach), PairAt(across - reach, up + reach),
                 PairAt(across - reach, up - reach)});
  }

  /// Random vertices often make no valid polygon.
  Text Rings(bool may_be_invalid) {
    if (may_be_invalid && OneIn(3)) {
      const Text first = Pair();
      return Fill("[[#, #, #, #]#]",
                  {first, Pair(), Pairs(2), first, OneIn(6) ? ", " + Square(0, 0, 1) : ""});
    }
    const double across = Offset();
    const double up = Offset();
    const int reach = 1 + Below(4);
    const Text hole = reach > 1 && OneIn(3) ? ", " + Square(across, up, 1) : "";
    return format("[{}{}]", Square(across, up, reach), hole);
  }

  static Text GeoJson(const char* type, const Text& coordinates) {
    return format(R"({{type: "{}", coordinates: {}}})", type, coordinates);
  }

  Text Line() { return Fill("[#, #, #]", {PairAt(kSide, Offset()), Pair(), Pairs(2)}); }

  Text Area(bool may_be_invalid) {
    return Choose({
        {"Polygon", [&] { return GeoJson("Polygon", Rings(may_be_invalid)); }},
        {"MultiPolygon",
         [&] { return GeoJson("MultiPolygon", Fill("[#, #]", {Rings(false), Rings(false)})); }},
    });
  }

  Text Shape(bool may_be_invalid) {
    if (OneIn(3)) return Area(may_be_invalid);
    return Choose({
        {"Point", [&] { return GeoJson("Point", Pair()); }},
        {"MultiPoint", [&] { return GeoJson("MultiPoint", format("[{}]", Pairs(3))); }},
        {"LineString",
         [&] {
           return GeoJson("LineString",
                          may_be_invalid ? Fill("[#, #]", {Pair(), Pairs(2)}) : Line());
         }},
        {"MultiLineString",
         [&] { return GeoJson("MultiLineString", Fill("[#, #]", {Line(), Line()})); }},
        {"GeometryCollection",
         [&] {
           return Fill(R"({type: "GeometryCollection", geometries: [#, #]})",
                       {GeoJson("Point", Pair()), Area(false)});
         }},
    });
  }

  Text Location(bool may_be_invalid) {
    if (may_be_invalid && OneIn(20))
      return Pick({"null", "[]", "5", "[1]", "[500, 0]", "{type: 1}"});
    if (OneIn(3)) return Pair();
    return spherical_ ? Shape(may_be_invalid) : OneIn(4) ? format("[{}]", Pairs(3)) : Pair();
  }

  Text Fields(bool may_be_invalid) override {
    if (OneIn(15)) return "p: 1";
    const auto place = [&] { return format("{{at: {}}}", Location(may_be_invalid)); };
    return "p: " + (OneIn(5) ? format("[{}]", Several(3, ", ", place)) : place());
  }

  /// A length of a few steps, given how many units make a degree.
  Text Length(double per_degree) {
    return format("{}", (Offset() + kSide / 2.0) / 2 * step_ * per_degree);
  }
  Text Radians() { return Length(std::numbers::pi / 180); }

  Text RegionTest() {
    const auto within = [](const char* shape, const Text& operand) {
      return format("$geoWithin: {{{}: {}}}", shape, operand);
    };
    if (spherical_ && OneIn(2)) {
      return Choose({{"$geoIntersects",
                      [&] { return format("$geoIntersects: {{$geometry: {}}}", Shape(true)); }},
                     {"$geoWithin", [&] { return within("$geometry", Area(true)); }}});
    }
    return Choose({
        {"$box", [&] { return within("$box", Fill("[#, #]", {Pair(), Pair()})); }},
        {"$center", [&] { return within("$center", Fill("[#, #]", {Pair(), Length(1)})); }},
        {"$polygon",
         [&] { return within("$polygon", Fill("[#, #, #]", {Pair(), Pair(), Pairs(3)})); }},
        {"$centerSphere",
         [&] { return within("$centerSphere", Fill("[#, #]", {Pair(), Radians()})); }},
        {"$geoWithin", [&] { return within("$geometry", Area(true)); }},
    });
  }

  Text OtherCondition() {
    return needs_prefix_ || OneIn(4) ? Pick({"k: 1", "k: {$in: [0, 2]}", "k: {$gt: 0}"})
                                     : "z: null";
  }

  Text Filter() override { return Fill(R"("p.at": {#}, #)", {RegionTest(), OtherCondition()}); }

  /// `sign` is "$" in a filter and nothing in $geoNear.
  Text Limits(const char* sign, const std::function<Text()>& length) {
    Text limits = OneIn(4) ? format(", {}minDistance: {}", sign, length()) : "";
    return OneIn(2) ? limits : format("{}, {}maxDistance: {}", limits, sign, length());
  }

  Text NearTest() {
    constexpr double kMetersPerDegree = 111'000;
    if (OneIn(3)) {
      return Choose({{"$nearSphere", [&] {
                        return Fill("$nearSphere: ##",
                                    {Pair(), Limits("$", [&] { return Radians(); })});
                      }}});
    }
    return Choose({{"$near", [&] {
                      if (!spherical_)
                        return Fill("$near: ##", {Pair(), Limits("$", [&] { return Length(1); })});
                      return Fill("$near: {$geometry: ##}",
                                  {GeoJson("Point", Pair()),
                                   Limits("$", [&] { return Length(kMetersPerDegree); })});
                    }}});
  }

  Text Read() override {
    if (!OneIn(3))
      return Fill(R"(unordered find: "c", filter: {#}, projection: {_id: 1})", {Filter()});
    const auto near = [&](const char* pattern) {
      return Fill(pattern, {NearTest(), OtherCondition(), R"(d: {$meta: "geoNearDistance"})"});
    };
    return Choose({
        {"geoNearDistance",
         [&] {
           return near(R"(unordered find: "c", filter: {"p.at": {#}, #}, projection: {_id: 1, #})");
         }},
        {"geoNearDistance",
         [&] {
           return near(
               R"(find: "c", filter: {"p.at": {#}, #}, projection: {_id: 0, none: 1, #}, limit: 12)");
         }},
        {"$geoNear",
         [&] {
           return Fill(
               R"(unordered aggregate: "c", cursor: {}, pipeline: [{$geoNear: {near: #, query: {#}, )"
               R"(spherical: true, distanceField: "p", distanceMultiplier: 2#}}])",
               {Pair(), OtherCondition(), Limits("", [&] { return Radians(); })});
         }},
    });
  }

  bool spherical_ = false;
  bool on_lattice_ = false;
  bool needs_prefix_ = false;
  double step_ = 1;  // In degrees.
  double x_ = 0;
  double y_ = 0;
};

}  // namespace

std::vector<std::string> MakeTextCase(Random& random, FeatureCounts& counts) {
  return TextCase(random, counts).Make();
}

std::vector<std::string> MakeGeoCase(Random& random, FeatureCounts& counts) {
  return GeoCase(random, counts).Make();
}

}  // namespace gemel::validate
