#include "document_layer/aggregate/editing.h"

namespace gemel::document {

using bson::Document;
using bson::Value;

Value NestedField(Document document, Path path) {
  const Value value = document.Get(path.head());
  if (!path.has_tail()) return value;
  return value.is_document() ? NestedField(value.document(), path.tail()) : Value();
}

Document WithField(Document document, std::string_view name, Value value, bson::Arena& arena) {
  bson::Builder out(arena.NewBuffer());
  if (document.Get(name).missing()) return out.AddFieldsOf(document).Add(name, value).Finish();
  for (const bson::Field& field : document) {
    field.name == name ? out.Add(name, value) : out.Add(field);
  }
  return out.Finish();
}

Document WithNestedField(Document document, Path path, Value value, bson::Arena& arena) {
  if (path.has_tail()) {
    const Value inner = document.Get(path.head());
    value = WithNestedField(inner.is_document() ? inner.document() : Document(), path.tail(), value,
                            arena);
  }
  return WithField(document, path.head(), value, arena);
}

Document MakeDocument(bson::Arena& arena, std::initializer_list<bson::Field> fields) {
  bson::Builder out(arena.NewBuffer());
  for (const bson::Field& field : fields) out.Add(field.name, field.value);
  return out.Finish();
}

void FieldMerger::Set(std::string_view name, Value value) {
  const auto [field, is_new] = fields_.try_emplace(std::string(name));
  if (is_new) {
    order_.emplace_back(field);
    size_bytes_ += sizeof(Fields::value_type) + name.size();
  }
  size_bytes_ += value.content().size() - field->second.get().content().size();
  field->second.Assign(value);
}

Document FieldMerger::Finish(bson::Arena& arena) const {
  bson::Builder out(arena.NewBuffer());
  for (const auto& field : order_) out.Add(field->first, field->second.get());
  return out.Finish();
}

}  // namespace gemel::document
