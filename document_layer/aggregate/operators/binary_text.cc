#include "document_layer/aggregate/operators/binary_text.h"

#include <bson/bson.h>
#include <openssl/evp.h>

#include <algorithm>
#include <cctype>

#include "base/bytes.h"
#include "document_layer/table.h"

namespace gemel::document {
namespace {

using Bytes = std::optional<std::string>;

// Base64 spells three bytes with four characters.
constexpr std::size_t kBytesInBlock = 3;
constexpr std::size_t kCharactersInBlock = 4;

constexpr std::string_view kUuidLayout = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
constexpr std::size_t kUuidSize = 16;

/// Runs one of OpenSSL's two base64 functions.
Bytes Recode(int (*recode)(unsigned char*, const unsigned char*, int), std::string_view input) {
  std::string output((input.size() / kBytesInBlock + 2) * kCharactersInBlock, '\0');
  const int size = recode(reinterpret_cast<unsigned char*>(output.data()),
                          reinterpret_cast<const unsigned char*>(input.data()), input.size());
  return size < 0 ? Bytes() : output.substr(0, size);
}

Bytes WriteBase64(std::string_view data) { return Recode(EVP_EncodeBlock, data); }

Bytes ReadBase64(std::string_view text) {
  const std::string_view digits = text.substr(0, text.find_last_not_of('=') + 1);
  const std::size_t padding = text.size() - digits.size();
  // OpenSSL would skip spaces, and takes padding for zeros.
  if (digits.find_first_of("= \t\r\n-") != std::string_view::npos || padding >= kBytesInBlock) {
    return {};
  }
  Bytes data = Recode(EVP_DecodeBlock, text);
  if (data) data->resize(data->size() - padding);
  return data;
}

Bytes WriteBase64Url(std::string_view data) {
  std::string text = *WriteBase64(data);
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  std::erase(text, '=');
  return text;
}

Bytes ReadBase64Url(std::string_view written) {
  if (written.find_first_of("+/") != std::string_view::npos) return {};
  std::string text(written);
  std::ranges::replace(text, '-', '+');
  std::ranges::replace(text, '_', '/');
  while (text.size() % kCharactersInBlock != 0) text += '=';
  return ReadBase64(text);
}

Bytes WriteHex(std::string_view data) {
  std::string text = ToHex(data);
  for (char& digit : text) digit = static_cast<char>(std::toupper(digit));
  return text;
}

Bytes IfUtf8(std::string_view text) {
  return bson_utf8_validate(text.data(), text.size(), /*allow_null=*/true) ? Bytes(text) : Bytes();
}

Bytes WriteUuid(std::string_view data) {
  if (data.size() != kUuidSize) return {};
  std::string text = ToHex(data);
  for (std::size_t at = 0; at < kUuidLayout.size(); ++at) {
    if (kUuidLayout[at] == '-') text.insert(at, 1, '-');
  }
  return text;
}

Bytes ReadUuid(std::string_view text) {
  const auto is_dash = [](char character) { return character == '-'; };
  if (!std::ranges::equal(text, kUuidLayout, {}, is_dash, is_dash)) return {};
  std::string digits(text);
  std::erase(digits, '-');
  return FromHex(digits);
}

constexpr BinaryFormat kFormats[] = {
    {"base64", WriteBase64, ReadBase64},
    {"base64url", WriteBase64Url, ReadBase64Url},
    {"hex", WriteHex, FromHex},
    {"utf8", IfUtf8, IfUtf8},
    {"uuid", WriteUuid, ReadUuid},
    {"auto", WriteBase64, [](std::string_view) { return Bytes(); }},
};

}  // namespace

const BinaryFormat* BinaryFormat::Named(std::string_view name) { return FindRow(kFormats, name); }

Bytes BinaryFormat::Write(bson::Binary binary) const {
  const bool is_uuid = binary.subtype == kUuidSubtype;
  if (name == "auto" && is_uuid) return WriteUuid(binary.data);
  return name == "uuid" && !is_uuid ? Bytes() : write(binary.data);
}

Bytes BinaryFormat::Read(std::string_view text, std::uint8_t subtype) const {
  return (name == "uuid") == (subtype == kUuidSubtype) ? read(text) : Bytes();
}

}  // namespace gemel::document
