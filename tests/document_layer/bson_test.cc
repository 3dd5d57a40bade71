#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "document_layer/bson/builder.h"
#include "document_layer/bson/compare.h"
#include "document_layer/bson/decimal.h"
#include "document_layer/bson/text.h"
#include "document_layer/bson/validate.h"
#include "document_layer/error.h"
#include "document_layer/query/collation.h"
#include "storage/key_encoding.h"

namespace gemel::document::bson {
namespace {

std::string AnyText() {
  return *rc::gen::container<std::string>(*rc::gen::inRange(0, 4),
                                          rc::gen::element('a', 'B', '\0'));
}

/// Near zero, or near where doubles stop holding every integer.
std::int64_t AnyInteger() {
  return *rc::gen::element<std::int64_t>(0, std::int64_t{1} << 53, INT64_MIN + 3, INT64_MAX - 3) +
         *rc::gen::inRange(-3, 4);
}

Value AnyNumber(Arena& arena) {
  switch (*rc::gen::inRange(0, 5)) {
    case 0:
      return Value::Integer(AnyInteger());
    case 1:
      return static_cast<double>(AnyInteger()) / *rc::gen::element(1, 2, 10);
    case 2:
      return arena.Keep(Decimal(AnyInteger()) / Decimal(*rc::gen::element(1, 2, 10)));
    case 3:
      return *rc::gen::element<double>(NAN, INFINITY, -INFINITY, -0.0, 5e-324);
    default:
      return arena.Keep(*Decimal::Parse(*rc::gen::element("NaN", "-1E+999", "1E-999", "2.00")));
  }
}

Value AnyValue(Arena& arena, int depth = 0) {
  switch (const int kind = *rc::gen::inRange(0, depth < 3 ? 9 : 7)) {
    case 0:
    case 1:
      return AnyNumber(arena);
    case 2:
      return arena.Keep(
          Value(*rc::gen::element(Type::kString, Type::kSymbol, Type::kCode), AnyText()));
    case 3:
      return arena.MakeBinary({*rc::gen::element<std::uint8_t>(0, 128), AnyText()});
    case 4:
      return *rc::gen::arbitrary<bool>() ? Value::Date(AnyInteger())
                                         : Value::Timestamp(AnyInteger(), 1);
    case 5:
      return arena.MakeRegex({*rc::gen::element("a", "ab", "/"), *rc::gen::element("", "i")});
    case 6:
      return std::vector<Value>{
          Value::MinKey(), Value::Null(), Value::Undefined(),
          false,           true,          Value(Type::kObjectId, "twelve bytes"),
          Value::MaxKey()}[*rc::gen::inRange(0, 7)];
    default: {
      const bool is_array = kind == 7;
      Builder container(arena.NewBuffer());
      for (int left = *rc::gen::inRange(0, 3); left > 0; --left) {
        const Value child = AnyValue(arena, depth + 1);
        is_array ? container.Push(child) : container.Add(*rc::gen::element("a", "b", ""), child);
      }
      return is_array ? container.FinishArray() : container.Finish();
    }
  }
}

std::vector<Value> ManyValues(Arena& arena) {
  std::vector<Value> values(20);
  for (Value& value : values) value = AnyValue(arena);
  return values;
}

std::string KeyOf(Value value, const Collator* collator = nullptr) {
  std::string key;
  AppendKey(key, value, collator);
  return key;
}

std::string DocumentOf(const std::vector<Value>& values) {
  std::string bytes;
  Builder document(bytes);
  for (const Value value : values) document.Add("field", value);
  document.Finish();
  return bytes;
}

RC_GTEST_PROP(Keys, SortAsTheirValuesCompare, (bool collated)) {
  const std::string options = FromText(R"({locale: "en", strength: 2})");
  const auto collator = collated ? ParseCollation(Document(options)) : nullptr;
  Arena arena;
  const std::vector<Value> values = ManyValues(arena);
  for (const Value left : values) {
    for (const Value right : values) {
      const std::weak_ordering by_key =
          KeyOf(left, collator.get()) <=> KeyOf(right, collator.get());
      if (by_key != Compare(left, right, collator.get()))
        RC_FAIL(ToText(left) + " " + ToText(right));
    }
  }
}

RC_GTEST_PROP(Keys, OrderLongsAmongDoublesExactly, ()) {
  const std::int64_t integer = AnyInteger();
  const auto real = static_cast<double>(AnyInteger());
  RC_ASSERT((KeyOf(integer) < KeyOf(real)) == (integer < static_cast<__int128_t>(real)));
  RC_ASSERT((KeyOf(integer) == KeyOf(real)) == (integer == static_cast<__int128_t>(real)));
}

RC_GTEST_PROP(Keys, OrderDecimalsAsTheLibraryDoes, ()) {
  const auto any = [] { return Decimal(AnyInteger()) / Decimal(*rc::gen::element(1, 3, -7, 10)); };
  const Decimal left = any();
  const Decimal right = any();
  Arena arena;
  RC_ASSERT((KeyOf(arena.Keep(left)) < KeyOf(arena.Keep(right))) == (left < right));
}

RC_GTEST_PROP(Keys, EndWhereKeySizeSaysInEitherDirection, (bool inverted)) {
  Arena arena;
  for (const Value value : ManyValues(arena)) {
    std::string keys = KeyOf(value) + KeyOf(AnyValue(arena));
    if (inverted) storage::InvertKeyFrom(keys, 0);
    RC_ASSERT(KeySize(keys, inverted) == KeyOf(value).size());
  }
}

RC_GTEST_PROP(Keys, GiveTheValueBackWhenTheyClaimTo, ()) {
  Arena arena;
  for (const Value value : ManyValues(arena)) {
    if (!KeyIsLossless(value, nullptr)) continue;
    RC_ASSERT(ValueOfKey(KeyOf(value), value.type(), arena).IsIdenticalTo(value));
  }
}

RC_GTEST_PROP(Documents, HoldWhatWasBuilt, ()) {
  Arena arena;
  const std::vector<Value> values = ManyValues(arena);
  const std::string bytes = DocumentOf(values);
  std::size_t count = 0;
  for (const Field& field : Validate(bytes))
    RC_ASSERT(field.value.IsIdenticalTo(values.at(count++)));
  RC_ASSERT(count == values.size());
}

RC_GTEST_PROP(Documents, SurviveShellNotation, ()) {
  Arena arena;
  const std::string bytes = DocumentOf(ManyValues(arena));
  RC_ASSERT(ToHex(FromText(ToText(Document(bytes)))) == ToHex(bytes));
}

// A damaged document is either refused or safe to read; the sanitizers watch the reading.
RC_GTEST_PROP(Documents, AreRefusedOrStayWithinTheirBytes, ()) {
  Arena arena;
  const std::string sound = DocumentOf(ManyValues(arena));
  for (std::size_t at = 0; at < sound.size(); ++at) {
    std::vector<char> damaged(sound.begin(), sound.end());
    damaged[at] = static_cast<char>(damaged[at] + 1 + at % 255);
    try {
      const Document document = Validate({damaged.data(), damaged.size()});
      for (const Field& field : document) {
        RC_ASSERT_FALSE(field.bytes.data() + field.bytes.size() > &damaged.back());
        KeyOf(field.value);
      }
    } catch (const Error& error) {
      RC_ASSERT(error.code() == Code::kInvalidBSON);
    }
  }
}

TEST(Documents, CrossExtendedJson) {
  const std::string bytes =
      FromJson(R"({"n": {"$numberLong": "5"}, "at": {"$date": "1970-01-02T00:00:00Z"}})");
  EXPECT_EQ(ToText(Document(bytes)), R"({n: Long(5), at: Date("1970-01-02T00:00:00Z")})");
  EXPECT_EQ(FromJson(ToJson(Document(bytes), JsonForm::kCanonical)), bytes);
  EXPECT_THROW(FromJson("{"), Error);
}

}  // namespace
}  // namespace gemel::document::bson
