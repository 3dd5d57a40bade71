#include "transfer/records.h"

#include <array>

#include "document_layer/bson/text.h"
#include "wide_column_layer/types/strings.h"

namespace gemel::transfer {
namespace {

struct Extension {
  std::string_view text;
  Format format;
};

// MongoDB's tools give files of JSON lines the extension .json.
constexpr auto kExtensions = std::to_array<Extension>({
    {".json", Format::kJsonLines},
    {".jsonl", Format::kJsonLines},
    {".ndjson", Format::kJsonLines},
    {".geojson", Format::kGeoJson},
    {".csv", Format::kCsv},
    {".tsv", Format::kTsv},
    {".xml", Format::kXml},
});

}  // namespace

std::optional<Format> FormatOfFile(std::string_view path) {
  std::string name = wide_column::ToLower(path);
  if (name.ends_with(".gz")) name.erase(name.rfind('.'));
  for (const auto& [extension, format] : kExtensions) {
    if (name.ends_with(extension)) return format;
  }
  return std::nullopt;
}

std::string Shown(std::string_view text) {
  constexpr std::size_t kMostBytes = 60;
  if (text.size() <= kMostBytes) return bson::ToText(text);
  std::size_t size = kMostBytes;
  while (size > 0 && bson::ContinuesCharacter(text[size])) --size;
  return bson::ToText(text.substr(0, size)) + "...";
}

}  // namespace gemel::transfer
