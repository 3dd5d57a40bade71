#include "transfer/write/json_text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "base/text.h"
#include "document_layer/bson/builder.h"
#include "document_layer/bson/decimal.h"
#include "document_layer/error.h"
#include "transfer/read/text_input.h"
#include "transfer/typed_xml.h"
#include "wide_column_layer/types/calendar.h"
#include "wide_column_layer/types/json.h"

namespace gemel::transfer {
namespace {

using bson::JsonForm;
using bson::Type;

template <class... NumberAndFormat>
void AppendNumber(std::string& out, NumberAndFormat... number) {
  constexpr std::size_t kLongestNumber = 32;
  std::array<char, kLongestNumber> digits;
  out.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number...).ptr);
}

void AppendDouble(std::string& out, double number) {
  if (!std::isfinite(number)) {
    out += std::isnan(number) ? "NaN" : number < 0 ? "-Infinity" : "Infinity";
    return;
  }
  // From here on, the shortest form may spell out more digits than a double means.
  constexpr double kFirstLongNumber = 1e17;
  if (std::abs(number) >= kFirstLongNumber) {
    return AppendNumber(out, number, std::chars_format::scientific);
  }
  const std::size_t start = out.size();
  AppendNumber(out, number);
  const auto is_of_fraction = [](char symbol) { return symbol == '.' || symbol == 'e'; };
  if (std::ranges::none_of(std::string_view(out).substr(start), is_of_fraction)) out += ".0";
}

void RequireUtf8(std::string_view text) {
  if (!IsStrictUtf8(text)) throw BadRecord("the text {} is not UTF-8", Shown(text));
}

void AppendString(std::string& out, std::string_view text) {
  const auto is_plain_ascii = [](unsigned char symbol) {
    return symbol >= ' ' && symbol <= '~' && symbol != '"' && symbol != '\\';
  };
  if (std::ranges::all_of(text, is_plain_ascii)) {
    ((out += '"') += text) += '"';
    return;
  }
  RequireUtf8(text);
  out += wide_column::JsonString(text);
}

void AppendParts(std::string& out, bson::Value value, JsonForm form) {
  out += value.is_array() ? '[' : '{';
  bool is_first = true;
  for (const bson::Field& field : value.document()) {
    if (!std::exchange(is_first, false)) out += ',';
    if (!value.is_array()) {
      AppendString(out, field.name);
      out += ':';
    }
    AppendJson(out, field.value, form);
  }
  out += value.is_array() ? ']' : '}';
}

void AppendWithLibbson(std::string& out, bson::Value value) try {
  std::string holder;
  const std::string json = bson::ToJson(bson::Builder(holder).Add("", value).Finish());
  const std::size_t start = json.find(':') + 1;
  out += Trimmed(std::string_view(json).substr(start, json.rfind('}') - start));
} catch (const document::Error& error) {
  throw BadRecord("{}", error.what());
}

/// Whether the relaxed form writes the value as JSON's own.
bool IsPlainInJson(bson::Value value, JsonForm form) {
  if (value.is_bool()) return true;
  const bool is_finite = value.type() == Type::kDouble && std::isfinite(value.real());
  return form == JsonForm::kRelaxed && (value.is_integer() || is_finite);
}

/// The relaxed form has ISO 8601 for the years 1970 to 9999 only.
bool IsSpeltAsDate(std::int64_t milliseconds, JsonForm form) {
  constexpr std::int64_t kStartOfYear10000 = 253'402'300'800'000;
  return form == JsonForm::kRelaxed && milliseconds >= 0 && milliseconds < kStartOfYear10000;
}

}  // namespace

bool AppendPlain(std::string& out, bson::Value value) {
  constexpr std::string_view kWholeSecond = ".000Z";
  switch (value.type()) {
    case Type::kString:
      RequireUtf8(value.string());
      out += value.string();
      return true;
    case Type::kInt32:
    case Type::kInt64:
      AppendNumber(out, value.integer());
      return true;
    case Type::kDouble:
      AppendDouble(out, value.real());
      return true;
    case Type::kDecimal:
      out += value.decimal().ToString();
      return true;
    case Type::kBool:
      out += value.boolean() ? "true" : "false";
      return true;
    case Type::kObjectId:
      out += ToHex(value.content());
      return true;
    case Type::kDate:
      out += wide_column::FormatTimestamp(value.date(), 'T');
      if (out.ends_with(kWholeSecond)) out.replace(out.rfind('.'), kWholeSecond.size(), "Z");
      return true;
    default:
      return false;
  }
}

void AppendJson(std::string& out, bson::Value value, JsonForm form) {
  if (value.is_string()) return AppendString(out, value.string());
  if (value.is_document() || value.is_array()) return AppendParts(out, value, form);
  const auto* wrapped = std::ranges::find(kWrappedTypes, value.type(), &WrappedType::type);
  if (value.is_null()) {
    out += "null";
  } else if (IsPlainInJson(value, form)) {
    AppendPlain(out, value);
  } else if (wrapped == kWrappedTypes.end()) {
    AppendWithLibbson(out, value);
  } else if (value.type() == Type::kDate && !IsSpeltAsDate(value.date(), form)) {
    out += fmt::format(R"({{"$date":{{"$numberLong":"{}"}}}})", value.date());
  } else {
    out.append(R"({")").append(wrapped->wrapper).append(R"(":")");
    AppendPlain(out, value);
    out += R"("})";
  }
}

std::string PlainOrJson(bson::Value value) {
  std::string text;
  if (!AppendPlain(text, value)) AppendJson(text, value);
  return text;
}

}  // namespace gemel::transfer
