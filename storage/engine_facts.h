// What an engine says of itself, so that a benchmark can tell whether a race is fair.
#pragma once

#include <string>

#include "storage/open_engine.h"

namespace gemel::storage {

/// The library under an engine, such as "LMDB 0.9.24".
std::string EngineVersion(EngineKind kind);

/// The statistic that is 1 if each commit is synced.
inline constexpr std::string_view kSyncsCommits = "syncs_commits";

bool SyncsCommits(const Engine& engine);

}  // namespace gemel::storage
