#include "media/experiments/generator.h"

#include <fmt/core.h>

#include <array>

#include "base/random.h"

namespace gemel::media {
namespace {

constexpr std::uint64_t kMostShapes = 4;

// In these patterns each $ and a letter is drawn anew: a fraction, a length, a coordinate, an
// angle.

constexpr std::array kGeometries{
    "<Box size='$l $l $l'/>",
    "<Sphere radius='$l'/>",
    "<Cylinder radius='$l' height='$l'/>",
    "<Cone bottomRadius='$l' height='$l'/>",
    "<Extrusion spine='0 0 0, 0 $l 0' scale='$l $l, $l $l'/>",
    "<IndexedFaceSet coordIndex='0 2 1 -1 0 1 3 -1 0 3 2 -1 1 2 3 -1'>"
    "<Coordinate point='0 0 0, $l 0 0, 0 $l 0, 0 0 $l'/></IndexedFaceSet>",
};

constexpr std::string_view kShape =
    R"(    <Transform DEF='Part{0}' translation='$c $c $c' rotation='$c $c $l $a'>
      <Shape>
        <Appearance><Material diffuseColor='$f $f $f'/>{1}</Appearance>
        {2}
      </Shape>
    </Transform>
)";

struct Extra {
  std::uint64_t one_in;
  std::string_view pattern;
};

constexpr Extra kTexture{8, R"(<ImageTexture url='"wood.png"'/>)"};
constexpr std::array kExtras{
    Extra{2, "    <Viewpoint description='Front' position='$c $c 30'/>\n"},
    Extra{4, "    <PointLight location='$c $c $c' color='$f $f $f'/>\n"},
    Extra{4,
          "    <Transform translation='$c $c $c' scale='$l $l $l'>"
          "<Transform USE='Part0'/></Transform>\n"},
    Extra{8, R"(    <TimeSensor DEF='Clock' loop='true'/>
    <PositionInterpolator DEF='Path' key='0 1' keyValue='0 0 0, $c $c $c'/>
    <ROUTE fromNode='Clock' fromField='fraction_changed' toNode='Path' toField='set_fraction'/>
    <ROUTE fromNode='Path' fromField='value_changed' toNode='Part0' toField='translation'/>
)"},
};

double Draw(char kind, Random& random) {
  const auto hundredths = [&](int least, int most) {
    return (least + static_cast<int>(random.Below(most - least + 1))) / 100.0;
  };
  switch (kind) {
    case 'f':
      return hundredths(0, 100);
    case 'l':
      return hundredths(20, 300);
    case 'c':
      return hundredths(-1000, 1000);
    default:
      return hundredths(0, 628);
  }
}

std::string Filled(std::string_view pattern, Random& random) {
  std::string text;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] == '$') {
      text += fmt::format("{}", Draw(pattern[++i], random));
    } else {
      text += pattern[i];
    }
  }
  return text;
}

std::string_view Perhaps(const Extra& extra, Random& random) {
  return random.OneIn(extra.one_in) ? extra.pattern : "";
}

std::string Scene(Random& random) {
  std::string pattern =
      "<?xml version='1.0' encoding='UTF-8'?>\n<X3D profile='Immersive' version='3.3'>\n  "
      "<Scene>\n";
  const std::uint64_t shapes = 1 + random.Below(kMostShapes);
  for (std::uint64_t i = 0; i < shapes; ++i) {
    const std::string_view texture = Perhaps(kTexture, random);
    pattern += fmt::format(kShape, i, texture, kGeometries[random.Below(kGeometries.size())]);
  }
  for (const Extra& extra : kExtras) pattern += Perhaps(extra, random);
  return Filled(pattern + "  </Scene>\n</X3D>\n", random);
}

}  // namespace

void GenerateScenes(std::size_t count, std::uint64_t seed,
                    const std::function<void(const std::string&, std::string)>& take) {
  SeededRandom random(seed);
  for (std::size_t i = 0; i < count; ++i) take(fmt::format("scene{:06}.x3d", i), Scene(random));
}

}  // namespace gemel::media
