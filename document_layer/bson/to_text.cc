#include <bson/bson.h>
#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <chrono>
#include <cmath>
#include <memory>

#include "document_layer/bson/decimal.h"
#include "document_layer/bson/text.h"
#include "document_layer/error.h"

namespace gemel::document::bson {
namespace {

bool IsControl(char character) { return std::iscntrl(static_cast<unsigned char>(character)) != 0; }

bool IsUtf8(std::string_view text) { return bson_utf8_validate(text.data(), text.size(), true); }

std::string Quote(std::string_view text) {
  const bool is_utf8 = IsUtf8(text);
  std::string quoted = "\"";
  for (const char character : text) {
    const auto byte = static_cast<unsigned char>(character);
    if (character == '\n') {
      quoted += "\\n";
    } else if (IsControl(character) || (!is_utf8 && isascii(byte) == 0)) {
      quoted += fmt::format("\\x{:02x}", byte);
    } else {
      if (character == '"' || character == '\\') quoted += '\\';
      quoted += character;
    }
  }
  return quoted + '"';
}

std::string NameText(std::string_view name) {
  const bool plain = !name.empty() && std::ranges::all_of(name, [](unsigned char character) {
    return std::isalnum(character) != 0 || character == '_' || character == '$';
  });
  return plain ? std::string(name) : Quote(name);
}

std::string DoubleText(double number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number < 0 ? "-Infinity" : "Infinity";
  const std::string text = fmt::format("{}", number);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

std::string DateText(std::int64_t since_epoch) {
  using namespace std::chrono;
  const sys_time<milliseconds> time{milliseconds(since_epoch)};
  if (time < sys_days(year(1) / 1 / 1) || time >= sys_days(year(10000) / 1 / 1)) {
    return fmt::format("Date({})", since_epoch);
  }
  const year_month_day day(floor<days>(time));
  const hh_mm_ss clock(time - floor<days>(time));
  const auto fraction = clock.subseconds().count();
  return fmt::format(R"(Date("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}{}Z"))", int{day.year()},
                     unsigned{day.month()}, unsigned{day.day()}, clock.hours().count(),
                     clock.minutes().count(), clock.seconds().count(),
                     fraction == 0 ? "" : fmt::format(".{:03}", fraction));
}

std::string RegexText(Regex regex) {
  const std::string literal = fmt::format("/{}/{}", regex.pattern, regex.flags);
  const bool plain = std::ranges::count(literal, '/') == 2 && IsUtf8(literal) &&
                     std::ranges::none_of(literal, IsControl);
  return plain ? literal : fmt::format("Regex({}, {})", Quote(regex.pattern), Quote(regex.flags));
}

std::string FieldsText(Value container) {
  std::string text;
  for (const Field& field : container.document()) {
    if (!text.empty()) text += ", ";
    if (container.is_document()) text += NameText(field.name) + ": ";
    text += ToText(field.value);
  }
  return text;
}

}  // namespace

std::string ToText(Value value) {
  switch (value.type()) {
    case Type::kDouble:
      return DoubleText(value.real());
    case Type::kString:
      return Quote(value.string());
    case Type::kDocument:
      return '{' + FieldsText(value) + '}';
    case Type::kArray:
      return '[' + FieldsText(value) + ']';
    case Type::kBinary:
      return fmt::format(R"(Binary({}, "{}"))", value.binary().subtype, ToHex(value.binary().data));
    case Type::kObjectId:
      return fmt::format(R"(ObjectId("{}"))", ToHex(value.content()));
    case Type::kBool:
      return value.boolean() ? "true" : "false";
    case Type::kDate:
      return DateText(value.date());
    case Type::kRegex:
      return RegexText(value.regex());
    case Type::kDbPointer:
      return fmt::format(R"(DbPointer("{}"))", ToHex(value.content()));
    case Type::kCode:
      return fmt::format("Code({})", Quote(value.string()));
    case Type::kSymbol:
      return fmt::format("Symbol({})", Quote(value.string()));
    case Type::kCodeWithScope:
      return fmt::format("Code({}, {})", Quote(value.code_with_scope().code),
                         ToText(value.code_with_scope().scope));
    case Type::kInt32:
      return std::to_string(value.integer());
    case Type::kTimestamp:
      return fmt::format("Timestamp({}, {})", value.timestamp() >> 32,
                         static_cast<std::uint32_t>(value.timestamp()));
    case Type::kInt64:
      return fmt::format("Long({})", value.integer());
    case Type::kDecimal:
      return fmt::format(R"(Decimal("{}"))", value.decimal().ToString());
    case Type::kMaxKey:
      return "MaxKey";
    case Type::kMinKey:
      return "MinKey";
    default:
      return std::string(value.type_name());
  }
}

std::string ToJson(Document document, JsonForm form) {
  bson_t view;
  bson_init_static(&view, reinterpret_cast<const std::uint8_t*>(document.bytes().data()),
                   document.bytes().size());
  const auto write =
      form == JsonForm::kRelaxed ? bson_as_relaxed_extended_json : bson_as_canonical_extended_json;
  const std::unique_ptr<char, decltype(&bson_free)> json(write(&view, nullptr), bson_free);
  if (json == nullptr) Fail(Code::kBadValue, "the document holds text that is not UTF-8");
  return json.get();
}

}  // namespace gemel::document::bson
