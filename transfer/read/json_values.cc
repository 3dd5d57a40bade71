#include "transfer/read/json_values.h"

#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include <algorithm>
#include <array>
#include <vector>

#include "base/text.h"
#include "document_layer/bson/decimal.h"
#include "document_layer/bson/text.h"
#include "document_layer/bson/validate.h"
#include "document_layer/error.h"
#include "transfer/read/spelling.h"
#include "transfer/read/text_input.h"
#include "wide_column_layer/types/strings.h"

namespace gemel::transfer {
namespace {

using bson::Arena;
using bson::Value;
using wide_column::ParseNumber;

// Each of these is given what a wrapper holds, and returns a missing value if that is malformed.

Value UnwrapObjectId(Value held, Arena& arena) {
  return held.is_string() ? ReadObjectId(held.string(), arena) : Value();
}

Value UnwrapDate(Value held, Arena& /*arena*/) {
  const auto milliseconds = held.is_string() ? ReadDate(held.string()) : held.ExactInteger();
  return milliseconds ? Value::Date(*milliseconds) : Value();
}

template <class T>
Value UnwrapNumber(Value held, Arena& /*arena*/) {
  std::optional<T> number;
  if (held.is_string()) number = ParseNumber<T>(held.string());
  if (held.is_integer()) number = ParseNumber<T>(std::to_string(held.integer()));
  return number ? Value(*number) : Value();
}

Value UnwrapDecimal(Value held, Arena& arena) {
  const auto number = held.is_string() ? bson::Decimal::Parse(held.string()) : std::nullopt;
  return number ? arena.Keep(*number) : Value();
}

struct Wrapper {
  std::string_view name;
  /// Null for the rare types, which are left to libbson. It is ten times slower.
  Value (*unwrap)(Value held, Arena& arena) = nullptr;
  /// A field that must come with it. Without that, $regex and $type are operators of a query.
  std::string_view partner;
};

constexpr auto kWrappers = std::to_array<Wrapper>({
    {"$oid", UnwrapObjectId},
    {"$date", UnwrapDate},
    {"$numberInt", UnwrapNumber<std::int32_t>},
    {"$numberLong", UnwrapNumber<std::int64_t>},
    {"$numberDouble", UnwrapNumber<double>},
    {"$numberDecimal", UnwrapDecimal},
    {"$binary"},
    {"$uuid"},
    {"$timestamp"},
    {"$regularExpression"},
    {"$code"},
    {"$symbol"},
    {"$dbPointer"},
    {"$minKey"},
    {"$maxKey"},
    {"$undefined"},
    {"$scope", nullptr, "$code"},
    {"$type", nullptr, "$binary"},
    {"$regex", nullptr, "$options"},
    {"$options", nullptr, "$regex"},
});

Value UnwrapWithLibbson(bson::Document object, Arena& arena) try {
  const std::string holder = bson::FromJson(R"({"value":)" + bson::ToJson(object) + '}');
  const Value value = bson::Validate(holder).First().value;
  return value.is_document() ? Value() : arena.Keep(value);
} catch (const document::Error&) {
  return {};
}

/// Missing if the object is an ordinary one.
Value UnwrapObject(bson::Document object, Arena& arena) {
  const bson::Field first = object.First();
  if (!first.name.starts_with('$')) return {};
  const auto* wrapper = std::ranges::find(kWrappers, first.name, &Wrapper::name);
  if (wrapper == kWrappers.end()) return {};
  if (!wrapper->partner.empty() && !object.Get(wrapper->partner).is_string()) return {};

  Value value;
  if (wrapper->unwrap == nullptr) {
    value = UnwrapWithLibbson(object, arena);
  } else if (object.CountFields() == 1) {
    value = wrapper->unwrap(first.value, arena);
  }
  if (!value.missing()) return value;
  const std::string held =
      first.value.is_string() ? std::string(first.value.string()) : bson::ToText(first.value);
  throw BadRecord("{} is not a valid {} of Extended JSON", Shown(held), first.name);
}

struct ShellCall {
  std::string_view opening;
  std::string_view wrapper;
};

constexpr auto kShellCalls = std::to_array<ShellCall>({
    {"ObjectId(", "$oid"},
    {"ISODate(", "$date"},
    {"new Date(", "$date"},
    {"NumberInt(", "$numberInt"},
    {"NumberLong(", "$numberLong"},
    {"NumberDecimal(", "$numberDecimal"},
    {"UUID(", "$uuid"},
});

/// Rewrites ObjectId("...") as {"$oid":"..."}, and so on.
std::string WithoutShellCalls(std::string_view text) {
  std::string json;
  bool is_in_string = false;
  while (!text.empty()) {
    const auto opens = [&](const ShellCall& call) { return text.starts_with(call.opening); };
    const auto* call = is_in_string ? kShellCalls.end() : std::ranges::find_if(kShellCalls, opens);
    if (call != kShellCalls.end()) {
      json += fmt::format(R"({{"{}":)", call->wrapper);
      text.remove_prefix(call->opening.size());
      continue;
    }
    const std::string_view next = text.substr(0, is_in_string && text.front() == '\\' ? 2 : 1);
    if (next == "\"") is_in_string = !is_in_string;
    json += next == ")" && !is_in_string ? "}" : next;
    text.remove_prefix(next.size());
  }
  return json;
}

}  // namespace

/// Hears of RapidJSON's tokens. The whole value is written as the one field of an outer document.
class JsonParser::Converter : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Converter> {
 public:
  explicit Converter(bool prefers_decimals) : prefers_decimals_(prefers_decimals) {}

  Value Parse(std::string_view json) {
    if (json.find('\0') != std::string_view::npos) throw BadRecord("JSON cannot hold a zero byte");
    if (!IsStrictUtf8(json)) throw BadRecord("{}", kNotUtf8);
    if (!TryToParse(json)) {
      const std::string plain = WithoutShellCalls(json);
      if (!TryToParse(plain)) FailToParse(plain);
    }
    bytes_.push_back('\0');
    return bson::Document(bytes_).First().value;
  }

  bool Null() { return Add(Value::Null()); }
  bool Bool(bool truth) { return Add(truth); }
  bool RawNumber(const char* text, std::size_t size, bool) { return Add(NumberOf({text, size})); }
  bool String(const char* text, std::size_t size, bool) { return Add(Checked({text, size})); }

  bool Key(const char* text, std::size_t size, bool) {
    name_ = Checked({text, size});
    if (has_escapes_ && name_.find('\0') != std::string_view::npos) {
      throw BadRecord("the name of the field {} has a zero byte", Shown(name_));
    }
    names_.push_back(name_);
    return true;
  }

  bool StartObject() { return Open(bson::Type::kDocument); }
  bool StartArray() { return Open(bson::Type::kArray); }

  bool EndArray(std::size_t /*element_count*/) {
    Close();
    return true;
  }

  bool EndObject(std::size_t field_count) {
    ForgetNames(field_count);
    const Level object = Close();
    const Value value = UnwrapObject(bson::Document(&bytes_[object.payload_at]), arena_);
    if (value.missing()) return true;
    bytes_[object.type_at] = static_cast<char>(value.type());
    bytes_.resize(object.payload_at);
    value.AppendPayload(bytes_);
    return true;
  }

 private:
  /// An object or an array that has not ended yet.
  struct Level {
    std::size_t type_at;
    std::size_t payload_at;
    bool is_array;
    std::size_t element_count = 0;
  };

  bool TryToParse(std::string_view json) {
    constexpr unsigned kFlags = rapidjson::kParseInsituFlag | rapidjson::kParseCommentsFlag |
                                rapidjson::kParseNumbersAsStringsFlag |
                                rapidjson::kParseTrailingCommasFlag |
                                rapidjson::kParseNanAndInfFlag;
    text_.assign(json);
    has_escapes_ = json.find("\\u") != std::string_view::npos;
    bytes_.assign(bson::kSizePrefix, '\0');
    name_ = {};
    levels_.clear();
    names_.clear();
    arena_.Reset();
    rapidjson::InsituStringStream stream(text_.data());
    return !reader_.Parse<kFlags>(stream, *this).IsError();
  }

  [[noreturn]] void FailToParse(std::string_view json) const {
    const std::string_view rest = json.substr(std::min(reader_.GetErrorOffset(), json.size()));
    throw BadRecord("invalid JSON before {}. {}", Shown(rest),
                    rapidjson::GetParseError_En(reader_.GetParseErrorCode()));
  }

  std::string_view Checked(std::string_view text) const {
    if (has_escapes_ && !IsStrictUtf8(text)) throw BadRecord("a string has half a surrogate pair");
    return text;
  }

  Value NumberOf(std::string_view text) {
    const auto is_digit_or_sign = [](char c) { return wide_column::IsDigit(c) || c == '-'; };
    const bool is_integer = std::ranges::all_of(text, is_digit_or_sign);
    if (is_integer) {
      if (const auto integer = ParseNumber<std::int64_t>(text)) return Value::Integer(*integer);
    } else if (!prefers_decimals_) {
      if (const auto real = ParseNumber<double>(text)) return *real;
    }
    const std::optional<bson::Decimal> decimal = bson::Decimal::Parse(text);
    return decimal ? arena_.Keep(*decimal) : Value(text);
  }

  void StartField(bson::Type type) {
    bytes_.push_back(static_cast<char>(type));
    if (!levels_.empty() && levels_.back().is_array) {
      bytes_ += std::to_string(levels_.back().element_count++);
    } else {
      bytes_ += name_;
    }
    bytes_.push_back('\0');
  }

  bool Add(Value value) {
    StartField(value.type());
    value.AppendPayload(bytes_);
    return true;
  }

  bool Open(bson::Type type) {
    // Deep enough for the wrappers in the deepest document that can be stored.
    constexpr std::size_t kMostLevels = bson::kMaxStoredDepth + 3;
    if (levels_.size() == kMostLevels) {
      throw BadRecord("it is nested more than {} levels deep", bson::kMaxStoredDepth);
    }
    const std::size_t type_at = bytes_.size();
    StartField(type);
    levels_.push_back({type_at, bytes_.size(), type == bson::Type::kArray});
    bytes_.append(bson::kSizePrefix, '\0');
    return true;
  }

  Level Close() {
    const Level level = levels_.back();
    levels_.pop_back();
    bytes_.push_back('\0');
    StoreLittle(&bytes_[level.payload_at],
                static_cast<std::uint32_t>(bytes_.size() - level.payload_at));
    return level;
  }

  /// Drivers would show only one of two fields of one name, so that is refused.
  void ForgetNames(std::size_t count) {
    const auto first = names_.end() - static_cast<std::ptrdiff_t>(count);
    std::sort(first, names_.end(), [](std::string_view a, std::string_view b) {
      return a.size() != b.size() ? a.size() < b.size() : a < b;
    });
    if (const auto twin = std::adjacent_find(first, names_.end()); twin != names_.end()) {
      throw BadRecord("the field {} appears twice in one object", Shown(*twin));
    }
    names_.erase(first, names_.end());
  }

  bool prefers_decimals_;
  rapidjson::Reader reader_;
  std::string text_;  // RapidJSON undoes escapes in place, so names and strings point into it.
  bool has_escapes_ = false;
  std::string_view name_;
  std::vector<std::string_view> names_;  // Of the objects that are open.
  std::vector<Level> levels_;
  std::string bytes_;
  Arena arena_;
};

JsonParser::JsonParser(bool prefers_decimals)
    : converter_(std::make_unique<Converter>(prefers_decimals)) {}

JsonParser::~JsonParser() = default;

Value JsonParser::Parse(std::string_view json) { return converter_->Parse(json); }

Value Unwrap(std::string_view wrapper, std::string_view text, Arena& arena) {
  return UnwrapObject(bson::Builder(arena.NewBuffer()).Add(wrapper, text).Finish(), arena);
}

Value ReadObjectId(std::string_view digits, Arena& arena) {
  const std::optional<std::string> bytes = FromHex(digits);
  if (!bytes || bytes->size() != bson::kObjectIdSize) return {};
  return arena.Keep(Value(bson::Type::kObjectId, *bytes));
}

}  // namespace gemel::transfer
