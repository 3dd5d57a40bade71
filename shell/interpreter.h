// Runs one statement of mongosh's, cqlsh's or HBase's shell, and says what came of it.
//
// The interpreter is a client like any other: it turns a statement into requests of the wire
// protocol, so it talks alike to a server in this process, to `gemel serve` and to a real server.
// It prints nothing. The terminal and the web page each show an Outcome in their own way.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "shell/outcome.h"
#include "shell/servers.h"

namespace gemel::shell {

struct ShellState;

/// For one thread at a time. It remembers what a shell does: the current database and keyspace,
/// the consistency level, whether tracing is on, and the cursor that `it` goes on with.
class Interpreter {
 public:
  /// Connects to nothing until a statement needs it.
  explicit Interpreter(Servers servers);
  ~Interpreter();

  /// A mistake, a refusal and a server that cannot be reached all come back as Outcome::failure.
  Outcome Run(std::string_view statement);

  /// As the statements TRACING ON and TRACING OFF.
  void set_tracing(bool is_on);

  /// The database or keyspace that was last used, for a prompt. May be empty.
  std::string Whereabouts() const;

  /// The words that begin with `word` and could follow `before` in a statement, sorted. The server
  /// is asked for its names, and nothing is run.
  std::vector<std::string> Complete(std::string_view before, std::string_view word);

 private:
  std::unique_ptr<ShellState> state_;
};

}  // namespace gemel::shell
