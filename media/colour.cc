#include "media/colour.h"

#include <fmt/core.h>
#include <strings.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/bytes.h"

namespace gemel::media {
namespace {

constexpr int kBrightest = 255;
constexpr int kLevels = 4;
constexpr int kStep = kBrightest / (kLevels - 1);

struct NamedColour {
  const char* name;
  Colour colour;
};

constexpr std::array kNamedColours{
    NamedColour{"black", {{0, 0, 0}}},      NamedColour{"white", {{255, 255, 255}}},
    NamedColour{"grey", {{128, 128, 128}}}, NamedColour{"gray", {{128, 128, 128}}},
    NamedColour{"red", {{255, 0, 0}}},      NamedColour{"green", {{0, 255, 0}}},
    NamedColour{"blue", {{0, 0, 255}}},     NamedColour{"yellow", {{255, 255, 0}}},
    NamedColour{"cyan", {{0, 255, 255}}},   NamedColour{"magenta", {{255, 0, 255}}},
    NamedColour{"orange", {{255, 165, 0}}}, NamedColour{"purple", {{128, 0, 128}}},
    NamedColour{"brown", {{139, 69, 19}}},
};

std::optional<Colour> ParseChannels(std::string_view text) {
  constexpr std::string_view kSeparators = ", \t\r\n";
  Colour colour;
  for (int& channel : colour.channels) {
    text.remove_prefix(std::min(text.find_first_not_of(kSeparators), text.size()));
    const auto [end, error] = std::from_chars(text.begin(), text.end(), channel);
    if (error != std::errc() || channel < 0 || channel > kBrightest) return std::nullopt;
    text = {end, text.end()};
  }
  if (text.find_first_not_of(kSeparators) != std::string_view::npos) return std::nullopt;
  return colour;
}

}  // namespace

Colour Colour::FromFractions(double red, double green, double blue) {
  const auto channel = [](double fraction) {
    // What programs write for 0.8 or 1/255 may lie a little above it.
    constexpr double kSlack = 1e-3;
    return static_cast<int>(std::ceil(std::clamp(fraction, 0.0, 1.0) * kBrightest - kSlack));
  };
  return {{channel(red), channel(green), channel(blue)}};
}

Colour Colour::AtCentreOf(Bin bin) {
  return {
      {bin / kLevels / kLevels * kStep, bin / kLevels % kLevels * kStep, bin % kLevels * kStep}};
}

std::optional<Colour> Colour::Parse(std::string_view text) {
  for (const auto& [name, colour] : kNamedColours) {
    if (strcasecmp(name, std::string(text).c_str()) == 0) return colour;
  }
  Colour colour;
  const std::optional<std::string> bytes = FromHex(text.substr(text.starts_with('#') ? 1 : 0));
  if (!bytes || bytes->size() != colour.channels.size()) return ParseChannels(text);
  std::ranges::transform(*bytes, colour.channels.begin(), [](unsigned char byte) { return byte; });
  return colour;
}

Bin Colour::bin() const {
  Bin bin = 0;
  for (const int channel : channels) bin = bin * kLevels + (channel + kStep / 2) / kStep;
  return bin;
}

std::string Colour::Hex() const {
  return fmt::format("#{:02x}{:02x}{:02x}", channels[0], channels[1], channels[2]);
}

std::vector<ColourShare> SharesOf(const Palette& palette) {
  double total = 0;
  for (const auto& [colour, amount] : palette) total += amount;
  std::vector<ColourShare> shares;
  shares.reserve(palette.size());
  for (const auto& [colour, amount] : palette) shares.push_back({colour, amount / total});
  std::ranges::stable_sort(shares, std::greater(), &ColourShare::share);
  return shares;
}

Palette MergedByBin(const Palette& palette) {
  struct Sum {
    std::array<double, 3> channels{};
    double amount = 0;
  };
  std::map<Bin, Sum> sums;
  for (const auto& [colour, amount] : palette) {
    Sum& sum = sums[colour.bin()];
    sum.amount += amount;
    for (std::size_t i = 0; i < sum.channels.size(); ++i) {
      sum.channels[i] += colour.channels[i] * amount;
    }
  }
  Palette merged;
  for (const auto& [bin, sum] : sums) {
    Colour mean;
    for (std::size_t i = 0; i < sum.channels.size(); ++i) {
      mean.channels[i] = static_cast<int>(std::lround(sum.channels[i] / sum.amount));
    }
    merged[mean] = sum.amount;
  }
  return merged;
}

Histogram HistogramOf(const Palette& palette) {
  Histogram histogram;
  for (const auto& [colour, share] : SharesOf(MergedByBin(palette))) {
    // However rare a colour is, a search must find it.
    histogram[colour.bin()] = std::max(1, static_cast<int>(std::lround(share * kWholeScene)));
  }
  return histogram;
}

}  // namespace gemel::media
