#include "wide_column_layer/types/text_form.h"

#include <arpa/inet.h>

#include <array>

#include "wide_column_layer/types/calendar.h"
#include "wide_column_layer/types/numbers.h"
#include "wide_column_layer/types/strings.h"
#include "wide_column_layer/types/values.h"

namespace gemel::wide_column {
namespace {

using enum TypeKind;

// Where the hyphens of a UUID stand.
constexpr std::array<std::size_t, 4> kUuidHyphens = {8, 13, 18, 23};

OwnedValue ParseUuid(std::string_view text) {
  std::string digits(text);
  for (std::size_t removed = 0; const std::size_t at : kUuidHyphens) {
    if (at >= text.size() || text[at] != '-') return std::nullopt;
    digits.erase(at - removed++, 1);
  }
  return FromHex(digits);
}

std::string FormatUuid(std::string_view uuid) {
  std::string text = ToHex(uuid);
  for (const std::size_t at : kUuidHyphens) text.insert(at, 1, '-');
  return text;
}

// Unlike Cassandra, this never looks up a host name.
OwnedValue ParseInet(const std::string& text) {
  constexpr std::string_view kIpv4InIpv6("\0\0\0\0\0\0\0\0\0\0\xff\xff", 12);
  std::string address(sizeof(in6_addr), '\0');
  if (inet_pton(AF_INET, text.c_str(), address.data()) == 1) {
    return address.substr(0, sizeof(in_addr));
  }
  if (inet_pton(AF_INET6, text.c_str(), address.data()) != 1) return std::nullopt;
  return address.starts_with(kIpv4InIpv6) ? address.substr(kIpv4InIpv6.size()) : address;
}

// As Java writes it, with no run of zeros left out.
std::string FormatInet(std::string_view address) {
  const bool is_ipv4 = address.size() == sizeof(in_addr);
  std::vector<std::string> groups;
  for (NotationReader reader(address); !reader.empty();) {
    groups.push_back(is_ipv4 ? std::to_string(reader.ReadByte())
                             : fmt::format("{:x}", reader.ReadShort()));
  }
  return Join(groups, is_ipv4 ? "." : ":");
}

OwnedValue TryParse(TypeKind kind, std::string_view text) {
  const auto integer = [kind](std::optional<std::int64_t> number) {
    return number ? OwnedValue(FromInteger(kind, *number)) : std::nullopt;
  };
  switch (kind) {
    case kAscii:
    case kText:
      return std::string(text);
    case kBlob:
      return ToLower(text.substr(0, 2)) == "0x" ? FromHex(text.substr(2)) : std::nullopt;
    case kBoolean:
      if (ToLower(text) != "true" && ToLower(text) != "false") return std::nullopt;
      return std::string(FromBool(ToLower(text) == "true"));
    case kUuid:
    case kTimeuuid:
      return ParseUuid(text);
    case kInet:
      return ParseInet(std::string(text));
    case kTimestamp:
      return integer(ParseTimestamp(text));
    case kDate:
      return integer(ParseDate(text));
    case kTime:
      return integer(ParseTime(text));
    case kDuration: {
      const auto duration = Duration::Parse(text);
      return duration ? OwnedValue(duration->Serialized()) : std::nullopt;
    }
    default:
      return ParseNumeric(kind, text);
  }
}

std::string FormatParts(const Type& type, std::string_view value) {
  const std::vector<Value> parts = Unpack(type, value);
  std::string text;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (i > 0) text += type.kind == kMap && i % 2 == 1 ? ": " : ", ";
    if (type.kind == kUser) text += QuoteName(type.field_names[i]) + ": ";
    text += FormatLiteral(PartType(type, i), parts[i]);
  }
  if (type.kind == kTuple) return '(' + text + ')';
  return type.kind == kList || type.kind == kVector ? '[' + text + ']' : '{' + text + '}';
}

}  // namespace

std::string ParseNative(TypeKind kind, std::string_view text) {
  OwnedValue value = text.empty() && kind != kDuration ? "" : TryParse(kind, text);
  if (!value) throw Invalid("Unable to make a {} from '{}'", InfoOf(kind).name, text);
  Validate(*Native(kind), *value);
  return *std::move(value);
}

std::string FormatNative(TypeKind kind, std::string_view value) {
  if (kind == kBlob) return "0x" + ToHex(value);
  if (value.empty()) return "";
  switch (kind) {
    case kAscii:
    case kText:
      return std::string(value);
    case kBoolean:
      return value.front() != 0 ? "true" : "false";
    case kUuid:
    case kTimeuuid:
      return FormatUuid(value);
    case kInet:
      return FormatInet(value);
    case kTimestamp:
      return FormatTimestamp(ToInteger(value), 'T');
    case kDate:
      return FormatDate(LoadBig<std::uint32_t>(value.data()));
    case kTime:
      return FormatTime(ToInteger(value));
    case kDuration:
      return Duration::Deserialize(value).Format();
    default:
      return FormatNumeric({kind, value});
  }
}

std::string FormatLiteral(const Type& type, const Value& value) {
  if (!value) return "null";
  if (!type.is_native()) return FormatParts(type, *value);
  const std::string text = FormatNative(type.kind, *value);
  const bool needs_quotes = text.empty() || type.is_string() || type.kind == kInet ||
                            type.kind == kTimestamp || type.kind == kDate || type.kind == kTime;
  return needs_quotes ? Quote(text) : text;
}

}  // namespace gemel::wide_column
