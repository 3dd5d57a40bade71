#include "media/store/entry.h"

#include <fmt/core.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>

#include "media/mpeg7/describe.h"
#include "media/mpeg7/shredding.h"
#include "wide_column_layer/types/values.h"

namespace gemel::media {
namespace {

namespace fs = std::filesystem;

// Both databases take 16 MiB in one write.
constexpr std::size_t kMostMegabytes = 15;
constexpr std::size_t kMegabyte = 1'000'000;
constexpr std::size_t kMostBytes = kMostMegabytes * kMegabyte;
// A level of XML may be two of BSON, of which MongoDB stores 180.
constexpr int kMostDepth = 80;
// Every row repeats its path, and a part of it is a key.
constexpr std::size_t kLongestPath = 4000;
constexpr std::size_t kMostRows = 500'000;
constexpr std::size_t kMostPathMegabytes = 150;

constexpr std::array kExtensions{".x3d", ".x3dz", ".xml", ".mp7", ".mpeg7"};

void RequireFitsInRows(const XmlFile& xml) {
  if (xml.depth() > kMostDepth) {
    throw Refusal(fmt::format("its elements nest deeper than the limit of {}", kMostDepth));
  }
  std::size_t rows = 0;
  std::size_t path_bytes = 0;
  VisitRows(xml.document(), "", [&](std::string_view path, std::string_view) {
    if (++rows > kMostRows)
      throw Refusal(fmt::format("its description has over {} values", kMostRows));
    if (path.size() > kLongestPath) {
      throw Refusal(fmt::format("its description has a path of over {} bytes", kLongestPath));
    }
    path_bytes += path.size();
    if (path_bytes > kMostPathMegabytes * kMegabyte) {
      throw Refusal(fmt::format("its description has over {} MB of paths", kMostPathMegabytes));
    }
  });
}

void RequireFitsInDocument(const XmlFile& xml) {
  std::string bytes;
  document::bson::Builder fields(bytes);
  if (xml.size_bytes() <= kMostBytes) AddAsFields(xml.document(), fields);
  if (xml.size_bytes() > kMostBytes || bytes.size() > kMostBytes) {
    throw Refusal(fmt::format("its description is larger than the limit of {} MB", kMostMegabytes));
  }
}

}  // namespace

bool IsNamedAsMedia(const std::string& path) {
  const fs::path file = path;
  const fs::path extension = (file.extension() == ".gz" ? file.stem() : file).extension();
  return std::ranges::any_of(
      kExtensions, [&](const char* known) { return strcasecmp(extension.c_str(), known) == 0; });
}

std::string NameOfFile(const std::string& path) { return fs::path(path).lexically_normal(); }

Entry MakeEntry(const std::string& path, std::string bytes, const Notify& notify) {
  if (!wide_column::IsUtf8(path)) throw Refusal("its name is not UTF-8");
  Entry entry{.name = NameOfFile(path), .original = std::move(bytes)};
  const x3d::Source source(path, entry.original);
  const pugi::xml_node root = source.xml.root();
  if (LocalName(root) == "Mpeg7") {
    // Before it is indented, which would multiply the size of a deep file.
    RequireFitsInRows(source.xml);
    entry.xml = PrintXml(source.xml.document());
  } else if (IsX3d(root)) {
    entry.xml = Describe(source, notify).xml;
  } else {
    throw Refusal(fmt::format("this is neither X3D nor MPEG-7: its root is <{}>", root.name()));
  }
  const XmlFile description(entry.xml);
  if (IsX3d(root)) RequireFitsInRows(description);
  RequireFitsInDocument(description);
  return entry;
}

void AboutFile(const std::string& path, const Notify& notify,
               const std::function<void(const Notify&)>& work) {
  try {
    work([&](const std::string& note) { notify(fmt::format("{}: {}", path, note)); });
  } catch (const Refusal& refusal) {
    throw Refusal(fmt::format("{}: {}", path, refusal.what()));
  }
}

Entry ReadEntry(const std::string& path, const Notify& notify) {
  Entry entry;
  AboutFile(path, notify,
            [&](const Notify& note) { entry = MakeEntry(path, ReadInput(path), note); });
  return entry;
}

std::vector<std::string> MediaFilesIn(const std::vector<std::string>& paths) {
  std::map<std::string, std::string> files_by_name;
  for (const std::string& path : paths) {
    if (std::error_code ignored; !fs::is_directory(path, ignored)) {
      files_by_name.emplace(NameOfFile(path), path);
      continue;
    }
    for (fs::recursive_directory_iterator found(path), end; found != end; ++found) {
      if (found->path().filename().string().starts_with('.')) {
        found.disable_recursion_pending();
      } else if (IsNamedAsMedia(found->path()) && !found->is_directory() && !found->is_other()) {
        files_by_name.emplace(NameOfFile(found->path()), found->path());
      }
    }
  }
  std::vector<std::string> files;
  files.reserve(files_by_name.size());
  for (auto& [name, path] : files_by_name) files.push_back(std::move(path));
  return files;
}

}  // namespace gemel::media
