#include "document_layer/query/value_tests.h"

#include <algorithm>
#include <bitset>
#include <climits>
#include <cmath>
#include <limits>
#include <memory>
#include <vector>

#include "document_layer/bson/decimal.h"
#include "document_layer/bson/text.h"
#include "document_layer/error.h"
#include "document_layer/query/regex.h"

namespace gemel::document {
namespace {

using bson::Type;
using bson::Value;
using TypeSet = std::bitset<std::numeric_limits<std::uint8_t>::max() + 1>;

void AddType(TypeSet& types, Value name) {
  if (name.is_string() && name.string() == "number") {
    for (const Type type : {Type::kInt32, Type::kInt64, Type::kDouble, Type::kDecimal}) {
      types.set(static_cast<std::uint8_t>(type));
    }
    return;
  }
  if (!name.is_string() && !name.is_number()) {
    Fail(Code::kTypeMismatch, "a type must be given by its name or its number");
  }
  const std::optional<Type> type = name.is_string()
                                       ? bson::TypeNamed(name.string())
                                       : bson::TypeNumbered(name.ExactInteger().value_or(0));
  if (!type) Fail(Code::kBadValue, "{} is not a type", ToText(name));
  types.set(static_cast<std::uint8_t>(*type));
}

/// The whole part of a number, if a long can hold it.
std::optional<std::int64_t> WholePart(Value value) {
  if (value.type() == Type::kDouble) return Value(std::trunc(value.real())).ExactInteger();
  if (value.type() != Type::kDecimal) return value.ExactInteger();
  return value.decimal().RoundToInteger(bson::Rounding::kTowardZero).ExactInteger();
}

bool BitOf(std::string_view bytes, std::size_t position) {
  const std::size_t byte = position / CHAR_BIT;
  return byte < bytes.size() && (bytes[byte] >> position % CHAR_BIT & 1) != 0;
}

/// A mask is a list of positions, a number or binary data.
std::vector<std::uint32_t> ParseBitPositions(Value mask) {
  const auto parse = [](Value number, std::int64_t limit) {
    const std::int64_t integer = number.ExactInteger().value_or(-1);
    if (integer < 0 || integer > limit) {
      Fail(number.is_number() && limit == INT64_MAX ? Code::kFailedToParse : Code::kBadValue,
           "{} is neither a bit mask nor a bit position", ToText(number));
    }
    return integer;
  };
  std::vector<std::uint32_t> positions;
  if (mask.is_array()) {
    for (const Value position : mask.elements()) positions.push_back(parse(position, INT32_MAX));
    return positions;
  }
  std::string bytes;
  if (mask.type() == Type::kBinary) {
    bytes = mask.binary().data;
  } else {
    AppendLittle(bytes, parse(mask, INT64_MAX));
  }
  for (std::size_t position = 0; position < bytes.size() * CHAR_BIT; ++position) {
    if (BitOf(bytes, position)) positions.push_back(position);
  }
  return positions;
}

enum class Quantifier : bool { kAll, kAny };

ValueTest BitsTest(Value mask, Quantifier quantifier, bool wanted) {
  return [positions = ParseBitPositions(mask), quantifier, wanted](Value value) {
    const std::optional<std::int64_t> integer = value.ExactInteger();
    if (!integer && value.type() != Type::kBinary) return false;
    const auto is_wanted = [&](std::uint32_t position) {
      constexpr std::uint32_t kSignBit = 63;  // A number's sign extends for ever.
      if (!integer) return BitOf(value.binary().data, position) == wanted;
      return ((*integer >> std::min(position, kSignBit) & 1) != 0) == wanted;
    };
    return quantifier == Quantifier::kAll ? std::ranges::all_of(positions, is_wanted)
                                          : std::ranges::any_of(positions, is_wanted);
  };
}

}  // namespace

ValueTest RegexTest(bson::Regex regex) {
  if (regex.pattern.find('\0') != std::string_view::npos ||
      regex.flags.find('\0') != std::string_view::npos) {
    Fail(Code::kBadValue, "a regular expression must not hold a zero byte");
  }
  return [regex, pattern = std::make_shared<const Pattern>(regex)](Value value) {
    if (value.is_regex()) {
      return value.regex().pattern == regex.pattern && value.regex().flags == regex.flags;
    }
    const bool is_text = value.is_string() || value.type() == Type::kSymbol;
    return is_text && pattern->OccursIn(value.string());
  };
}

ValueTest TypeTest(Value operand) {
  TypeSet types;
  if (operand.is_array()) {
    for (const Value name : operand.elements()) AddType(types, name);
  } else {
    AddType(types, operand);
  }
  if (types.none()) Fail(Code::kFailedToParse, "at least one type is needed");
  return [types](Value value) { return types.test(static_cast<std::uint8_t>(value.type())); };
}

ValueTest ModTest(Value operand) {
  const bool is_pair = operand.is_array() && operand.document().CountFields() == 2;
  const auto divisor = is_pair ? WholePart(operand.document().Get("0")) : std::nullopt;
  const auto remainder = is_pair ? WholePart(operand.document().Get("1")) : std::nullopt;
  if (!divisor || !remainder) Fail(Code::kBadValue, "$mod takes [divisor, remainder]");
  if (*divisor == 0) Fail(Code::kBadValue, "the divisor of $mod must not be 0");
  return [divisor, remainder](Value value) {
    const std::optional<std::int64_t> dividend = WholePart(value);
    // The least long divided by -1 overflows.
    return dividend && (*divisor == -1 ? 0 : *dividend % *divisor) == *remainder;
  };
}

ValueTest BitsAllSetTest(Value operand) { return BitsTest(operand, Quantifier::kAll, true); }
ValueTest BitsAllClearTest(Value operand) { return BitsTest(operand, Quantifier::kAll, false); }
ValueTest BitsAnySetTest(Value operand) { return BitsTest(operand, Quantifier::kAny, true); }
ValueTest BitsAnyClearTest(Value operand) { return BitsTest(operand, Quantifier::kAny, false); }

}  // namespace gemel::document
