#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "server/options.h"

namespace gemel::app {

struct ShellOptions {
  /// Scripts, with "-" for standard input, and the URIs of servers.
  std::vector<std::string> arguments;
  /// They run after the scripts.
  std::vector<std::string> statements;
  bool keeps_going = false;
  bool traces = false;

  /// What runs in this process if there is no URI.
  server::ServeOptions alone{.temporary = true, .listens = false};
  bool describes_own_server = false;

  /// Where the controls of the URIs' server are.
  std::optional<std::uint16_t> http_port;
  server::AccessOptions access;
};

/// Returns whether every statement of the scripts succeeded.
bool Shell(const ShellOptions& options);

}  // namespace gemel::app
