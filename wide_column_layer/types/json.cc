#include "wide_column_layer/types/json.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "wide_column_layer/types/calendar.h"
#include "wide_column_layer/types/numbers.h"
#include "wide_column_layer/types/strings.h"
#include "wide_column_layer/types/text_form.h"
#include "wide_column_layer/types/values.h"

namespace gemel::wide_column {
namespace {

using enum TypeKind;

constexpr std::size_t kMaxJsonDepth = 200;

// Builds a Json from the events of nlohmann's parser, whose own tree would round long numbers.
class JsonBuilder final : public nlohmann::json::json_sax_t {
 public:
  Json TakeResult() { return std::move(open_.front().items.front()); }

  bool null() override { return Add({}); }
  bool boolean(bool truth) override {
    return Add({Json::Kind::kBoolean, truth ? "true" : "false"});
  }
  bool number_integer(std::int64_t n) override { return AddNumber(std::to_string(n)); }
  bool number_unsigned(std::uint64_t n) override { return AddNumber(std::to_string(n)); }
  bool number_float(double, const std::string& text) override { return AddNumber(text); }
  bool string(std::string& text) override { return Add({Json::Kind::kString, std::move(text)}); }
  bool binary(binary_t&) override { return false; }
  bool start_object(std::size_t) override { return Open(Json::Kind::kObject); }
  bool end_object() override { return Close(); }
  bool start_array(std::size_t) override { return Open(Json::Kind::kArray); }
  bool end_array() override { return Close(); }

  bool key(std::string& text) override {
    open_.back().keys.push_back(std::move(text));
    return true;
  }

  bool parse_error(std::size_t, const std::string&, const nlohmann::json::exception& e) override {
    throw Invalid("Could not decode JSON string: {}", e.what());
  }

 private:
  bool Add(Json item) {
    open_.back().items.push_back(std::move(item));
    return true;
  }
  bool AddNumber(std::string text) { return Add({Json::Kind::kNumber, std::move(text)}); }

  bool Open(Json::Kind kind) {
    if (open_.size() > kMaxJsonDepth) throw Invalid("JSON is nested over {} deep", kMaxJsonDepth);
    open_.push_back({kind});
    return true;
  }

  bool Close() {
    Json closed = std::move(open_.back());
    open_.pop_back();
    return Add(std::move(closed));
  }

  // The arrays and objects that have not ended yet, inside one that receives the result.
  std::vector<Json> open_{1};
};

std::string NativeToJson(TypeKind kind, std::string_view value) {
  if (kind == kTimestamp) return JsonString(FormatTimestamp(ToInteger(value), ' '));
  std::string text = FormatNative(kind, value);
  if (!IsNumeric(kind) && kind != kBoolean) return JsonString(text);
  return text == "NaN" || text.ends_with("Infinity") ? "null" : text;
}

// JSON has only strings for keys, so any other key is JSON inside a string.
std::string KeyToJson(const Type& type, const Value& key) {
  std::string json = ToJson(type, key);
  return json.starts_with('"') ? json : JsonString(json);
}

OwnedValue KeyFromJson(const Type& type, const std::string& key) {
  return FromJson(type, {Json::Kind::kString, key});
}

std::string NativeFromJson(const Type& type, const Json& json) {
  const bool takes_numbers = IsNumeric(type.kind) || type.kind == kTimestamp;
  if (json.kind == Json::Kind::kString || (json.kind == Json::Kind::kNumber && takes_numbers) ||
      (json.kind == Json::Kind::kBoolean && type.kind == kBoolean)) {
    if (type.kind == kBlob && json.text.empty()) throw Invalid("A blob in JSON starts with 0x");
    return ParseNative(type.kind, json.text);
  }
  throw Invalid("This JSON value cannot be read as a {}", TypeName(type));
}

std::vector<OwnedValue> PartsFromJson(const Type& type, const Json& json) {
  const bool is_object = type.kind == kMap || type.kind == kUser;
  if (json.kind != (is_object ? Json::Kind::kObject : Json::Kind::kArray)) {
    throw Invalid("Expected a JSON {} for {}", is_object ? "object" : "array", TypeName(type));
  }
  if ((type.kind == kTuple && json.items.size() != type.parts.size()) ||
      (type.kind == kVector && json.items.size() != type.dimension)) {
    throw Invalid("A {} cannot have {} elements", TypeName(type), json.items.size());
  }
  std::vector<OwnedValue> parts(type.kind == kUser ? type.parts.size() : 0);
  for (std::size_t i = 0; i < json.items.size(); ++i) {
    if (type.kind == kUser) {
      const auto field = type.FindField(NameOfJsonKey(json.keys[i]));
      if (!field)
        throw Invalid("Unknown field '{}' in a value of type {}", json.keys[i], type.name);
      parts[*field] = FromJson(*type.parts[*field], json.items[i]);
      continue;
    }
    if (type.kind == kMap) parts.push_back(KeyFromJson(*type.parts[0], json.keys[i]));
    parts.push_back(FromJson(PartType(type, parts.size()), json.items[i]));
  }
  return parts;
}

}  // namespace

std::string JsonString(std::string_view text) {
  constexpr std::string_view kEscaped = "\"\\\b\f\n\r\t";
  constexpr std::string_view kEscapes = "\"\\bfnrt";
  // Quoting what was quoted doubles its escapes, so nesting makes it grow very fast.
  CheckComputedSize(2 * text.size(), "A JSON string");
  const auto needs_escape = [](char c) {
    return c == '"' || c == '\\' || static_cast<std::uint8_t>(c) < ' ';
  };
  std::string json;
  json.reserve(text.size() + 2);
  json += '"';
  while (true) {
    const auto special = std::ranges::find_if(text, needs_escape);
    json.append(text.begin(), special);
    if (special == text.end()) break;
    const std::size_t at = kEscaped.find(*special);
    json += at != std::string_view::npos ? std::string{'\\', kEscapes[at]}
                                         : fmt::format("\\u{:04X}", static_cast<int>(*special));
    text = {special + 1, text.end()};
  }
  json += '"';
  return json;
}

std::string ToJson(const Type& type, const Value& value) {
  if (!value) return "null";
  if (value->empty() && type.kind != kBlob) return "\"\"";
  if (type.is_native()) return NativeToJson(type.kind, *value);

  const std::vector<Value> parts = Unpack(type, *value);
  std::string json;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (i > 0) json += ", ";
    if (type.kind == kUser) json += JsonKeyOfName(type.field_names[i]) + ": ";
    if (type.kind == kMap) json += KeyToJson(*type.parts[0], parts[i++]) + ": ";
    json += ToJson(PartType(type, i), parts[i]);
  }
  return type.kind == kMap || type.kind == kUser ? '{' + json + '}' : '[' + json + ']';
}

Json ParseJson(std::string_view text) {
  JsonBuilder builder;
  // Like Cassandra, this does not look past the end of the first value.
  nlohmann::json::sax_parse(text, &builder, nlohmann::json::input_format_t::json, false);
  return builder.TakeResult();
}

OwnedValue FromJson(const Type& type, const Json& json) {
  if (json.kind == Json::Kind::kNull) return std::nullopt;
  if (type.is_native()) return NativeFromJson(type, json);
  const std::vector<OwnedValue> parts =
      PartsFromJson(type, json.kind == Json::Kind::kString ? ParseJson(json.text) : json);
  return Pack(type, std::vector<Value>(parts.begin(), parts.end()));
}

std::string NameOfJsonKey(std::string_view key) {
  const bool is_quoted = key.size() >= 2 && key.starts_with('"') && key.ends_with('"');
  return is_quoted ? std::string(key.substr(1, key.size() - 2)) : ToLower(key);
}

std::string JsonKeyOfName(std::string_view name) {
  return JsonString(name == ToLower(name) ? std::string(name) : fmt::format("\"{}\"", name));
}

}  // namespace gemel::wide_column
