// Colours, and the 64 bins into which histograms and searches sort them.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gemel::media {

/// Each channel is rounded to the nearest of 00, 55, aa and ff. The bin is 16 red + 4 green + blue.
using Bin = std::int32_t;
inline constexpr Bin kBins = 64;

struct Colour {
  /// From 0 to 255.
  std::array<int, 3> channels{};

  /// From X3D's fractions, rounding up as the study's extractor does.
  static Colour FromFractions(double red, double green, double blue);
  static Colour AtCentreOf(Bin bin);
  /// Reads a name such as "red", "#ff0000", "255,0,0" or "255 0 0".
  static std::optional<Colour> Parse(std::string_view text);

  Bin bin() const;
  std::string Hex() const;

  auto operator<=>(const Colour&) const = default;
};

/// How much there is of each colour, in any unit.
using Palette = std::map<Colour, double>;

struct ColourShare {
  Colour colour;
  double share = 0;
};

/// The commonest first. The shares add up to one.
std::vector<ColourShare> SharesOf(const Palette& palette);

/// Replaces the colours of each bin by their mean.
Palette MergedByBin(const Palette& palette);

/// The weight of each bin that occurs. Weights are whole numbers, so that their sum is the same in
/// any order and on any server.
using Histogram = std::map<Bin, std::int32_t>;
/// What the weights of one scene add up to, but for rounding.
inline constexpr std::int32_t kWholeScene = 10'000;

Histogram HistogramOf(const Palette& palette);

}  // namespace gemel::media
