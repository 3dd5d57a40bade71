// The string operators. As in MongoDB, they change case in ASCII only and ignore the collation.
#include <algorithm>
#include <cctype>
#include <set>

#include "base/substring.h"
#include "document_layer/aggregate/dates/date_text.h"
#include "document_layer/aggregate/numbers.h"
#include "document_layer/aggregate/operators/characters.h"
#include "document_layer/aggregate/operators/instants.h"
#include "document_layer/aggregate/operators/operator.h"
#include "document_layer/aggregate/operators/positions.h"

namespace gemel::document {
namespace {

using bson::Type;
using bson::Value;
using namespace std::string_view_literals;

constexpr std::size_t kNowhere = std::string_view::npos;

/// The oldest operators also take a number or a date for a string, and null for an empty one.
std::string_view Coerce(Value value, const Call& call) {
  if (value.is_nullish()) return "";
  if (value.is_string() || value.type() == Type::kSymbol || value.type() == Type::kCode) {
    return value.string();
  }
  std::string& text = call.arena().NewBuffer();
  if (value.is_integer()) return text = std::to_string(value.integer());
  if (value.type() == Type::kDouble) return text = fmt::format("{:g}", value.real());
  if (IsDecimal(value)) return text = value.decimal().ToString();
  if (value.type() == Type::kTimestamp) {
    const std::int64_t day = DateParts::Of(*InstantOf(value)).day;
    AppendDate(text, *InstantOf(value), fmt::format("%b {:2} %H:%M:%S:", day), TimeZone());
    return text += std::to_string(static_cast<std::uint32_t>(value.timestamp()));
  }
  call.Require(value.type() == Type::kDate, 16007, "a string", value);
  AppendDate(text, value.date(), kIsoDateFormat, TimeZone());
  return text;
}

Value Concat(const Call& call) {
  std::string& joined = call.arena().NewBuffer();
  for (std::size_t i = 0; i < call.size(); ++i) {
    const Value part = call[i];
    if (part.is_nullish()) return Value::Null();
    joined += call.AsString(part, 16702);
    CheckStringSize(joined.size());
  }
  return call.StringResult(joined);
}

template <int (*kChange)(int)>
Value WithCase(Value value, const Call& call) {
  const std::string_view text = Coerce(value, call);
  std::string& changed = call.arena().NewBuffer().assign(text);
  for (char& byte : changed) byte = static_cast<char>(kChange(static_cast<unsigned char>(byte)));
  return call.StringResult(changed);
}

Value ToLower(const Call& call) { return WithCase<std::tolower>(call[0], call); }
Value ToUpper(const Call& call) { return WithCase<std::toupper>(call[0], call); }

Value Strcasecmp(const Call& call) {
  const std::string_view left = ToUpper(call).string();
  return std::clamp(left.compare(WithCase<std::toupper>(call[1], call).string()), -1, 1);
}

Value StrLenBytes(const Call& call) { return Value::Integer(call.AsString(call[0], 34473).size()); }

Value StrLenCp(const Call& call) {
  return Value::Integer(CountCharacters(call.AsString(call[0], 34471)));
}

Value BinarySize(const Call& call) {
  const Value value = call[0];
  if (value.is_nullish()) return Value::Null();
  if (value.type() == Type::kBinary) return Value::Integer(value.binary().data.size());
  call.Require(value.is_string(), 51276, "a string or binary data", value);
  return Value::Integer(value.string().size());
}

Value SubstrBytes(const Call& call) {
  const std::string_view text = Coerce(call[0], call);
  const Value written_start = call.AsNumber(call[1], 16034);
  const Value written_size = call.AsNumber(call[2], 16035);
  const auto whole = [&](Value number) {
    const std::optional<std::int64_t> integer = TruncateToInt64(number);
    call.Require(integer.has_value(), 31109, "a number that a long can hold", number);
    return *integer;
  };
  const std::int64_t start = whole(written_start);
  call.Require(start >= 0, 50752, "a start of at least 0", written_start);
  const std::int64_t size = whole(written_size);
  if (start >= std::ssize(text)) return "";
  const auto splits_character = [&](std::size_t at) {
    return at < text.size() && bson::ContinuesCharacter(text[at]);
  };
  const std::string_view part = text.substr(start, size < 0 ? kNowhere : size);
  call.Require(!splits_character(start), 28656, "a start between characters", written_start);
  call.Require(!splits_character(start + part.size()), 28657, "an end between characters", size);
  return part;
}

Value SubstrCp(const Call& call) {
  std::string_view text = Coerce(call[0], call);
  const std::int32_t start = call.AsInt32(call.AsNumber(call[1], 34450), 34451);
  const std::int32_t count = call.AsInt32(call.AsNumber(call[2], 34452), 34453);
  call.Require(count >= 0, 34454, "a count of at least 0", count);
  call.Require(start >= 0, 34455, "a start of at least 0", start);
  text.remove_prefix(SizeOfCharacters(text, start));
  return text.substr(0, SizeOfCharacters(text, count));
}

Value IndexOfBytes(const Call& call) {
  const Value input = call[0];
  if (input.is_nullish()) return Value::Null();
  const std::string_view text = call.AsString(input, 40091);
  const std::string_view wanted = call.AsString(call[1], 40092);
  const auto [start, end] = SearchRangeOf(call);
  const std::size_t found = FindSubstring(text.substr(0, end), wanted, start);
  return found == kNowhere ? kNotFound : Value::Integer(found);
}

Value IndexOfCp(const Call& call) {
  const Value input = call[0];
  if (input.is_nullish()) return Value::Null();
  const std::string_view text = call.AsString(input, 40093);
  const std::string_view wanted = call.AsString(call[1], 40094);
  const auto [start, end] = SearchRangeOf(call);
  if (text.empty() && wanted.empty() && start == 0) return 0;
  const std::size_t found = FindSubstring(text, wanted, SizeOfCharacters(text, start));
  // Here the end limits where a match may start, while in $indexOfBytes it limits the whole match.
  if (found >= SizeOfCharacters(text, end)) return kNotFound;
  return Value::Integer(CountCharacters(text.substr(0, found)));
}

Value Split(const Call& call) {
  const Value input = call[0];
  const Value written_separator = call[1];
  if (input.is_nullish() || written_separator.is_nullish()) return Value::Null();
  std::string_view text = call.AsString(input, 40085);
  const std::string_view separator = call.AsString(written_separator, 40086);
  call.Require(!separator.empty(), 40087, "a separator", separator);
  ArrayResult parts(call.frame());
  for (std::size_t end = FindSubstring(text, separator); end != kNowhere;
       end = FindSubstring(text, separator)) {
    parts.Push(text.substr(0, end));
    text.remove_prefix(end + separator.size());
  }
  parts.Push(text);
  return parts.Finish();
}

constexpr Signature kTrim{50696, 50694, {{{"input", 50695}, {"chars"}}}};

template <bool kFromFront, bool kFromBack>
Value Trim(const Call& call) {
  static constexpr std::string_view kSpaces =
      "\0 \t\n\v\f\r\u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"sv;
  const Value input = call["input"];
  if (input.is_nullish()) return Value::Null();
  std::string_view text = call.AsString(input, 50699);
  const Value characters = call.Or("chars", kSpaces);
  if (characters.is_nullish()) return Value::Null();
  using Characters = std::set<std::string, std::less<>>;
  const auto& unwanted = call.Remember<Characters>(call.AsString(characters, 50700), [&] {
    auto set = std::make_shared<Characters>();
    for (std::string_view rest = characters.string(); !rest.empty();) {
      rest.remove_prefix(set->emplace(rest.substr(0, SizeOfCharacters(rest, 1))).first->size());
    }
    return set;
  });
  while (kFromFront && !text.empty()) {
    const std::size_t size = SizeOfCharacters(text, 1);
    if (!unwanted.contains(text.substr(0, size))) break;
    text.remove_prefix(size);
  }
  while (kFromBack && !text.empty()) {
    std::size_t start = text.size() - 1;
    while (start > 0 && bson::ContinuesCharacter(text[start])) --start;
    if (!unwanted.contains(text.substr(start))) break;
    text = text.substr(0, start);
  }
  return text;
}

constexpr Signature kReplace{
    51751, 51750, {{{"input", 51749}, {"find", 51748}, {"replacement", 51747}}}};

template <bool kAll>
Value Replace(const Call& call) {
  const auto string_or_null = [&](std::string_view parameter, std::int32_t code) {
    const Value value = call[parameter];
    call.Require(value.is_nullish() || value.is_string(), code, "a string", value);
    return value;
  };
  const Value input = string_or_null("input", 51746);
  const Value find = string_or_null("find", 51745);
  const Value replacement = string_or_null("replacement", 51744);
  if (input.is_nullish() || find.is_nullish() || replacement.is_nullish()) return Value::Null();

  const std::string_view text = input.string();
  const std::string_view wanted = find.string();
  std::string& result = call.arena().NewBuffer();
  std::size_t copied = 0;
  for (std::size_t at = FindSubstring(text, wanted); at != kNowhere;) {
    result.append(text.substr(copied, at - copied)).append(replacement.string());
    CheckStringSize(result.size());
    copied = at + wanted.size();
    at = kAll ? FindSubstring(text, wanted, wanted.empty() ? at + 1 : copied) : kNowhere;
  }
  return call.StringResult(result.append(text.substr(copied)));
}

constexpr Operator kOperators[] = {
    {"$concat", kAnyNumber, Concat},
    {"$toLower", Exactly(1), ToLower},
    {"$toUpper", Exactly(1), ToUpper},
    {"$strcasecmp", Exactly(2), Strcasecmp},
    {"$strLenBytes", Exactly(1), StrLenBytes},
    {"$strLenCP", Exactly(1), StrLenCp},
    {"$binarySize", Exactly(1), BinarySize},
    {"$substr", Exactly(3), SubstrBytes},
    {"$substrBytes", Exactly(3), SubstrBytes},
    {"$substrCP", Exactly(3), SubstrCp},
    {"$indexOfBytes", Between(2, 4), IndexOfBytes},
    {"$indexOfCP", Between(2, 4), IndexOfCp},
    {"$split", Exactly(2), Split},
    {"$trim", Named(kTrim), Trim<true, true>},
    {"$ltrim", Named(kTrim), Trim<true, false>},
    {"$rtrim", Named(kTrim), Trim<false, true>},
    Unfolded({"$replaceOne", Named(kReplace), Replace<false>}),
    Unfolded({"$replaceAll", Named(kReplace), Replace<true>}),
};

}  // namespace

OperatorTable StringOperators() { return kOperators; }

}  // namespace gemel::document
