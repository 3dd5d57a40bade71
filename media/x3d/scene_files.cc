#include "media/x3d/scene_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/bytes.h"
#include "base/text.h"
#include "wide_column_layer/types/strings.h"

namespace gemel::media::x3d {
namespace {

namespace fs = std::filesystem;
using wide_column::ToLower;

constexpr std::size_t kMostOtherMebibytes = 1024;
constexpr std::array<std::string_view, 12> kOtherEncodings{".wrl",  ".wrz",  ".x3dv", ".x3dvz",
                                                           ".x3db", ".x3dj", ".json", ".gltf",
                                                           ".glb",  ".obj",  ".stl",  ".ply"};

std::string WithoutPercentEscapes(std::string_view address) {
  std::string plain;
  for (std::size_t i = 0; i < address.size(); ++i) {
    const auto byte = address[i] == '%' ? FromHex(address.substr(i + 1, 2)) : std::nullopt;
    const bool is_escape = byte && !byte->empty() && byte->front() != '\0';
    plain += is_escape ? byte->front() : address[i];
    if (is_escape) i += 2;
  }
  return plain;
}

/// Empty if there is no such file.
fs::path WithoutLinks(const fs::path& path) {
  std::error_code ignored;
  return fs::canonical(path, ignored);
}

bool IsUrl(std::string_view address) {
  return address.find(':') < address.find_first_of("/\\?") || address.starts_with("//");
}

bool IsBelow(const fs::path& path, const fs::path& folder) {
  return !folder.empty() && std::ranges::mismatch(folder, path).in1 == folder.end();
}

/// Why the file at `path` is not read, or nothing if it may be.
std::string_view ObstacleTo(const fs::path& path, const fs::path& folder) {
  if (path.empty()) return "is missing";
  if (!IsBelow(path, folder)) return "lies outside the scene's folder";
  if (!fs::is_regular_file(path)) return "is not a file";
  const fs::path extension = (path.extension() == ".gz" ? path.stem() : path).extension();
  if (std::ranges::count(kOtherEncodings, ToLower(extension.native())) > 0) {
    return "is not in X3D's XML encoding";
  }
  return {};
}

}  // namespace

SceneFiles::Found SceneFiles::Open(const Node& node) {
  if (files_.empty()) {
    folder_ = WithoutLinks(fs::absolute(scene_.path).parent_path());
    files_[WithoutLinks(scene_.path)].source = &scene_;
  }

  std::string note;
  std::string fault;
  for (const std::string& untrimmed : node.Strings("url")) {
    const std::string_view url = Trimmed(untrimmed);
    if (url.empty()) continue;
    const std::size_t hash = std::min(url.find('#'), url.size());
    const std::string address(url.substr(0, hash));
    const std::string path = IsUrl(address) ? "" : Locate(address, *node.ValueOf("url").source);
    const std::string_view obstacle = IsUrl(address) ? "is a URL" : ObstacleTo(path, folder_);
    if (!obstacle.empty()) {
      if (note.empty()) note = fmt::format("left out <{}>: {} {}", node.type(), address, obstacle);
    } else if (const File& file = Read(path); file.source != nullptr) {
      if (!fault.empty()) notify_(fmt::format("took {} in place of {}", address, fault));
      return {file.source, std::string(url.substr(std::min(hash + 1, url.size())))};
    } else if (fault.empty()) {
      fault = file.fault;
    }
  }
  if (!fault.empty()) throw Refusal(fault);
  if (!note.empty()) notify_(note);
  return {};
}

std::string SceneFiles::Locate(const std::string& address, const Source& from) {
  if (address.empty()) return WithoutLinks(from.path);
  const fs::path start = fs::absolute(from.path).parent_path();
  std::string usual = WithoutPercentEscapes(address.substr(0, address.find('?')));
  std::ranges::replace(usual, '\\', '/');
  for (const std::string& spelling : {usual, address}) {
    if (const fs::path path = WithoutLinks(start / spelling); !path.empty()) return path;
  }
  return LocateInAnyCase(usual, start);
}

std::string SceneFiles::LocateInAnyCase(const std::string& relative_path,
                                        const std::string& start) {
  fs::path path = WithoutLinks(start);
  for (fs::path step : fs::path(relative_path)) {
    if (!IsBelow(path, folder_)) return "";
    if (WithoutLinks(path / step).empty()) {
      const auto [listing, is_new] = listings_.try_emplace(path);
      std::error_code ignored;
      for (const fs::directory_entry& entry :
           is_new ? fs::directory_iterator(path, ignored) : fs::directory_iterator()) {
        // Of names that differ only in case, the least is taken, however the folder is listed.
        const std::string name = entry.path().filename();
        std::string& known = listing->second[ToLower(name)];
        if (known.empty() || name < known) known = name;
      }
      const auto found = listing->second.find(ToLower(step.native()));
      if (found == listing->second.end()) return "";
      step = found->second;
    }
    path = WithoutLinks(path / step);
  }
  return path;
}

const SceneFiles::File& SceneFiles::Read(const std::string& path) {
  const auto [entry, is_new] = files_.try_emplace(path);
  File& file = entry->second;
  if (!is_new) return file;
  const std::string label = fs::path(path).lexically_relative(folder_);
  try {
    Source& source = other_sources_.emplace_back(path, ReadInput(path));
    source.label = label;
    other_bytes_ += source.xml.size_bytes();
    file.source = &source;
  } catch (const Refusal& refusal) {
    file.fault = fmt::format("{}: {}", label, refusal.what());
  }
  if (other_bytes_ > kMostOtherMebibytes << 20) {
    throw Refusal(fmt::format("its other files pass the limit of {} MiB", kMostOtherMebibytes));
  }
  return file;
}

}  // namespace gemel::media::x3d
