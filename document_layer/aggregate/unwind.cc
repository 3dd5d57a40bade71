#include "document_layer/aggregate/unwind.h"

#include "document_layer/context.h"
#include "document_layer/error.h"
#include "document_layer/query/path.h"

namespace gemel::document {
namespace {

using bson::Document;
using bson::Value;

/// Looks only through documents: an array on the way ends the path.
Value NestedField(Document document, Path path) {
  const Value value = document.Get(path.head());
  if (!path.has_tail()) return value;
  return value.is_document() ? NestedField(value.document(), path.tail()) : Value();
}

/// A copy with `value` at `path`, in place of whatever is in the way. A missing value removes.
Document WithField(Document document, Path path, Value value, bson::Arena& arena) {
  if (path.has_tail()) {
    const Value inner = document.Get(path.head());
    value =
        WithField(inner.is_document() ? inner.document() : Document(), path.tail(), value, arena);
  }
  bson::Builder copy(arena.NewBuffer());
  for (const bson::Field& field : document) {
    field.name == path.head() ? copy.Add(field.name, std::exchange(value, {})) : copy.Add(field);
  }
  return copy.Add(path.head(), value).Finish();
}

struct Options {
  Path path;
  std::optional<Path> position_path;
  bool keeps_empty = false;
};

Options ParseOptions(Value operand) {
  if (!operand.is_string() && !operand.is_document()) {
    Fail(Location(15981), "$unwind takes a path or a document");
  }
  Options options;
  std::string_view path = operand.is_string() ? operand.string() : "";
  for (const auto& [name, value, bytes] : operand.is_document() ? operand.document() : Document()) {
    if (name == "path") {
      if (!value.is_string()) Fail(Location(28808), "the path of $unwind must be a string");
      path = value.string();
    } else if (name == "preserveNullAndEmptyArrays") {
      if (!value.is_bool()) Fail(Location(28809), "{} must be a bool", name);
      options.keeps_empty = value.boolean();
    } else if (name == "includeArrayIndex") {
      if (!value.is_string() || value.string().empty()) Fail(Location(28810), "{} is a name", name);
      if (value.string().starts_with('$')) Fail(Location(28822), "{} cannot start with '$'", name);
      SplitFieldPath(value.string());
      options.position_path = Path(value.string());
    } else {
      Fail(Location(28811), "$unwind has no option '{}'", name);
    }
  }
  if (path.empty()) Fail(Location(28812), "$unwind needs a path");
  if (!path.starts_with('$')) Fail(Location(28818), "the path of $unwind must start with '$'");
  SplitFieldPath(path.substr(1));
  options.path = Path(path.substr(1));
  return options;
}

class Unwind final : public Stage {
 public:
  Unwind(StagePtr input, const Options& options, Budget& budget)
      : Stage("$unwind", std::move(input)), options_(options), budget_(budget) {}

 private:
  Pull Produce(Row& row) override {
    arena_.Reset();
    while (element_ == std::default_sentinel) {
      if (const Pull pull = input().Next(row); pull != Pull::kRow) return pull;
      const Value value = NestedField(row.document, options_.path);
      if (value.is_array() && !value.document().empty()) {
        held_ = row.document.bytes();
        element_ = NestedField(Document(held_), options_.path).elements().begin();
        position_ = 0;
      } else if (options_.keeps_empty || (!value.is_array() && !value.is_nullish())) {
        if (value.is_array()) row.document = WithField(row.document, options_.path, {}, arena_);
        return Emit(row, row.document, Value::Null());
      }
    }
    if (budget_.spent()) return Pull::kYield;
    budget_.Spend();
    const Document unwound = WithField(Document(held_), options_.path, *element_, arena_);
    ++element_;
    return Emit(row, unwound, position_++);
  }

  Pull Emit(Row& row, Document document, Value position) {
    row.document = options_.position_path
                       ? WithField(document, *options_.position_path, position, arena_)
                       : document;
    return Pull::kRow;
  }

  Options options_;
  Budget& budget_;
  std::string held_;
  bson::Iterator<Value> element_ = bson::Elements(Document()).begin();
  std::int64_t position_ = 0;
  bson::Arena arena_;
};

}  // namespace

StagePtr MakeUnwind(StagePtr input, Value operand, Context& context) {
  return std::make_unique<Unwind>(std::move(input), ParseOptions(operand), context.budget);
}

}  // namespace gemel::document
