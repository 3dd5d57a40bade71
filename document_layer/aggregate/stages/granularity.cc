#include "document_layer/aggregate/stages/granularity.h"

#include <cmath>
#include <span>

#include "document_layer/aggregate/numbers.h"
#include "document_layer/bson/compare.h"
#include "document_layer/error.h"
#include "document_layer/table.h"

namespace gemel::document {
namespace {

using bson::Value;

constexpr int kR5[] = {10, 16, 25, 40, 63};
constexpr int kR20[] = {100, 112, 125, 140, 160, 180, 200, 224, 250, 280,
                        315, 355, 400, 450, 500, 560, 630, 710, 800, 900};
// These two are as MongoDB has them, which is not quite as the standard does.
constexpr int kR40[] = {100, 106, 112, 118, 125, 132, 140, 150, 160, 170, 180, 190, 200,
                        212, 224, 236, 250, 265, 280, 300, 315, 355, 375, 400, 425, 450,
                        475, 500, 530, 560, 600, 630, 670, 710, 750, 800, 850, 900, 950};
constexpr int kR80[] = {103, 109, 115, 122, 128, 136, 145, 155, 165, 175, 185, 195, 206, 218,
                        230, 243, 258, 272, 290, 307, 325, 345, 365, 387, 412, 437, 462, 487,
                        515, 545, 575, 615, 650, 690, 730, 775, 825, 875, 925, 975};
constexpr int kE24[] = {10, 11, 12, 13, 15, 16, 18, 20, 22, 24, 27, 30,
                        33, 36, 39, 43, 47, 51, 56, 62, 68, 75, 82, 91};
constexpr int kOneTwoFive[] = {10, 20, 50};

struct Series {
  std::string_view name;
  std::size_t steps;
  /// A series that has this one's members evenly spread among its own. Empty if a formula gives
  /// them.
  std::span<const int> finest;
};

constexpr Series kSeries[] = {
    {"R5", 5, kR5},    {"R10", 10, kR20}, {"R20", 20, kR20}, {"R40", 39, kR40},
    {"R80", 40, kR80}, {"E6", 6, kE24},   {"E12", 12, kE24}, {"E24", 24, kE24},
    {"E48", 48},       {"E96", 96},       {"E192", 192},     {"1-2-5", 3, kOneTwoFive},
    {"POWERSOF2", 0},
};

double MemberOf(const Series& series, std::size_t step) {
  if (!series.finest.empty()) return series.finest[step * series.finest.size() / series.steps];
  const double member = std::round(100 * std::pow(10, static_cast<double>(step) / series.steps));
  return member == 919 ? 920 : member;  // The standard's one departure from its formula.
}

Value PowerOfTwo(Value number, bool upwards, bson::Arena& arena) {
  const double logarithm = std::log2(number.ToDouble());
  const double exponent = upwards ? std::floor(logarithm) + 1 : std::ceil(logarithm) - 1;
  if (!std::isfinite(logarithm)) return number;
  if (IsDecimal(number)) {
    return arena.Keep(bson::Decimal(2).Power(bson::Decimal(static_cast<std::int64_t>(exponent))));
  }
  const Value power = std::exp2(exponent);
  return power.ExactInteger() ? Value::Integer(power.ToInt64()) : power;
}

}  // namespace

Granularity::Granularity(std::string_view name) {
  const Series* series = FindRow(kSeries, name);
  if (series == nullptr) Fail(Location(40257), "there is no granularity '{}'", name);
  for (std::size_t step = 0; step < series->steps; ++step)
    decade_.push_back(MemberOf(*series, step));
}

Value Granularity::Next(Value number, bool upwards, bson::Arena& arena) const {
  if (!number.IsTrue()) return number;
  if (decade_.empty()) return PowerOfTwo(number, upwards, arena);
  Value scale = IsDecimal(number) ? arena.Keep(bson::Decimal(1)) : Value(1.0);
  const auto scaled = [&](double member) { return MultiplyNumbers(member, scale, arena); };
  const auto is_beyond = [&](Value member) {
    return upwards ? Compare(member, number) > 0 : Compare(member, number) < 0;
  };
  const auto next_decade = [&](bool up) {
    return up ? MultiplyNumbers(scale, 10, arena) : DivideNumbers(scale, 10, arena);
  };
  // Zero and infinity have no next decade.
  const auto can_move_to = [&](Value next) { return Compare(next, scale) != 0; };

  // Find the nearest decade that reaches beyond the number, and then its nearest such member.
  const double farthest = upwards ? decade_.back() : decade_.front();
  while (!is_beyond(scaled(farthest))) {
    const Value further = next_decade(upwards);
    if (!can_move_to(further)) return number;
    scale = further;
  }
  for (Value nearer = next_decade(!upwards);
       can_move_to(nearer) && is_beyond(MultiplyNumbers(farthest, nearer, arena));
       nearer = next_decade(!upwards)) {
    scale = nearer;
  }
  Value nearest;
  for (std::size_t i = 0; i < decade_.size(); ++i) {
    const Value member = scaled(decade_[upwards ? decade_.size() - 1 - i : i]);
    if (is_beyond(member)) nearest = member;
  }
  return nearest;
}

}  // namespace gemel::document
