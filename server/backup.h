// `gemel ctl backup`: a copy of a live data folder.
//
// Each database is frozen between two of its turns, all of a cluster's nodes together, and then
// goes on serving while this thread copies (see storage/on_disk.h). The copy is made under another
// name, verified, given its gemel.json last of all, and only then renamed.
#pragma once

#include <filesystem>

#include "server/server.h"

namespace gemel::server {

/// `destination` is an absolute path that does not exist, in a folder that does. Throws
/// sim::BadCommand otherwise. After any failure nothing is left of the copy.
void BackUp(Server& server, const std::filesystem::path& destination);

}  // namespace gemel::server
