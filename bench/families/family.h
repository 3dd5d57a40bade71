// Families of requests, each of which times one feature of one database on data that is loaded
// once.
//
// The core workload knows its right answers. These are too varied for that, so the check is that
// the same request finds the same number of results, never none, on every server and every time.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/random.h"
#include "bench/harness/harness.h"

namespace gemel::bench {

/// Makes a request in the language of a family's driver.
using RequestMaker = std::function<std::string(Random&)>;

std::string FillIn(std::string_view pattern, std::string_view filling, char mark = '#');

/// Fills in the pattern with one random number below `bound`.
RequestMaker WithAny(std::int64_t bound, const std::string& pattern);

/// One connection's part in a family: an operation goes out, and its replies come back.
class Conversation {
 public:
  virtual ~Conversation() = default;

  virtual void Send(std::string_view compiled) = 0;

  /// Adds the number of documents, rows or writes in the next reply to `results`. Returns false if
  /// more replies will come. Throws if the server reports an error.
  virtual bool Receive(std::int64_t& results) = 0;

  /// The one on which replies arrive.
  virtual client::Connection& connection() = 0;

  // For a protocol that numbers its requests, and may answer them in any order.
  virtual void UseStream(std::size_t /*stream*/) {}
  virtual std::size_t stream_of_last_reply() const { return 0; }
};

struct Family {
  std::string_view name;
  RequestMaker make_request;
  /// In place of the usual number. Work that reads everything has two, to keep it brief.
  std::optional<std::size_t> connections;
  /// If more than one, this many requests of one page each are in flight on a single connection.
  std::size_t streams = 1;
  /// In place of the protocol's driver. Such a family needs more of a server than the others, as
  /// transactions need a replica set, so it runs only when it is named.
  std::unique_ptr<Conversation> (*converse)(const client::Target&, const Terms&) = nullptr;
};

/// Speaks one protocol for the families, over one connection, in a scratch database.
class FamilyDriver : public Conversation {
 public:
  /// Makes the scratch database and loads it.
  virtual void Load(std::int64_t records, Random& random) = 0;

  /// Does beforehand what need not be timed, such as parsing or preparing. The result is good on
  /// any connection to the same server.
  virtual std::string Compile(const std::string& request) = 0;

  /// Throws if the server would read everything to answer this. CQL refuses that by itself.
  virtual void ConfirmIndexUse(std::string_view /*compiled*/) {}
};

std::vector<Family> DocumentFamilies(std::int64_t records);
std::vector<Family> SessionFamilies(std::int64_t records);
std::unique_ptr<FamilyDriver> MakeDocumentFamilyDriver(const client::Target& server,
                                                       const Terms& terms);

std::vector<Family> CqlFamilies(std::int64_t records);
std::unique_ptr<FamilyDriver> MakeCqlFamilyDriver(const client::Target& server, const Terms& terms);

Workload FamilyWorkload(Options& options);

}  // namespace gemel::bench
