#include "media/xml.h"

#include <fmt/core.h>
#include <unicode/uchar.h>
#include <unicode/ucnv.h>
#include <unicode/unistr.h>
#include <unicode/utf.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <filesystem>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "base/files.h"
#include "base/text.h"
#include "wide_column_layer/types/values.h"

namespace gemel::media {
namespace {

constexpr std::size_t kMostMebibytes = 256;
constexpr std::size_t kMostBytes = kMostMebibytes << 20;
// A tag or an attribute takes some 50 bytes of memory, however short it is.
constexpr std::ptrdiff_t kMostTagsAndAttributes = 20'000'000;
constexpr int kMostDepth = 1000;

std::string Gunzip(std::string_view bytes) {
  constexpr int kGzipHeader = 16;
  // A large file that has shrunk more than this is one thing said over and over.
  constexpr std::size_t kMostRatio = 300;
  const std::size_t limit = std::clamp(bytes.size() * kMostRatio, kMostBytes / 8, kMostBytes);
  z_stream stream{};
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
  stream.avail_in = bytes.size();
  if (inflateInit2(&stream, MAX_WBITS + kGzipHeader) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> ender(&stream, inflateEnd);

  std::string text;
  std::array<char, 1 << 16> block;
  while (true) {
    stream.next_out = reinterpret_cast<Bytef*>(block.data());
    stream.avail_out = block.size();
    const int status = inflate(&stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END) throw Refusal("its gzip is damaged or cut off");
    const std::size_t size = block.size() - stream.avail_out;
    if (text.size() + size > limit) {
      throw Refusal(fmt::format("its gzip expands past its limit of {} MiB", limit >> 20));
    }
    text.append(block.data(), size);
    if (status == Z_STREAM_END && stream.avail_in == 0) return text;
    if (status == Z_STREAM_END) inflateReset(&stream);
  }
}

/// By the byte-order mark, or else the declaration (XML 1.0, appendix F).
std::string EncodingOf(std::string_view bytes) {
  UErrorCode status = U_ZERO_ERROR;
  if (const char* marked = ucnv_detectUnicodeSignature(
          bytes.data(), static_cast<std::int32_t>(bytes.size()), nullptr, &status)) {
    return marked;
  }
  if (bytes.starts_with(std::string_view("<\0", 2))) return "UTF-16LE";
  if (bytes.starts_with(std::string_view("\0<", 2))) return "UTF-16BE";

  const std::string_view first_tag = bytes.substr(0, bytes.find('>') + 1);
  pugi::xml_document start;
  start.load_buffer(first_tag.data(), first_tag.size(),
                    pugi::parse_declaration | pugi::parse_fragment, pugi::encoding_utf8);
  const char* declared = start.child("xml").attribute("encoding").as_string("UTF-8");
  // A declaration that could be read a byte at a time is not in UTF-16, whatever it says.
  return ucnv_compareNames(declared, "UTF-16") == 0 ? "UTF-8" : declared;
}

std::optional<std::string> Converted(std::string_view bytes, const std::string& encoding) {
  if (ucnv_compareNames(encoding.c_str(), "UTF-8") == 0) {
    return wide_column::IsUtf8(bytes) ? std::optional<std::string>(bytes) : std::nullopt;
  }
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUConverterPointer converter(ucnv_open(encoding.c_str(), &status));
  if (U_FAILURE(status)) throw Refusal(fmt::format("its encoding '{}' is unknown", encoding));
  ucnv_setToUCallBack(converter.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr,
                      &status);
  const icu::UnicodeString characters(bytes.data(), static_cast<std::int32_t>(bytes.size()),
                                      converter.getAlias(), status);
  if (U_FAILURE(status)) return std::nullopt;
  std::string text;
  return characters.toUTF8String(text);
}

std::string ToUtf8(std::string_view bytes) {
  const std::string encoding = EncodingOf(bytes);
  std::optional<std::string> text = Converted(bytes, encoding);
  if (!text) {
    throw Refusal(
        fmt::format("this is not text in {}. Save it so, or declare its encoding", encoding));
  }
  if (text->find('\0') != std::string::npos) throw Refusal("this is not XML: it holds a zero byte");
  text->erase(0, text->size() - WithoutByteOrderMark(*text).size());
  return std::move(*text);
}

bool IsElement(pugi::xml_node node) { return node.type() == pugi::node_element; }

bool IsText(pugi::xml_node node) {
  return node.type() == pugi::node_pcdata || node.type() == pugi::node_cdata;
}

bool IsBlank(pugi::xml_node node) {
  return node.type() == pugi::node_pcdata && Trimmed(node.value()).empty();
}

bool IsWording(pugi::xml_node node) { return IsText(node) && !IsBlank(node); }

/// Empty if there is none.
std::string_view RepeatedAttribute(pugi::xml_node element) {
  if (element.first_attribute() == element.last_attribute()) return {};
  std::vector<std::string_view> names;
  for (const pugi::xml_attribute attribute : element.attributes()) {
    names.emplace_back(attribute.name());
  }
  std::ranges::sort(names);
  const auto repeated = std::ranges::adjacent_find(names);
  return repeated == names.end() ? std::string_view() : *repeated;
}

/// `name` is what stands between '&' and ';'.
bool IsKnownReference(std::string_view name) {
  constexpr std::array<std::string_view, 5> kEntities{"amp", "lt", "gt", "quot", "apos"};
  constexpr int kHexadecimal = 16;
  constexpr int kDecimal = 10;
  if (!name.starts_with('#')) return std::ranges::count(kEntities, name) > 0;
  const bool is_hex = name.starts_with("#x");
  name.remove_prefix(is_hex ? 2 : 1);
  UChar32 character = 0;
  const auto [end, error] =
      std::from_chars(name.begin(), name.end(), character, is_hex ? kHexadecimal : kDecimal);
  return end == name.end() && character > 0 && character <= UCHAR_MAX_VALUE &&
         !U_IS_SURROGATE(character);
}

class TextWriter final : public pugi::xml_writer {
 public:
  void write(const void* data, std::size_t size) override {
    for (const char byte : std::string_view(static_cast<const char*>(data), size)) {
      // pugixml leaves it bare in text, where a parser would take it for a line's end.
      if (byte == '\r') {
        text += "&#13;";
      } else {
        text += byte;
      }
    }
  }

  std::string text;
};

}  // namespace

std::string ReadInput(const std::string& path) {
  std::error_code error;
  const std::filesystem::file_status status = std::filesystem::status(path, error);
  if (error) throw Refusal(error.message());
  if (!is_regular_file(status) && !is_fifo(status)) throw Refusal("this is not a file");
  if (is_regular_file(status) && std::filesystem::file_size(path) > kMostBytes) {
    throw Refusal(fmt::format("it is larger than the limit of {} MiB", kMostMebibytes));
  }
  try {
    return ReadFile(path);
  } catch (const std::system_error& failure) {
    throw Refusal(failure.code().message());
  }
}

XmlFile::XmlFile(std::string_view bytes)
    : text_(bytes.starts_with("\x1f\x8b") ? ToUtf8(Gunzip(bytes)) : ToUtf8(bytes)) {
  if (std::ranges::count_if(text_, [](char c) { return c == '<' || c == '='; }) >
      kMostTagsAndAttributes) {
    throw Refusal(fmt::format("it has over {} tags and attributes", kMostTagsAndAttributes));
  }
  // As a fragment, so that text outside the root is kept, to be refused.
  constexpr unsigned kOptions = pugi::parse_default | pugi::parse_comments | pugi::parse_pi |
                                pugi::parse_doctype | pugi::parse_ws_pcdata | pugi::parse_fragment;
  const pugi::xml_parse_result result =
      document_.load_buffer(text_.data(), text_.size(), kOptions, pugi::encoding_utf8);
  if (!result) {
    throw Refusal(fmt::format("line {}: the XML is not well-formed: {}", LineAt(result.offset),
                              result.description()));
  }
  CheckTopLevel();
  CheckReferences();
  Tidy(document_, 0, false);
}

std::size_t XmlFile::LineAt(std::ptrdiff_t offset) const {
  std::size_t line = 1;
  for (std::string_view before = std::string_view(text_).substr(0, offset); !before.empty();) {
    if (const char last = TakeLineWithEnd(before).back(); last == '\n' || last == '\r') ++line;
  }
  return line;
}

void XmlFile::CheckTopLevel() {
  if (!root()) throw Refusal("this is not XML: it has no element");
  for (pugi::xml_node next = document_.first_child(); next;) {
    const pugi::xml_node node = std::exchange(next, next.next_sibling());
    if (IsWording(node) || (IsElement(node) && node != root())) {
      throw Refusal(fmt::format("line {}: the XML is not well-formed: this lies outside <{}>",
                                LineOf(node), root().name()));
    }
    if (node.type() != pugi::node_doctype) continue;
    if (std::string_view(node.value()).find("<!ENTITY") != std::string_view::npos) {
      throw Refusal("entities that a DOCTYPE declares are not supported");
    }
    document_.remove_child(node);
  }
}

// pugixml would cut a text short at &#0;, and take &nbsp; for six letters. A bare '&' is let be.
void XmlFile::CheckReferences() const {
  using Marks = std::pair<std::string_view, std::string_view>;
  constexpr std::array kVerbatim{Marks{"<!--", "-->"}, Marks{"<![CDATA[", "]]>"},
                                 Marks{"<?", "?>"}};
  const auto is_in_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '#'; };
  const std::string_view text = text_;
  if (text.find('&') == std::string_view::npos) return;
  for (std::size_t at = root().offset_debug(); at < text.size(); ++at) {
    const std::string_view rest = text.substr(at);
    if (rest.front() == '<') {
      for (const auto& [open, close] : kVerbatim) {
        if (rest.starts_with(open)) at += std::min(rest.find(close, open.size()), rest.size());
      }
    } else if (rest.front() == '&') {
      const std::string_view name(rest.begin() + 1,
                                  std::ranges::find_if_not(rest.substr(1), is_in_name));
      if (rest.substr(1 + name.size()).starts_with(';') && !IsKnownReference(name)) {
        throw Refusal(fmt::format("line {}: the XML is not well-formed: &{:.20}; is no character",
                                  LineAt(static_cast<std::ptrdiff_t>(at)), name));
      }
    }
  }
}

void XmlFile::Tidy(pugi::xml_node element, int depth, bool keeps_blanks) {
  if (depth > kMostDepth) throw Refusal(fmt::format("elements nest over {} deep", kMostDepth));
  depth_ = std::max(depth_, depth);
  if (const std::string_view name = RepeatedAttribute(element); !name.empty()) {
    throw Refusal(fmt::format("line {}: the XML is not well-formed: <{}> has '{}' twice",
                              LineOf(element), element.name(), name));
  }

  keeps_blanks = keeps_blanks || element.find_child(IsWording) ||
                 element.attribute("xml:space").value() == std::string_view("preserve");
  const bool is_indented = !keeps_blanks && element.find_child(std::not_fn(IsText));
  for (pugi::xml_node next = element.first_child(); next;) {
    pugi::xml_node child = std::exchange(next, next.next_sibling());
    if (IsElement(child)) Tidy(child, depth + 1, keeps_blanks);
    // pugixml would keep the blank of <?name ?>, which a store does not.
    if (child.type() == pugi::node_pi && *child.value() == '\0') child.set_value("");
    const bool is_cdata = child.type() == pugi::node_cdata;
    if (is_cdata) element.insert_child_before(pugi::node_pcdata, child).set_value(child.value());
    if (is_cdata || (is_indented && IsBlank(child))) element.remove_child(child);
  }
}

std::string_view LocalName(pugi::xml_node element) {
  const std::string_view name = element.name();
  return name.substr(name.find(':') + 1);
}

std::string PrintXml(const pugi::xml_document& document) {
  const bool has_significant_blanks = document.find_node([](pugi::xml_node node) {
    return node.attribute("xml:space") ||
           (IsText(node) && (node.next_sibling() || node.previous_sibling()));
  });
  TextWriter writer;
  writer.text = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n";
  document.print(writer, "  ", has_significant_blanks ? pugi::format_raw : pugi::format_indent,
                 pugi::encoding_utf8);
  if (has_significant_blanks) writer.text += '\n';
  return std::move(writer.text);
}

}  // namespace gemel::media
