// Looking at a folder without changing it, for `gemel check` and for a backup's last step.
#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "storage/open_engine.h"

namespace gemel::storage {

enum class Purpose : bool { kUse, kCheck };

/// Reads every byte of an engine's files, and throws a StorageError that names one that is damaged.
/// The engine has what a crash left in its log, and must not be written to.
std::unique_ptr<Engine> OpenToCheck(const EngineOptions& options);

/// The file without which an engine would start again from nothing.
std::string_view MainFileOf(EngineKind kind);

[[noreturn]] void FailAsDamaged(const std::filesystem::path& file, std::string_view how);

/// The different ways in which the keys of a range begin. It costs one seek for each.
std::vector<std::string> PrefixesIn(const Reader& reader, const KeyRange& keys, std::size_t size);

/// The start of a key in hexadecimal, for a message.
std::string ShowKey(std::string_view key);

}  // namespace gemel::storage
