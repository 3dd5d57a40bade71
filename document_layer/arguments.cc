#include "document_layer/arguments.h"

#include <bit>

#include "document_layer/error.h"

namespace gemel::document {
namespace {

/// More than any command has options, so a field past this is an unknown one.
constexpr std::size_t kMaxFields = 64;

}  // namespace

Arguments::Arguments(bson::Document fields, std::string_view owner)
    : fields_(fields), owner_(owner) {
  for (const bson::Field& field : fields) {
    names_ |= BitOf(field.name);
    ++count_;
  }
}

bson::Value Arguments::Find(std::string_view name) {
  std::size_t position = 0;
  for (const bson::Field& field : fields_) {
    if (field.name == name) {
      if (position < kMaxFields) taken_ |= std::uint64_t{1} << position;
      return field.value;
    }
    ++position;
  }
  return {};
}

bson::Value Arguments::CheckType(std::string_view name, bson::Value value, bson::Type type) const {
  if (value.type() == type) return value;
  if (value.is_nullish()) return {};
  Fail(Code::kTypeMismatch, "'{}.{}' must be of type {}, not {}", owner_, name,
       bson::TypeName(type), value.type_name());
}

bson::Value Arguments::Require(std::string_view name, bson::Type type) {
  const bson::Value value = Take(name, type);
  if (value.missing()) Fail(Code::kIDLFailedToParse, "'{}.{}' is required", owner_, name);
  return value;
}

bson::Value Arguments::Require(std::string_view name) { return Require(name, Take(name).type()); }

bson::Document Arguments::TakeDocument(std::string_view name) {
  const bson::Value value = Take(name, bson::Type::kDocument);
  return value.missing() ? bson::Document() : value.document();
}

bool Arguments::TakeBool(std::string_view name, bool otherwise) {
  const bson::Value value = Take(name, bson::Type::kBool);
  return value.missing() ? otherwise : value.boolean();
}

bool Arguments::TakeFlag(std::string_view name, bool otherwise) {
  const bson::Value value = Take(name);
  return value.is_number() ? value.IsTrue() : TakeBool(name, otherwise);
}

std::optional<std::int64_t> Arguments::TakeInteger(std::string_view name) {
  const bson::Value value = Take(name);
  if (value.is_number()) return value.ToInt64();
  CheckType(name, value, bson::Type::kInt64);
  return std::nullopt;
}

std::optional<std::int64_t> Arguments::TakeCount(std::string_view name) {
  const std::optional<std::int64_t> count = TakeInteger(name);
  if (count.value_or(0) < 0) Fail(Code::kBadValue, "'{}.{}' must not be negative", owner_, name);
  return count;
}

void Arguments::Refuse(std::string_view name) {
  const bson::Value value = Take(name);
  if (!value.IsTrue() || (value.is_document() && value.document().empty())) return;
  Unsupported(fmt::format("the option '{}' of {}", name, owner_));
}

void Arguments::Finish() const {
  const std::size_t first_left = std::countr_one(taken_);
  if (first_left >= count_) return;
  auto left = fields_.begin();
  for (std::size_t i = 0; i < first_left; ++i) ++left;
  const std::string_view name = (*left).name;
  for (auto earlier = fields_.begin(); (*earlier).name.data() != name.data(); ++earlier) {
    if ((*earlier).name == name)
      Fail(Code::kIDLDuplicateField, "'{}.{}' is repeated", owner_, name);
  }
  Fail(Code::kIDLUnknownField, "'{}.{}' is an unknown field", owner_, name);
}

}  // namespace gemel::document
