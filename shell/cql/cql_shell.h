// cqlsh's part: the server parses a statement, so this only sends it and lays out the answer.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/cql_client.h"
#include "shell/outcome.h"
#include "shell/servers.h"

namespace gemel::shell {

/// The methods throw Mistake, and whatever a connection throws.
class CqlShell {
 public:
  /// `servers` must outlive it.
  explicit CqlShell(const Servers& servers) : servers_(servers), keyspace_(servers.keyspace) {}

  void Run(std::string_view statement, Outcome& outcome);
  /// Follows an outcome that has more.
  void ShowMore(Outcome& outcome) { FetchPage(outcome); }

  /// Empty if none is in use.
  const std::string& keyspace() const { return keyspace_; }
  /// Returns whether there is such a keyspace. The name may have double quotes.
  bool TryToUse(std::string_view name);
  void LeaveKeyspace();
  /// The next statement connects again, in the same keyspace.
  void Disconnect() { client_.reset(); }

  /// Those of the keyspaces, and of the tables and columns in the current one.
  std::vector<std::string> Names();

  wide_column::Consistency consistency = wide_column::Consistency::kOne;
  bool is_tracing = false;

 private:
  client::CqlClient& Client();
  void FetchPage(Outcome& outcome);
  void TakeResult(client::CqlReply& reply, Outcome& outcome);
  std::vector<TraceLine> FetchTrace(std::string_view id);

  const Servers& servers_;
  std::optional<client::CqlClient> client_;
  std::string keyspace_;

  // Of the latest statement.
  std::string statement_;
  std::optional<std::string> paging_state_;
  std::size_t rows_shown_ = 0;
};

}  // namespace gemel::shell
