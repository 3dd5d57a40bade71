#include "transfer/layers/cql_values.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.h"
#include "document_layer/bson/decimal.h"
#include "transfer/read/json_values.h"
#include "transfer/read/spelling.h"
#include "transfer/write/json_text.h"
#include "wide_column_layer/types/calendar.h"
#include "wide_column_layer/types/numbers.h"
#include "wide_column_layer/types/strings.h"
#include "wide_column_layer/types/text_form.h"
#include "wide_column_layer/types/values.h"

namespace gemel::transfer {
namespace {

namespace cql = wide_column;
using enum cql::TypeKind;

using cql::OwnedValue;

std::optional<std::int64_t> MillisecondsOf(bson::Value value, cql::TypeKind kind) {
  if (value.type() == bson::Type::kDate) return value.date();
  if (value.is_string()) return ReadDate(value.string());
  return kind == kTimestamp ? value.ExactInteger() : std::nullopt;
}

OwnedValue ToMoment(cql::TypeKind kind, bson::Value value) {
  const std::optional<std::int64_t> milliseconds = MillisecondsOf(value, kind);
  if (!milliseconds) return std::nullopt;
  if (kind == kTimestamp) return cql::Serialize(*milliseconds);
  const std::int64_t day = *milliseconds / cql::kMillisPerDay + cql::kDateOf1970;
  if (*milliseconds % cql::kMillisPerDay != 0 || !std::in_range<std::uint32_t>(day)) return {};
  return cql::Serialize(static_cast<std::uint32_t>(day));
}

OwnedValue ToNumber(cql::TypeKind kind, bson::Value value) {
  if (kind == kDouble && value.type() == bson::Type::kDouble) return cql::Serialize(value.real());
  if (kind == kBigint && value.is_integer()) return cql::Serialize(value.integer());
  if (!value.is_number() && !value.is_string()) return std::nullopt;

  const std::string text = PlainOrJson(value);
  OwnedValue bytes = cql::ParseNumeric(kind, text);
  if (!bytes) {
    // Such as 3.0 or 1e3, for a column of integers.
    const auto decimal = bson::Decimal::Parse(text);
    const auto integer = decimal ? decimal->ExactInteger() : std::nullopt;
    return integer ? cql::ParseNumeric(kind, std::to_string(*integer)) : std::nullopt;
  }
  const bool is_infinite = (kind == kFloat && std::isinf(LoadBig<float>(bytes->data()))) ||
                           (kind == kDouble && std::isinf(LoadBig<double>(bytes->data())));
  return is_infinite && !text.ends_with("Infinity") ? std::nullopt : bytes;
}

/// Nothing if the value does not suit.
OwnedValue ToNative(const cql::Type& type, bson::Value value) {
  const cql::TypeKind kind = type.kind;
  if (kind == kText) return PlainOrJson(value);
  if (kind == kTimestamp || kind == kDate) return ToMoment(kind, value);
  if (cql::IsNumeric(kind)) return ToNumber(kind, value);
  try {
    const bool takes_bytes = kind == kBlob || kind == kUuid || kind == kTimeuuid;
    if (!takes_bytes || value.type() != bson::Type::kBinary) {
      return cql::ParseNative(kind, PlainOrJson(value));
    }
    cql::Validate(type, value.binary().data);
    return std::string(value.binary().data);
  } catch (const cql::CqlError&) {
    return std::nullopt;
  }
}

using Parts = std::vector<OwnedValue>;

std::optional<Parts> FieldsOfUserType(const cql::Type& type, bson::Value value) {
  if (!value.is_document()) return std::nullopt;
  Parts parts(type.parts.size());
  for (const bson::Field& field : value.document()) {
    std::optional<std::size_t> index = type.FindField(field.name);
    if (!index) index = type.FindField(cql::ToLower(field.name));
    if (!index || parts[*index]) {
      throw BadRecord("the type {} has no place for {}", type.name, Shown(field.name));
    }
    parts[*index] = ToCql(*type.parts[*index], field.value);
  }
  return parts;
}

/// From a document, or from an array of pairs.
std::optional<Parts> EntriesOfMap(const cql::Type& type, bson::Value value) {
  Parts parts;
  for (const bson::Field& field : value.document()) {
    if (value.is_document()) {
      parts.push_back(ToCql(*type.parts[0], field.name));
      parts.push_back(ToCql(*type.parts[1], field.value));
      continue;
    }
    if (!field.value.is_array() || field.value.document().CountFields() != 2) return std::nullopt;
    for (const bson::Value half : field.value.elements()) {
      parts.push_back(ToCql(cql::PartType(type, parts.size()), half));
    }
  }
  return parts;
}

std::optional<Parts> PartsOf(const cql::Type& type, bson::Value value) {
  if (!value.is_array() && !value.is_document()) return std::nullopt;
  if (type.kind == kUser) return FieldsOfUserType(type, value);
  if (type.kind == kMap) return EntriesOfMap(type, value);
  const std::size_t count = value.document().CountFields();
  if (!value.is_array() || (type.kind == kTuple && count != type.parts.size()) ||
      (type.kind == kVector && count != type.dimension)) {
    return std::nullopt;
  }
  Parts parts;
  for (const bson::Value element : value.elements()) {
    parts.push_back(ToCql(cql::PartType(type, parts.size()), element));
  }
  return parts;
}

OwnedValue ToComposite(const cql::Type& type, bson::Value value) {
  const std::optional<Parts> parts =
      value.is_string() ? PartsOf(type, JsonParser(HoldsDecimals(type)).Parse(value.string()))
                        : PartsOf(type, value);
  if (!parts || (!type.has_fields() && std::ranges::count(*parts, OwnedValue()) > 0)) return {};
  return cql::Pack(type, std::vector<cql::Value>(parts->begin(), parts->end()));
}

bson::Value FromNumber(cql::TypeKind kind, std::string_view bytes, bson::Arena& arena) {
  if (kind == kDouble) return LoadBig<double>(bytes.data());
  if (kind == kBigint || kind == kCounter) return cql::ToInteger(bytes);
  if (kind != kFloat && kind != kDecimal && bytes.size() <= sizeof(std::int64_t)) {
    return bson::Value::Integer(cql::ToInteger(bytes));
  }
  const std::string text = cql::FormatNumeric({kind, bytes});
  // By way of its text, the float 0.1 becomes the double 0.1.
  if (kind == kFloat) return *cql::ParseNumber<double>(text);
  const std::optional<bson::Decimal> decimal = bson::Decimal::Parse(text);
  const bool is_exact = decimal && cql::ParseNumeric(kind, decimal->ToString()) == bytes;
  return is_exact ? arena.Keep(*decimal) : arena.Keep(bson::Value(text));
}

bson::Value FromNative(cql::TypeKind kind, std::string_view bytes, bson::Arena& arena) {
  if (kind == kText || kind == kAscii) return bytes;
  if (kind == kBoolean) return bytes.front() != 0;
  if (kind == kTimestamp) return bson::Value::Date(cql::ToInteger(bytes));
  if (kind == kDate) {
    const std::int64_t day = LoadBig<std::uint32_t>(bytes.data()) - cql::kDateOf1970;
    return bson::Value::Date(day * cql::kMillisPerDay);
  }
  if (cql::IsNumeric(kind)) return FromNumber(kind, bytes, arena);
  return arena.Keep(bson::Value(cql::FormatNative(kind, bytes)));
}

/// A map is a document, unless one of its keys could not be a field's name.
bson::Value FromMapValues(const cql::Type& type, const std::vector<bson::Value>& parts,
                          bson::Arena& arena) {
  bool has_plain_keys = type.parts[0]->is_native();
  for (std::size_t i = 0; i < parts.size() && has_plain_keys; i += 2) {
    const std::string_view key = parts[i].content();
    has_plain_keys = !parts[i].is_string() || (!key.starts_with('$') && key.find('\0') == key.npos);
  }
  bson::Builder entries(arena.NewBuffer());
  for (std::size_t i = 0; i < parts.size(); i += 2) {
    if (has_plain_keys) {
      entries.Add(PlainOrJson(parts[i]), parts[i + 1]);
    } else {
      entries.PushArray().Push(parts[i]).Push(parts[i + 1]);
    }
  }
  return has_plain_keys ? entries.Finish() : entries.FinishArray();
}

}  // namespace

OwnedValue ToCql(const cql::Type& type, bson::Value value) {
  if (value.is_nullish()) return std::nullopt;
  if (!type.is_string() && value.is_string() && Trimmed(value.string()).empty()) return {};
  OwnedValue bytes = type.is_native() ? ToNative(type, value) : ToComposite(type, value);
  if (bytes) return bytes;
  throw BadRecord("{} does not fit the type {}", Shown(PlainOrJson(value)), cql::TypeName(type));
}

bson::Value FromCql(const cql::Type& type, std::string_view bytes, bson::Arena& arena) {
  if (bytes.empty() && type.kind != kBlob) return "";
  if (type.is_native()) return FromNative(type.kind, bytes, arena);

  std::vector<bson::Value> parts;
  for (const cql::Value& part : cql::Unpack(type, bytes)) {
    parts.push_back(part ? FromCql(cql::PartType(type, parts.size()), *part, arena)
                         : bson::Value::Null());
  }
  if (type.kind == kMap) return FromMapValues(type, parts, arena);
  bson::Builder whole(arena.NewBuffer());
  for (std::size_t i = 0; i < parts.size(); ++i) {
    type.kind == kUser ? whole.Add(type.field_names[i], parts[i]) : whole.Push(parts[i]);
  }
  return type.kind == kUser ? whole.Finish() : whole.FinishArray();
}

bool HoldsDecimals(const cql::Type& type) {
  const auto holds = [](const cql::TypePtr& part) { return HoldsDecimals(*part); };
  return type.kind == kDecimal || std::ranges::any_of(type.parts, holds);
}

}  // namespace gemel::transfer
