// The statements that belong to no one language: use, show, it, TRACING, CONSISTENCY, connect, help
// and the server's controls.
#pragma once

#include <optional>
#include <string_view>

#include "base/random.h"
#include "shell/cql/cql_shell.h"
#include "shell/documents/document_shell.h"
#include "shell/hbase/hbase_shell.h"

namespace gemel::shell {

struct ShellState {
  Servers servers;
  SystemClock clock;
  SystemRandom random;
  DocumentShell documents{servers, clock, random};
  CqlShell cql{servers};
  HbaseShell hbase{servers};

  /// Of the latest statement that was not the shell's own.
  std::optional<Language> last_language;
  /// Whether that statement has another page.
  bool has_more = false;

  bool PrefersCql() const { return last_language == Language::kCql || !servers.documents; }
};

/// Throws Mistake, and whatever the servers throw.
void RunOwnStatement(ShellState& state, std::string_view statement, Outcome& outcome);

}  // namespace gemel::shell
