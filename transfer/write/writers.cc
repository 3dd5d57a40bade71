// The writers of the formats that nest: JSON and XML.
#include <algorithm>
#include <utility>

#include "transfer/read/text_input.h"
#include "transfer/typed_xml.h"
#include "transfer/write/json_text.h"
#include "transfer/write/writer.h"
#include "wide_column_layer/types/strings.h"

namespace gemel::transfer {
namespace {

/// One record to a line, in every layout.
class JsonWriter final : public Writer {
 public:
  JsonWriter(Format format, bson::JsonForm form) : format_(format), form_(form) {}

  void Begin(std::string& out) override {
    if (format_ == Format::kGeoJson) out += R"({"type":"FeatureCollection","features":)";
    if (format_ != Format::kJsonLines) out += '[';
  }

  void Write(bson::Document record, std::string& out) override {
    if (format_ == Format::kGeoJson && !record.Get("type").IsIdenticalTo("Feature")) {
      throw BadRecord(R"(GeoJSON takes only records with "type": "Feature")");
    }
    if (format_ != Format::kJsonLines) out += is_first_ ? "\n" : ",\n";
    AppendJson(out, record, form_);
    if (format_ == Format::kJsonLines) out += '\n';
    is_first_ = false;
  }

  void End(std::string& out) override {
    if (format_ != Format::kJsonLines) out += format_ == Format::kGeoJson ? "\n]}\n" : "\n]\n";
  }

 private:
  Format format_;
  bson::JsonForm form_;
  bool is_first_ = true;
};

/// XML 1.0 has no way at all to write most control characters, or U+FFFE and U+FFFF.
bool FitsXml(std::string_view text) {
  const auto is_forbidden = [](unsigned char symbol) {
    return symbol < ' ' && symbol != '\t' && symbol != '\n' && symbol != '\r';
  };
  return std::ranges::none_of(text, is_forbidden) && IsStrictUtf8(text) &&
         text.find("\ufffe") == std::string_view::npos &&
         text.find("\uffff") == std::string_view::npos;
}

bool IsElementName(std::string_view name) {
  return !name.empty() && !wide_column::IsDigit(name.front()) &&
         std::ranges::all_of(name, wide_column::IsWordCharacter);
}

void AppendEscaped(std::string& out, std::string_view text, bool is_attribute) {
  for (const char symbol : text) {
    if (symbol == '&') {
      out += "&amp;";
    } else if (symbol == '<') {
      out += "&lt;";
    } else if (symbol == '>') {
      out += "&gt;";
    } else if (symbol == '\r' ||
               (is_attribute && (symbol == '"' || symbol == '\n' || symbol == '\t'))) {
      out += fmt::format("&#{};", static_cast<int>(symbol));  // A parser would change these.
    } else {
      out += symbol;
    }
  }
}

/// See typed_xml.h.
class XmlWriter final : public Writer {
 public:
  void Begin(std::string& out) override {
    out += fmt::format("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<records format=\"{}\">\n",
                       kTypedXmlFormat);
  }

  void Write(bson::Document record, std::string& out) override {
    AppendElement(out, "record", record);
    out += '\n';
  }

  void End(std::string& out) override { out += "</records>\n"; }

 private:
  static std::string_view TypeOf(bson::Value value) {
    if (value.is_string()) return FitsXml(value.string()) ? "string" : "json";
    if (value.is_document()) {
      for (const bson::Field& field : value.document()) {
        if (!FitsXml(field.name)) return "json";
      }
    }
    const bool is_wrapped = std::ranges::count(kWrappedTypes, value.type(), &WrappedType::type) > 0;
    return is_wrapped || value.is_document() || value.is_array() ? value.type_name() : "json";
  }

  static void AppendElement(std::string& out, std::string_view name, bson::Value value) {
    const std::string_view tag = IsElementName(name) ? name : "field";
    const std::string_view type = TypeOf(value);
    (out += '<') += tag;
    if (tag != name) {
      AppendEscaped(out += " name=\"", name, true);
      out += '"';
    }
    if (type != "string") out.append(" type=\"").append(type).append("\"");
    out += '>';
    AppendContent(out, type, value);
    out.append("</").append(tag).append(">");
  }

  static void AppendContent(std::string& out, std::string_view type, bson::Value value) {
    if (type == "string") {
      AppendEscaped(out, value.string(), false);
    } else if (type == "json") {
      std::string json;
      AppendJson(json, value, bson::JsonForm::kCanonical);
      if (!FitsXml(json)) throw BadRecord("XML cannot hold the characters U+FFFE and U+FFFF");
      AppendEscaped(out, json, false);
    } else if (!AppendPlain(out, value)) {
      for (const bson::Field& field : value.document()) {
        AppendElement(out, value.is_array() ? "item" : field.name, field.value);
      }
    }
  }
};

}  // namespace

std::unique_ptr<Writer> MakeJsonWriter(Format format, bson::JsonForm form) {
  return std::make_unique<JsonWriter>(format, form);
}

std::unique_ptr<Writer> MakeXmlWriter() { return std::make_unique<XmlWriter>(); }

}  // namespace gemel::transfer
