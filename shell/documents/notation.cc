#include "shell/documents/notation.h"

#include <algorithm>
#include <cmath>

#include "base/wording.h"
#include "document_layer/aggregate/operators/binary_text.h"
#include "document_layer/bson/decimal.h"
#include "document_layer/bson/text.h"
#include "shell/documents/owned_bson.h"
#include "shell/script/lexemes.h"
#include "wide_column_layer/types/calendar.h"
#include "wide_column_layer/types/strings.h"

namespace gemel::shell {
namespace {

using bson::Type;
using bson::Value;
using document::BinaryFormat;

constexpr std::size_t kLineWidth = 80;
constexpr std::size_t kIndent = 2;
// From the year 1 to the end of 9999.
constexpr std::int64_t kFirstIsoDate = -62'135'596'800'000;
constexpr std::int64_t kLastIsoDate = 253'402'300'799'999;

std::string Quoted(std::string_view text) {
  const bool has_apostrophe = text.find('\'') != std::string_view::npos;
  const char mark = has_apostrophe && text.find('"') == std::string_view::npos ? '"' : '\'';
  std::string escaped;
  for (const char character : text) {
    if (character == mark || character == '\\') escaped += '\\';
    escaped += character;
  }
  return mark + Printable(escaped) + mark;
}

std::string NameText(std::string_view name) {
  const bool is_plain = !name.empty() && !wide_column::IsDigit(name.front()) &&
                        std::ranges::all_of(name, wide_column::IsWordCharacter);
  return is_plain ? std::string(name) : Quoted(name);
}

std::string BinaryText(bson::Binary binary) {
  if (const std::optional<std::string> uuid = BinaryFormat::Named("uuid")->Write(binary)) {
    return fmt::format("UUID('{}')", *uuid);
  }
  return fmt::format("Binary.createFromBase64('{}', {})",
                     *BinaryFormat::Named("base64")->write(binary.data), binary.subtype);
}

/// A pattern that would not read back between slashes is given as a string.
std::string RegexText(bson::Regex regex) {
  const std::string literal = fmt::format("/{}/", regex.pattern);
  const Lexeme read = Scanner(literal, Language::kDocuments).Next();
  if (read.kind == Lexeme::Kind::kText && read.is_closed && read.text == Printable(literal)) {
    return literal + Printable(regex.flags);
  }
  return fmt::format("RegExp({}, {})", Quoted(regex.pattern), Quoted(regex.flags));
}

std::string ScalarText(Value value) {
  switch (value.type()) {
    case Type::kDouble:
      return value.real() == 0 && std::signbit(value.real()) ? "-0" : NumberText(value.real());
    case Type::kString:
      return Quoted(value.string());
    case Type::kBinary:
      return BinaryText(value.binary());
    case Type::kObjectId:
      return fmt::format("ObjectId('{}')", ToHex(value.content()));
    case Type::kDate:
      if (value.date() < kFirstIsoDate || value.date() > kLastIsoDate) {
        return fmt::format("new Date({})", value.date());
      }
      return fmt::format("ISODate('{}')", wide_column::FormatTimestamp(value.date(), 'T'));
    case Type::kRegex:
      return RegexText(value.regex());
    case Type::kCode:
      return fmt::format("Code({})", Quoted(value.string()));
    case Type::kTimestamp:
      return fmt::format("Timestamp({{ t: {}, i: {} }})", value.timestamp() >> 32,
                         static_cast<std::uint32_t>(value.timestamp()));
    case Type::kInt64:
      return fmt::format("Long('{}')", value.integer());
    case Type::kDecimal:
      return fmt::format("Decimal128('{}')", value.decimal().ToString());
    case Type::kMinKey:
    case Type::kMaxKey:
      return bson::ToText(value) + "()";
    default:
      return Printable(bson::ToText(value));
  }
}

std::string Show(Value value, std::size_t indent) {
  if (!value.is_document() && !value.is_array()) return ScalarText(value);
  const std::string_view brackets = value.is_array() ? "[]" : "{}";
  std::vector<std::string> parts;
  std::size_t width = indent + std::string_view("{  }").size();
  bool has_lines = false;
  for (const bson::Field& field : value.document()) {
    const std::string label = value.is_array() ? "" : NameText(field.name) + ": ";
    parts.push_back(label + Show(field.value, indent + kIndent));
    width += parts.back().size() + std::string_view(", ").size();
    has_lines = has_lines || parts.back().find('\n') != std::string::npos;
  }
  if (parts.empty()) return std::string(brackets);
  if (!has_lines && width <= kLineWidth) {
    return fmt::format("{} {} {}", brackets.front(), wide_column::Join(parts, ", "),
                       brackets.back());
  }
  const std::string margin = '\n' + std::string(indent + kIndent, ' ');
  return brackets.front() + margin + wide_column::Join(parts, ',' + margin) + '\n' +
         std::string(indent, ' ') + brackets.back();
}

}  // namespace

std::string ToMongosh(Value value) { return Show(value, 0); }

std::string NumberText(double number) {
  constexpr double kFirstWithExponent = 1e21;
  if (!std::isfinite(number)) return bson::ToText(number);
  const bool is_whole = number == std::trunc(number) && std::abs(number) < kFirstWithExponent;
  return is_whole ? fmt::format("{:.0f}", number + 0.0) : fmt::format("{}", number);
}

}  // namespace gemel::shell
