#include "document_layer/query/json_schema.h"

#include <algorithm>
#include <set>
#include <vector>

#include "document_layer/bson/compare.h"
#include "document_layer/bson/decimal.h"
#include "document_layer/error.h"
#include "document_layer/table.h"

namespace gemel::document {
namespace {

using bson::Value;

/// One keyword as it was written.
struct Use {
  std::string_view name;
  Value operand;
  bson::Document schema;

  void Expect(bool holds, std::string_view what, Code code = Code::kTypeMismatch) const {
    if (!holds) Fail(code, "the $jsonSchema keyword '{}' takes {}", name, what);
  }

  bson::Document Fields() const {
    Expect(operand.is_document(), "a document");
    return operand.document();
  }

  bson::Elements List(Code if_empty = Code::kFailedToParse) const {
    Expect(operand.is_array(), "an array");
    Expect(!operand.document().empty(), "at least one element", if_empty);
    return operand.elements();
  }
};

bool Pass(Value /*value*/) { return true; }

/// A key under which documents that differ only in the order of their fields are equal.
std::string UnorderedKey(Value value) {
  std::string key;
  if (!value.is_document() && !value.is_array()) {
    bson::AppendKey(key, value);
    return key;
  }
  std::vector<std::string> parts;
  for (const bson::Field& field : value.document()) {
    bson::AppendKey(parts.emplace_back(), field.name);
    parts.back() += UnorderedKey(field.value);
  }
  std::ranges::sort(parts);
  key += static_cast<char>(RankOf(value.type()));
  for (const std::string& part : parts) key += part;
  return key + '\0';
}

std::set<std::string> DistinctKeys(bson::Elements values) {
  std::set<std::string> keys;
  for (const Value value : values) keys.insert(UnorderedKey(value));
  return keys;
}

void ExpectDistinct(const Use& use) {
  use.Expect(DistinctKeys(use.operand.elements()).size() == use.operand.document().CountFields(),
             "no element twice", Code::kFailedToParse);
}

ValueTest AllOf(std::vector<ValueTest> tests) {
  return [tests = std::move(tests)](Value value) {
    return std::ranges::all_of(tests, [&](const ValueTest& test) { return test(value); });
  };
}

std::vector<ValueTest> Schemas(bson::Elements schemas) {
  std::vector<ValueTest> tests;
  for (const Value schema : schemas) tests.push_back(JsonSchemaTest(schema));
  return tests;
}

ValueTest SchemaOrBool(const Use& use) {
  if (!use.operand.is_bool()) return JsonSchemaTest(use.operand);
  return [allowed = use.operand.boolean()](Value) { return allowed; };
}

template <ValueTest (*ParseName)(Value)>
ValueTest Types(const Use& use) {
  std::vector<ValueTest> tests;
  const auto add = [&](Value name) {
    use.Expect(name.is_string(), "the names of types");
    tests.push_back(ParseName(name));
  };
  if (use.operand.is_array()) {
    for (const Value name : use.List()) add(name);
    ExpectDistinct(use);
  } else {
    add(use.operand);
  }
  use.Expect(use.schema.Get("type").missing() || use.schema.Get("bsonType").missing(),
             "the place of the other of 'type' and 'bsonType'", Code::kFailedToParse);
  return [tests](Value value) {
    return std::ranges::any_of(tests, [&](const ValueTest& test) { return test(value); });
  };
}

ValueTest JsonType(Value name) {
  if (name.string() == "boolean") return TypeTest("bool");
  for (const std::string_view shared : {"object", "array", "string", "number", "null"}) {
    if (name.string() == shared) return TypeTest(name);
  }
  Fail(name.string() == "integer" ? Code::kFailedToParse : Code::kBadValue,
       "'{}' is not a JSON type that $jsonSchema knows", name.string());
}

ValueTest Enum(const Use& use) {
  std::set<std::string> keys = DistinctKeys(use.List());
  ExpectDistinct(use);
  return [keys = std::move(keys)](Value value) { return keys.contains(UnorderedKey(value)); };
}

ValueTest Combination(const Use& use) {
  std::vector<ValueTest> tests = Schemas(use.List(Code::kBadValue));
  if (use.name == "allOf") return AllOf(std::move(tests));
  return [tests, exactly_one = use.name == "oneOf"](Value value) {
    const auto passed =
        std::ranges::count_if(tests, [&](const ValueTest& test) { return test(value); });
    return exactly_one ? passed == 1 : passed > 0;
  };
}

ValueTest Not(const Use& use) { return std::not_fn(JsonSchemaTest(use.operand)); }

ValueTest Limit(const Use& use) {
  use.Expect(use.operand.is_number(), "a number");
  const bool is_minimum = use.name == "minimum";
  const bool strict = use.schema.Get(is_minimum ? "exclusiveMinimum" : "exclusiveMaximum").IsTrue();
  return [limit = use.operand, is_minimum, strict](Value value) {
    if (value.IsNan() != limit.IsNan()) return false;
    const auto order = is_minimum ? Compare(value, limit) : Compare(limit, value);
    return strict ? order > 0 : order >= 0;
  };
}

ValueTest Exclusive(const Use& use) {
  const std::string_view limit = use.name == "exclusiveMinimum" ? "minimum" : "maximum";
  use.Expect(!use.schema.Get(limit).missing(), "a limit beside it", Code::kFailedToParse);
  use.Expect(use.operand.is_bool(), "a bool");
  return Pass;
}

ValueTest MultipleOf(const Use& use) {
  use.Expect(use.operand.is_number(), "a number");
  use.Expect(use.operand.ToDouble() > 0, "a positive number", Code::kFailedToParse);
  return [divisor = use.operand.ToDecimal()](Value value) {
    return (value.ToDecimal() % divisor).is_zero();
  };
}

/// The least or greatest number of characters, elements or fields.
ValueTest Count(const Use& use) {
  const std::int64_t limit = use.operand.ExactInteger().value_or(-1);
  use.Expect(limit >= 0, "a count", Code::kFailedToParse);
  return [limit, is_minimum = use.name.starts_with("min")](Value value) {
    const auto starts_character = std::not_fn(bson::ContinuesCharacter);
    const std::int64_t count = value.is_string()
                                   ? std::ranges::count_if(value.string(), starts_character)
                                   : static_cast<std::int64_t>(value.document().CountFields());
    return is_minimum ? count >= limit : count <= limit;
  };
}

ValueTest Pattern(const Use& use) {
  use.Expect(use.operand.is_string(), "a string");
  return RegexTest({use.operand.string()});
}

/// Tests the elements from position `first` on.
ValueTest ElementsFrom(std::size_t first, ValueTest test) {
  return [first, test = std::move(test)](Value array) {
    std::size_t position = 0;
    for (const Value element : array.elements()) {
      if (position++ >= first && !test(element)) return false;
    }
    return true;
  };
}

ValueTest Items(const Use& use) {
  if (!use.operand.is_array()) return ElementsFrom(0, JsonSchemaTest(use.operand));
  return [tests = Schemas(use.operand.elements())](Value array) {
    std::size_t position = 0;
    for (const Value element : array.elements()) {
      if (position == tests.size()) break;
      if (!tests[position++](element)) return false;
    }
    return true;
  };
}

ValueTest AdditionalItems(const Use& use) {
  ValueTest test = SchemaOrBool(use);
  const Value items = use.schema.Get("items");
  return items.is_array() ? ElementsFrom(items.document().CountFields(), std::move(test)) : Pass;
}

ValueTest UniqueItems(const Use& use) {
  use.Expect(use.operand.is_bool(), "a bool");
  if (!use.operand.boolean()) return Pass;
  return [](Value array) {
    return DistinctKeys(array.elements()).size() == array.document().CountFields();
  };
}

ValueTest Required(const Use& use) {
  std::vector<ValueTest> tests;
  for (const Value name : use.List()) {
    use.Expect(name.is_string(), "the names of fields");
    tests.emplace_back(
        [name](Value value) { return !value.document().Get(name.string()).missing(); });
  }
  ExpectDistinct(use);
  return AllOf(std::move(tests));
}

ValueTest Properties(const Use& use) {
  std::vector<ValueTest> tests;
  for (const bson::Field& property : use.Fields()) {
    tests.emplace_back([name = property.name, test = JsonSchemaTest(property.value)](Value value) {
      const Value field = value.document().Get(name);
      return field.missing() || test(field);
    });
  }
  return AllOf(std::move(tests));
}

/// Tests the fields whose names pass `chooses`.
ValueTest ChosenFields(ValueTest chooses, ValueTest test) {
  return [chooses = std::move(chooses), test = std::move(test)](Value value) {
    for (const bson::Field& field : value.document()) {
      if (chooses(field.name) && !test(field.value)) return false;
    }
    return true;
  };
}

ValueTest PatternProperties(const Use& use) {
  std::vector<ValueTest> tests;
  for (const bson::Field& property : use.Fields()) {
    tests.push_back(ChosenFields(RegexTest({property.name}), JsonSchemaTest(property.value)));
  }
  return AllOf(std::move(tests));
}

ValueTest AdditionalProperties(const Use& use) {
  std::vector<ValueTest> is_additional;
  if (const Value named = use.schema.Get("properties"); named.is_document()) {
    is_additional.emplace_back(
        [named](Value name) { return named.document().Get(name.string()).missing(); });
  }
  if (const Value patterns = use.schema.Get("patternProperties"); patterns.is_document()) {
    for (const bson::Field& pattern : patterns.document()) {
      is_additional.emplace_back(std::not_fn(RegexTest({pattern.name})));
    }
  }
  return ChosenFields(AllOf(std::move(is_additional)), SchemaOrBool(use));
}

ValueTest Dependencies(const Use& use) {
  std::vector<ValueTest> tests;
  for (const bson::Field& rule : use.Fields()) {
    const ValueTest test =
        rule.value.is_array() ? Required({use.name, rule.value}) : JsonSchemaTest(rule.value);
    tests.emplace_back([name = rule.name, test](Value value) {
      return value.document().Get(name).missing() || test(value);
    });
  }
  return AllOf(std::move(tests));
}

ValueTest Remark(const Use& use) {
  use.Expect(use.operand.is_string(), "a string");
  return Pass;
}

struct Keyword {
  std::string_view name;
  ValueTest (*parse)(const Use&);
  /// Which values the keyword is about; null for all.
  bool (Value::*concerns)() const = nullptr;
};

constexpr Keyword kKeywords[] = {
    {"type", Types<JsonType>},
    {"bsonType", Types<TypeTest>},
    {"enum", Enum},
    {"allOf", Combination},
    {"anyOf", Combination},
    {"oneOf", Combination},
    {"not", Not},
    {"title", Remark},
    {"description", Remark},
    {"minimum", Limit, &Value::is_number},
    {"maximum", Limit, &Value::is_number},
    {"exclusiveMinimum", Exclusive},
    {"exclusiveMaximum", Exclusive},
    {"multipleOf", MultipleOf, &Value::is_number},
    {"minLength", Count, &Value::is_string},
    {"maxLength", Count, &Value::is_string},
    {"pattern", Pattern, &Value::is_string},
    {"minItems", Count, &Value::is_array},
    {"maxItems", Count, &Value::is_array},
    {"items", Items, &Value::is_array},
    {"additionalItems", AdditionalItems, &Value::is_array},
    {"uniqueItems", UniqueItems, &Value::is_array},
    {"minProperties", Count, &Value::is_document},
    {"maxProperties", Count, &Value::is_document},
    {"required", Required, &Value::is_document},
    {"properties", Properties, &Value::is_document},
    {"patternProperties", PatternProperties, &Value::is_document},
    {"additionalProperties", AdditionalProperties, &Value::is_document},
    {"dependencies", Dependencies, &Value::is_document},
};

}  // namespace

ValueTest JsonSchemaTest(Value schema) {
  if (!schema.is_document()) Fail(Code::kTypeMismatch, "a schema must be a document");
  std::vector<ValueTest> tests;
  for (const bson::Field& field : schema.document()) {
    const Keyword* keyword = FindRow(kKeywords, field.name);
    if (keyword == nullptr) Fail(Code::kFailedToParse, "$jsonSchema has no '{}'", field.name);
    tests.emplace_back(
        [concerns = keyword->concerns,
         test = keyword->parse({field.name, field.value, schema.document()})](Value value) {
          return (concerns != nullptr && !(value.*concerns)()) || test(value);
        });
  }
  return AllOf(std::move(tests));
}

}  // namespace gemel::document
