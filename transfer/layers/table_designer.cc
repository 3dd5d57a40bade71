#include "transfer/layers/table_designer.h"

#include <algorithm>
#include <array>
#include <span>

#include "base/text.h"
#include "transfer/field_paths.h"
#include "transfer/read/spelling.h"
#include "wide_column_layer/types/calendar.h"

namespace gemel::transfer {
namespace {

namespace cql = wide_column;
using enum cql::TypeKind;

constexpr std::size_t kMostTableColumns = 2000;

/// Each kind holds the values of those before it.
constexpr std::array kNumberKinds{kBigint, kDouble, kDecimal};
constexpr std::array kTimeKinds{kDate, kTimestamp};

std::optional<cql::TypeKind> KindOf(bson::Value value) {
  switch (value.type()) {
    case bson::Type::kString:
    case bson::Type::kObjectId:
      return kText;
    case bson::Type::kInt32:
    case bson::Type::kInt64:
      return kBigint;
    case bson::Type::kDouble:
      return kDouble;
    case bson::Type::kDecimal:
      return kDecimal;
    case bson::Type::kBool:
      return kBoolean;
    case bson::Type::kDate:
      return value.date() % cql::kMillisPerDay == 0 ? kDate : kTimestamp;
    case bson::Type::kBinary:
      return value.binary().subtype == bson::Binary::kUuid ? kUuid : kBlob;
    default:
      return std::nullopt;
  }
}

std::optional<cql::TypeKind> Wider(cql::TypeKind a, cql::TypeKind b) {
  using Family = std::span<const cql::TypeKind>;
  if (a == b) return a;
  for (const Family family : {Family(kNumberKinds), Family(kTimeKinds)}) {
    const auto wider = std::max(std::ranges::find(family, a), std::ranges::find(family, b));
    if (wider != family.end()) return *wider;
  }
  return std::nullopt;
}

struct KeyNames {
  std::vector<std::string> names;
  std::size_t partition_size = 1;
};

KeyNames ParseKey(std::string_view text) {
  KeyNames key;
  text = Trimmed(text);
  const bool has_brackets = text.starts_with('(');
  bool is_in_brackets = has_brackets;
  for (text.remove_prefix(has_brackets ? 1 : 0); !text.empty();) {
    const std::size_t size = std::min(text.find(','), text.size());
    std::string_view name = Trimmed(text.substr(0, size));
    text.remove_prefix(std::min(size + 1, text.size()));
    if (is_in_brackets && name.ends_with(')')) {
      name = Trimmed(name.substr(0, name.size() - 1));
      key.partition_size = key.names.size() + 1;
      is_in_brackets = false;
    }
    key.names.emplace_back(name);
  }
  if (is_in_brackets) throw std::runtime_error("the bracket in --key is never closed");
  return key;
}

}  // namespace

void TableDesigner::Shape::Add(bson::Value value) {
  (value.is_array() ? has_list : has_single) = true;
  if (has_list && has_single) needs_json = is_mixed = true;
  if (!value.is_array()) return AddSingle(value);
  for (const bson::Value element : value.elements()) AddSingle(element);
}

void TableDesigner::Shape::AddSingle(bson::Value value) {
  has_large_integer |= value.is_integer() && !FitsDouble(value.integer());
  const std::optional<cql::TypeKind> own = KindOf(value);
  const std::optional<cql::TypeKind> wider = own && kind ? Wider(*kind, *own) : own;
  if (wider) kind = wider;
  needs_json |= !wider;
  is_mixed |= own && !wider;
}

cql::TypePtr TableDesigner::Shape::Type() const {
  if (needs_json) return cql::Native(kText);
  cql::TypePtr single =
      cql::Native(kind == kDouble && has_large_integer ? kDecimal : kind.value_or(kText));
  // Frozen, because an empty list that is not would be null.
  return has_list ? cql::Composite(kList, {single}) : single;
}

void TableDesigner::Survey(bson::Document record) {
  ++record_count_;
  VisitFields(record, [&](const std::string& path, bson::Value value) {
    if (CanSpread(path, value)) return false;
    if (path.empty()) return true;  // No column can have that name, so its record will be refused.
    Field& field = fields_.try_emplace(path, Field{fields_.size()}).first->second;
    if (value.is_nullish()) return true;
    ++field.count;
    field.shape.Add(value);
    return true;
  });
  if (fields_.size() > kMostTableColumns) {
    throw std::runtime_error(fmt::format(
        "a table for these records would have over {} columns. Choose some with --fields.",
        kMostTableColumns));
  }
}

std::vector<std::string> TableDesigner::UsualKey() const {
  for (const std::string_view name :
       {std::string_view("_id"), std::string_view("id"), kGeneratedKey}) {
    const auto field = fields_.find(std::string(name));
    if (field != fields_.end() && field->second.count == record_count_) return {field->first};
  }
  return {};
}

Table TableDesigner::Design(const Place& place, std::string_view key, const Notify& notify) const {
  Table all{place};
  all.columns.resize(fields_.size());
  for (const auto& [name, field] : fields_) {
    all.columns[field.position] = {name, field.shape.Type()};
    if (field.shape.is_mixed) {
      notify(fmt::format("{} has values of several types, so its column is text", Shown(name)));
    }
  }

  const KeyNames wish = key.empty() ? KeyNames{UsualKey()} : ParseKey(key);
  Table table{.place = place, .partition_key_size = wish.partition_size};
  const auto is_placed = [&](const std::string& name) {
    return std::ranges::count(table.columns, name, &TableColumn::name) > 0;
  };
  const ColumnMatcher matcher(all);
  for (const std::string& name : wish.names) {
    const std::optional<std::size_t> index = matcher.Find(name);
    if (!index) throw std::runtime_error("no record has the field " + Shown(name) + " of --key");
    table.columns.push_back(all.columns[*index]);
  }
  if (wish.names.empty()) {
    table.columns.push_back({std::string(kGeneratedKey), cql::Native(kTimeuuid)});
  }
  table.key_size = table.columns.size();
  for (const TableColumn& column : all.columns) {
    if (!is_placed(column.name)) table.columns.push_back(column);
  }
  return table;
}

}  // namespace gemel::transfer
