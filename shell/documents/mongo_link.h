// The shell's line to a MongoDB server: commands, one open cursor, and traces.
#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "client/mongo_client.h"
#include "shell/documents/owned_bson.h"
#include "shell/outcome.h"
#include "shell/servers.h"

namespace gemel::shell {

/// The methods throw Mistake if the server refuses, and whatever a connection throws.
class MongoLink {
 public:
  /// `servers` must outlive it.
  explicit MongoLink(const Servers& servers) : servers_(servers) {}

  /// The reply, without the cluster's gossip of times. A write that failed throws too.
  Bson Run(const std::string& database, const Bson& command);
  /// Whatever the reply says.
  Bson Try(const std::string& database, const Bson& command);
  /// Visits all that the command's cursor gives.
  void Drain(const std::string& database, const Bson& command,
             const std::function<void(const Bson&)>& visit);
  /// The same, as an array.
  Bson Gather(const std::string& database, const Bson& command);

  /// Closes the cursor that was open before.
  void OpenCursor(const std::string& database, const Bson& command);
  /// Adds a screenful from it to the outcome.
  void ShowPage(Outcome& outcome);

  void Disconnect() { client_.reset(); }

  /// While it is not null, each query and write is explained into it before it runs.
  std::vector<TraceLine>* trace = nullptr;

 private:
  struct Cursor {
    /// "database.collection"
    std::string source;
    std::int64_t id = 0;
    std::deque<Bson> fetched;

    void Take(const Bson& reply);
  };

  client::MongoClient& Client();
  Bson Exchange(const std::string& database, const Bson& command);
  void Explain(const std::string& database, const Bson& command);
  void FetchMore(Cursor& cursor);

  const Servers& servers_;
  std::optional<client::MongoClient> client_;
  Cursor cursor_;
};

}  // namespace gemel::shell
