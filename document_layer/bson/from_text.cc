#include <bson/bson.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "document_layer/bson/builder.h"
#include "document_layer/bson/decimal.h"
#include "document_layer/bson/text.h"
#include "document_layer/bson/validate.h"
#include "document_layer/error.h"

namespace gemel::document::bson {
namespace {

/// Deeper than any server accepts, so that a transcript can show the refusal.
constexpr int kMaxTextDepth = 2 * kMaxDepth;

template <class T>
std::optional<T> ParseNumber(std::string_view word) {
  T number{};
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
  if (error != std::errc() || end != word.data() + word.size()) return std::nullopt;
  return number;
}

class ShellParser {
 public:
  explicit ShellParser(std::string_view text) : rest_(text) {}

  std::string ParseWhole() {
    const Value value = ParseValue(0);
    SkipSpace();
    Require(value.is_document() && rest_.empty(), "one document");
    return std::string(value.content());
  }

 private:
  void Require(bool holds, std::string_view expected) const {
    constexpr std::size_t kExcerptSize = 30;
    if (holds) return;
    Fail(Code::kFailedToParse, "expected {} before '{}'", expected, rest_.substr(0, kExcerptSize));
  }

  template <class Predicate>
  std::string_view TakeWhile(Predicate belongs) {
    const auto* end = std::ranges::find_if_not(rest_, belongs);
    const std::string_view taken(rest_.begin(), end);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  void SkipSpace() {
    TakeWhile([](unsigned char character) { return std::isspace(character) != 0; });
  }

  bool Accept(char mark) {
    SkipSpace();
    if (!rest_.starts_with(mark)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void Expect(char mark) { Require(Accept(mark), {&mark, 1}); }

  char TakeCharacter() {
    Require(!rest_.empty(), "a closing quote");
    const char character = rest_.front();
    rest_.remove_prefix(1);
    return character;
  }

  std::string_view TakeWord() {
    const std::string_view word = TakeWhile([](unsigned char character) {
      return std::isalnum(character) != 0 ||
             std::string_view("_$.+-").find(character) != std::string_view::npos;
    });
    Require(!word.empty(), "a name or a value");
    return word;
  }

  std::string Unhex(std::string_view digits) const {
    const std::optional<std::string> bytes = FromHex(digits);
    Require(bytes.has_value(), "hexadecimal digits");
    return *bytes;
  }

  std::string_view TakeRestOfString() {
    std::string& text = arena_.NewBuffer();
    for (char character = TakeCharacter(); character != '"'; character = TakeCharacter()) {
      if (character != '\\') {
        text += character;
      } else if (const char escape = TakeCharacter(); escape == 'x') {
        text += Unhex(std::string{TakeCharacter(), TakeCharacter()});
      } else {
        text += escape == 'n' ? '\n' : escape == 't' ? '\t' : escape;
      }
    }
    return text;
  }

  std::string_view TakeString() {
    Expect('"');
    return TakeRestOfString();
  }

  template <class T>
  T TakeInteger() {
    SkipSpace();
    const std::optional<T> number = ParseNumber<T>(TakeWord());
    Require(number.has_value(), "an integer in range");
    return *number;
  }

  Value ParseValue(int depth) {
    Require(depth < kMaxTextDepth, "less nesting");
    if (Accept('{')) return ParseFields('}', depth);
    if (Accept('[')) return Value::Array(ParseFields(']', depth));
    if (Accept('"')) return TakeRestOfString();
    if (Accept('/')) {
      const std::string_view pattern = TakeWhile([](char character) { return character != '/'; });
      Expect('/');
      return arena_.MakeRegex(
          {pattern, TakeWhile([](unsigned char flag) { return std::isalpha(flag) != 0; })});
    }
    const std::string_view word = TakeWord();
    if (!Accept('(')) return ParseWord(word);
    const Value value = ParseConstructor(word, depth);
    Expect(')');
    return value;
  }

  Document ParseFields(char closing, int depth) {
    Builder fields(arena_.NewBuffer());
    while (!Accept(closing)) {
      if (closing == ']') {
        fields.Push(ParseValue(depth + 1));
      } else {
        const std::string_view name = Accept('"') ? TakeRestOfString() : TakeWord();
        Require(name.find('\0') == std::string_view::npos, "a name without a zero byte");
        Expect(':');
        fields.Add(name, ParseValue(depth + 1));
      }
      if (Accept(closing)) break;
      Expect(',');
    }
    return fields.Finish();
  }

  Value ParseWord(std::string_view word) const {
    if (word == "true" || word == "false") return word == "true";
    if (word == "null") return Value::Null();
    if (word == "undefined") return Value::Undefined();
    if (word == "MinKey") return Value::MinKey();
    if (word == "MaxKey") return Value::MaxKey();
    if (const auto integer = ParseNumber<std::int64_t>(word)) return Value::Integer(*integer);
    const std::optional<double> real = ParseNumber<double>(word);  // NaN and Infinity too.
    Require(real.has_value(), "a value");
    return *real;
  }

  Value ParseConstructor(std::string_view name, int depth) {
    if (name == "Long") return TakeInteger<std::int64_t>();
    if (name == "Symbol") return {Type::kSymbol, TakeString()};
    if (name == "Date") return ParseDate();
    if (name == "Code") return ParseCode(depth);
    if (name == "Decimal") {
      const std::optional<Decimal> number = Decimal::Parse(TakeString());
      Require(number.has_value(), "a decimal of up to 34 digits");
      return arena_.Keep(*number);
    }
    if (name == "ObjectId") {
      const std::string id = Unhex(TakeString());
      Require(id.size() == kObjectIdSize, "24 digits");
      return arena_.Keep(Value(Type::kObjectId, id));
    }
    if (name == "Timestamp") {
      const auto seconds = TakeInteger<std::uint32_t>();
      Expect(',');
      return Value::Timestamp(seconds, TakeInteger<std::uint32_t>());
    }
    if (name == "Regex") {
      const std::string_view pattern = TakeString();
      Expect(',');
      return arena_.MakeRegex({pattern, TakeString()});
    }
    Require(name == "Binary", "a known type");
    const auto subtype = TakeInteger<std::uint8_t>();
    Expect(',');
    return arena_.MakeBinary({subtype, Unhex(TakeString())});
  }

  Value ParseDate() {
    if (!Accept('"')) return Value::Date(TakeInteger<std::int64_t>());
    std::string date(TakeRestOfString());
    if (date.find('T') == std::string::npos) date += "T00:00:00Z";
    const std::string holder = FromJson(fmt::format(R"({{"d": {{"$date": {}}}}})", ToText(date)));
    return Document(holder).First().value;
  }

  Value ParseCode(int depth) {
    const Value code(Type::kCode, TakeString());
    if (!Accept(',')) return code;
    Expect('{');
    const Document scope = ParseFields('}', depth);
    std::string& payload = arena_.NewBuffer().append(kSizePrefix, '\0');
    code.AppendPayload(payload);
    payload.append(scope.bytes());
    StoreLittle(payload.data(), static_cast<std::uint32_t>(payload.size()));
    return {Type::kCodeWithScope, payload};
  }

  std::string_view rest_;
  Arena arena_;
};

}  // namespace

std::string FromText(std::string_view text) { return ShellParser(text).ParseWhole(); }

std::string FromJson(std::string_view json) {
  bson_error_t error{};
  bson_t parsed;
  const char* text = json.empty() ? "" : json.data();
  if (!bson_init_from_json(&parsed, text, static_cast<ssize_t>(json.size()), &error)) {
    Fail(Code::kFailedToParse, "invalid JSON: {}", &error.message[0]);
  }
  std::string bytes(reinterpret_cast<const char*>(bson_get_data(&parsed)), parsed.len);
  bson_destroy(&parsed);
  return bytes;
}

}  // namespace gemel::document::bson
