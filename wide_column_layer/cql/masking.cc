// The functions that hide a value in a result. Cassandra can also attach one to a column, with
// MASKED WITH; Gemel has no permissions to decide who sees through it, so it has only the
// functions.

#include <openssl/evp.h>

#include <algorithm>
#include <bit>

#include "wide_column_layer/cql/functions.h"
#include "wide_column_layer/types/strings.h"
#include "wide_column_layer/types/text_form.h"
#include "wide_column_layer/types/values.h"

namespace gemel::wide_column {
namespace {

using enum TypeKind;

/// How long a character is in UTF-8 if UTF-16 needs a pair of units for it.
constexpr int kPairBytes = 4;

std::string DefaultMask(const Type& type) {
  if (type.is_collection()) return Pack(type, {});
  if (!type.is_native()) {
    std::vector<std::string> parts(type.kind == kVector ? type.dimension : type.parts.size());
    for (std::size_t i = 0; i < parts.size(); ++i) parts[i] = DefaultMask(PartType(type, i));
    return Pack(type, std::vector<Value>(parts.begin(), parts.end()));
  }
  switch (type.kind) {
    case kAscii:
    case kText:
      return "****";
    case kDate:
      return ParseNative(kDate, "1970-01-01");
    case kDecimal:
    case kVarint:
      return ParseNative(type.kind, "0");
    case kDuration:
      return ParseNative(kDuration, "0s");
    case kInet:
      return ParseNative(kInet, "0.0.0.0");
    case kTimeuuid:
      return ParseNative(kTimeuuid, "13814000-1dd2-11b2-8080-808080808080");  // The first of 1970.
    default:
      return std::string(InfoOf(type.kind).size, '\0');
  }
}

/// Splits text as Java counts it. Of a pair, the first unit has all the bytes.
std::vector<std::string_view> Utf16Units(std::string_view text) {
  std::vector<std::string_view> units;
  while (!text.empty()) {
    const int size = std::max(1, std::countl_one(static_cast<std::uint8_t>(text.front())));
    units.push_back(text.substr(0, size));
    text.remove_prefix(units.back().size());
    if (size == kPairBytes) units.emplace_back();
  }
  return units;
}

/// The arguments are the text, how many characters count as its start and its end, and the padding.
OwnedValue MaskPart(TypeKind kind, bool hides_middle, Arguments arguments) {
  std::string_view padding = arguments.size() > 3 ? arguments[3].value_or("*") : "*";
  if (Utf16Units(padding).size() != 1) throw Invalid("The padding must be a single character");
  if (kind == kAscii && padding.size() > 1) padding = "?";
  if (!arguments[0]) return std::nullopt;

  const std::vector<std::string_view> units = Utf16Units(*arguments[0]);
  const std::int64_t middle_begin = ToInteger(arguments[1].value_or(""));
  const std::int64_t middle_end = std::ssize(units) - ToInteger(arguments[2].value_or(""));
  const auto is_hidden = [&](std::int64_t at) {
    return (at >= middle_begin && at < middle_end) == hides_middle;
  };

  std::string masked;
  for (std::int64_t at = 0; at < std::ssize(units); ++at) {
    const bool has_lost_its_half =
        units[at].empty() ? is_hidden(at - 1) : units[at].size() == kPairBytes && is_hidden(at + 1);
    masked += is_hidden(at) ? padding : has_lost_its_half ? "?" : units[at];
  }
  return masked;
}

OwnedValue Hash(Arguments arguments, Scope&) {
  const std::string name =
      ToLower(arguments.size() > 1 ? arguments[1].value_or("sha-256") : "sha-256");
  const std::string_view bytes = arguments[0].value_or("");
  std::string digest(EVP_MAX_MD_SIZE, '\0');
  std::size_t size = 0;
  const bool is_known = (name == "md5" || name.starts_with("sha")) &&
                        EVP_Q_digest(nullptr, name.c_str(), nullptr, bytes.data(), bytes.size(),
                                     reinterpret_cast<unsigned char*>(digest.data()), &size) == 1;
  if (!is_known) throw Invalid("Hash algorithm not found: {}", name);
  return arguments[0] ? OwnedValue(digest.substr(0, size)) : std::nullopt;
}

}  // namespace

Overloads Masking(const CallSite& call) {
  const TypePtr type = call.argument_type(0);
  const TypePtr text = Native(kText);
  if (call.name == "mask_hash")
    return {{{type}, Native(kBlob), Hash}, {{type, text}, Native(kBlob), Hash}};
  if (call.name == "mask_replace") {
    return {{{type, type}, type, [](Arguments a, Scope&) { return OwnedValue(a[1]); }}};
  }
  if (call.name == "mask_null" || call.name == "mask_default") {
    const OwnedValue mask = call.name == "mask_null" ? OwnedValue() : DefaultMask(*type);
    return {{{type}, type, [mask](Arguments, Scope&) { return OwnedValue(mask); }}};
  }

  if (!type->is_string()) return {};
  const auto body = [kind = type->kind, hides_middle = call.name == "mask_inner"](
                        Arguments a, Scope&) { return MaskPart(kind, hides_middle, a); };
  const TypePtr count = Native(kInt);
  return {{{type, count, count}, type, body}, {{type, count, count, text}, type, body}};
}

}  // namespace gemel::wide_column
