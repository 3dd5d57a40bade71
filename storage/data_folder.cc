#include "storage/data_folder.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <mutex>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/wording.h"

namespace gemel::storage {
namespace fs = std::filesystem;

namespace {

constexpr std::string_view kManifest = "gemel.json";
constexpr int kFirstFormatToListFiles = 3;

/// A file that each engine makes first, by which its folder is known even if its data has gone.
constexpr std::pair<std::string_view, EngineKind> kLockFiles[] = {{"lock.mdb", EngineKind::kLmdb},
                                                                  {"LOCK", EngineKind::kRocksdb}};

// Data is lost in a power cut if the name of any folder above it is.
void MakeDurably(const fs::path& folder) {
  if (fs::exists(folder)) return;
  MakeDurably(folder.parent_path());
  fs::create_directory(folder);
  SyncPath(folder.parent_path());
}

fs::path MadeIfMissing(const fs::path& folder, Purpose purpose) {
  if ((fs::exists(folder) || purpose == Purpose::kCheck) && !fs::is_directory(folder)) {
    throw StorageError(fmt::format("{} is not a folder", folder.string()));
  }
  if (!fs::exists(folder)) {
    MakeDurably(fs::absolute(folder));
    // Only its owner may read a new database.
    fs::permissions(folder, fs::perms::owner_all);
  }
  return folder;
}

// A fresh volume has lost+found, and a crash during the first start may leave a draft manifest.
bool IsOwnEntry(const fs::directory_entry& entry) {
  const std::string name = entry.path().filename();
  return !name.starts_with('.') && !name.starts_with(kManifest) && name != "lost+found";
}

/// Adds the main files of the engines in the subfolders of `place`, down to a cluster's nodes.
void FindMainFiles(const fs::path& folder, const fs::path& place, std::set<fs::path>& files) {
  for (const fs::directory_entry& entry : fs::directory_iterator(folder / place)) {
    if (!entry.is_directory() || !IsOwnEntry(entry)) continue;
    const fs::path part = place / entry.path().filename();
    const std::size_t known = files.size();
    for (const auto& [lock_file, kind] : kLockFiles) {
      const fs::path main_file = part / MainFileOf(kind);
      if (fs::exists(folder / main_file) || fs::exists(folder / part / lock_file)) {
        files.insert(main_file);
      }
    }
    if (files.size() == known && place.empty()) FindMainFiles(folder, part, files);
  }
}

Manifest ReadManifest(const fs::path& folder) try {
  const auto json = nlohmann::json::parse(ReadFile(folder / kManifest));
  const auto format = json.at("format").get<std::int64_t>();
  if (format < 1 || format > kFormatVersion) {
    throw StorageError(
        fmt::format("{} has format version {}, and this Gemel reads version {}. Use a newer Gemel.",
                    (folder / kManifest).string(), format, kFormatVersion));
  }

  Manifest manifest{.format = static_cast<int>(format)};
  for (const auto& [layer, name] : json.at("engines").get<std::map<std::string, std::string>>()) {
    const std::optional<EngineKind> kind = EngineNamed(name);
    if (!kind || kind == EngineKind::kMemory) {
      throw StorageError(fmt::format("{} names the unknown engine '{}'",
                                     (folder / kManifest).string(), Printable(name)));
    }
    manifest.engines.emplace(layer, *kind);
  }
  if (format < kFirstFormatToListFiles) {
    FindMainFiles(folder, "", manifest.files);
  } else {
    for (const auto& file : json.at("files")) manifest.files.emplace(file.get<std::string>());
  }
  return manifest;
} catch (const nlohmann::json::exception& error) {
  FailAsDamaged(folder / kManifest, error.what());
}

void WriteManifest(const fs::path& folder, const Manifest& manifest) {
  nlohmann::ordered_json json{{"format", kFormatVersion}};
  for (const auto& [layer, kind] : manifest.engines) json["engines"][layer] = EngineName(kind);
  json["files"] = std::vector<std::string>(manifest.files.begin(), manifest.files.end());
  WriteFileDurably(folder / kManifest, json.dump(2) + "\n");
}

}  // namespace

DataFolder::DataFolder(fs::path path, std::span<const EngineChoice> choices, Purpose purpose)
    : path_(std::move(path)), lock_(MadeIfMissing(path_, purpose), O_RDONLY | O_DIRECTORY) {
  if (!lock_.TryLock()) {
    throw StorageError(fmt::format("{} is in use by another Gemel process", path_.string()));
  }
  if (fs::exists(path_ / kManifest)) {
    manifest_ = ReadManifest(path_);
    CheckEngines(choices);
    CheckFiles();
  } else if (purpose == Purpose::kUse) {
    Initialise(choices);
  } else {
    throw StorageError(
        fmt::format("{} is not a Gemel data folder: it has no {}", path_.string(), kManifest));
  }
  if (purpose == Purpose::kCheck) return;

  // Each format only adds to the one before. The label keeps out a Gemel that would miss the rest.
  if (manifest_.format < kFormatVersion) WriteManifest(path_, manifest_);
  bool made_folder = false;
  for (const EngineChoice& choice : choices)
    made_folder |= fs::create_directory(FolderOf(choice.layer));
  if (made_folder) lock_.Sync();
}

void DataFolder::Initialise(std::span<const EngineChoice> choices) {
  if (std::ranges::any_of(fs::directory_iterator(path_), IsOwnEntry)) {
    throw StorageError(fmt::format(
        "{} is not a Gemel data folder: it has files but no {}. Choose an empty or new folder.",
        path_.string(), kManifest));
  }
  // An empty folder that was already there becomes private too, unless it has another owner.
  std::error_code ignored;
  fs::permissions(path_, fs::perms::group_all | fs::perms::others_all, fs::perm_options::remove,
                  ignored);
  for (const EngineChoice& choice : choices) {
    manifest_.engines.emplace(choice.layer, choice.requested.value_or(choice.usual));
  }
  WriteManifest(path_, manifest_);
  SyncPath(path_ / "..");
}

void DataFolder::CheckEngines(std::span<const EngineChoice> choices) const {
  for (const EngineChoice& choice : choices) {
    if (!manifest_.engines.contains(choice.layer)) {
      FailAsDamaged(path_ / kManifest, fmt::format("it names no engine for {}", choice.layer));
    }
    const EngineKind recorded = EngineOf(choice.layer);
    if (choice.requested && choice.requested != recorded) {
      throw StorageError(fmt::format(
          "{0} keeps its {1} in {2}, not in {3}. Ask for {2}, or choose another folder.",
          path_.string(), choice.layer, EngineName(recorded), EngineName(*choice.requested)));
    }
    const fs::path own_file = fs::path(choice.layer) / MainFileOf(recorded);
    for (const fs::path& file : manifest_.files) {
      if (file.parent_path() != choice.layer || file == own_file) continue;
      FailAsDamaged(path_ / kManifest,
                    fmt::format("{} is not a file of {}", file.string(), EngineName(recorded)));
    }
  }
}

void DataFolder::CheckFiles() const {
  for (const fs::path& file : manifest_.files) {
    const bool exists = fs::exists(path_ / file);
    if (exists && !fs::is_empty(path_ / file)) continue;
    throw StorageError(fmt::format(
        "{} is {}. Restore a backup, or, to start that part afresh, remove its folder and any line "
        "that {} has for it.",
        Printable((path_ / file).string()), exists ? "empty" : "missing",
        (path_ / kManifest).string()));
  }
}

void DataFolder::WriteManifestInto(const fs::path& copy) const {
  Manifest manifest{.engines = manifest_.engines};
  FindMainFiles(copy, "", manifest.files);
  for (const fs::path& file : ReadManifest(path_).files) {
    if (fs::exists(copy / file)) manifest.files.insert(file);
  }
  WriteManifest(copy, manifest);
}

void ListInManifest(const fs::path& data_folder, const fs::path& file) try {
  // Each database has a thread of its own.
  static std::mutex rewriting;
  const std::scoped_lock lock(rewriting);
  if (!fs::exists(data_folder / kManifest)) return;
  Manifest manifest = ReadManifest(data_folder);
  if (!manifest.files.insert(fs::absolute(file).lexically_relative(fs::absolute(data_folder)))
           .second)
    return;
  SyncPath(file.parent_path());
  SyncPath(file.parent_path() / "..");
  WriteManifest(data_folder, manifest);
} catch (const std::system_error& error) {
  throw StorageError(error.what());
}

void ListInManifest(const fs::path& data_folder, const EngineOptions& engine) {
  if (engine.durability == Durability::kUnsynced) return;
  ListInManifest(data_folder, engine.folder / MainFileOf(engine.kind));
}

}  // namespace gemel::storage
