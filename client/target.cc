#include "client/target.h"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "base/random.h"
#include "document_layer/access/scram.h"
#include "document_layer/access/scram_client.h"
#include "document_layer/bson/builder.h"
#include "document_layer/error.h"

namespace gemel::client {
namespace {

namespace bson = document::bson;

// An election takes MongoDB about 12 seconds.
constexpr int kRoundsOfSearch = 60;
constexpr std::chrono::milliseconds kPauseBetweenRounds{250};

std::string AuthSource(const ServerUri& server) {
  if (!server.auth_source.empty()) return server.auth_source;
  return server.database.empty() ? "admin" : server.database;
}

std::string_view TextOf(bson::Value value) { return value.is_string() ? value.string() : ""; }

bson::Document Hello(MongoClient& client, const ServerUri& server) {
  std::string bytes;
  bson::Builder command(bytes);
  command.Add("hello", 1);
  if (server.login)
    command.Add("saslSupportedMechs", AuthSource(server) + '.' + server.login->user);
  return client.Run("admin", command.Finish());
}

std::string_view ChooseMechanism(const ServerUri& server, bson::Document hello) {
  using document::kScramSha1;
  using document::kScramSha256;
  const std::string& wish = server.auth_mechanism;
  if (wish == kScramSha1 || wish == kScramSha256) return wish;
  if (!wish.empty()) {
    throw ClientError(fmt::format("authMechanism must be {} or {}", kScramSha256, kScramSha1));
  }
  const bson::Value offered = hello.Get("saslSupportedMechs");
  if (!offered.is_array()) return kScramSha256;
  for (const bson::Value mechanism : offered.elements()) {
    if (TextOf(mechanism) == kScramSha256) return kScramSha256;
  }
  return kScramSha1;
}

std::string_view PayloadOf(bson::Document reply) {
  const bson::Value payload = reply.Get("payload");
  return payload.type() == bson::Type::kBinary ? payload.binary().data : "";
}

void LogIn(MongoClient& client, const ServerUri& server, std::string_view mechanism) try {
  constexpr std::size_t kNonceSize = 24;
  document::ScramClient scram(mechanism, *server.login, ToHex(SystemRandom().Bytes(kNonceSize)));
  bson::Arena arena;

  bson::Builder start(arena.NewBuffer());
  start.Add("saslStart", 1).Add("mechanism", mechanism);
  start.Add("payload", arena.MakeBinary({0, scram.First()}));
  start.OpenDocument("options").Add("skipEmptyExchange", true);
  const bson::Document challenge = client.Run(AuthSource(server), start.Finish());

  bson::Builder proof(arena.NewBuffer());
  proof.Add("saslContinue", 1).Add("conversationId", challenge.Get("conversationId"));
  proof.Add("payload", arena.MakeBinary({0, scram.Prove(PayloadOf(challenge))}));
  scram.Verify(PayloadOf(client.Run(AuthSource(server), proof.Finish())));
} catch (const std::runtime_error& error) {
  throw ClientError(fmt::format("cannot log in to the database '{}' (see authSource): {}",
                                AuthSource(server), error.what()));
}

void AddNamedPrimary(bson::Document hello, std::vector<Endpoint>& hosts) {
  const std::string_view name = TextOf(hello.Get("primary"));
  if (name.empty()) return;
  const Endpoint primary = ParseServerUri("mongodb://" + std::string(name)).OnlyHost();
  const auto is_primary = [&](const Endpoint& host) {
    return host.address == primary.address && host.port == primary.port;
  };
  if (std::ranges::none_of(hosts, is_primary)) hosts.push_back(primary);
}

/// One round of asking the hosts, and any primary that they name, who takes writes.
class PrimarySearch {
 public:
  explicit PrimarySearch(const ServerUri& server) : server_(server), hosts_(server.hosts) {}

  /// Null if members answer but none is the primary.
  std::unique_ptr<Connection> Run() {
    constexpr std::size_t kMostMembers = 50;
    for (std::size_t i = 0; i < std::min(hosts_.size(), kMostMembers); ++i) {
      std::optional<MongoClient> client;
      bson::Document hello;
      try {
        hello = Hello(client.emplace(ConnectBySocket(hosts_[i])), server_);
      } catch (const ClientError& error) {
        failure_ = error.what();
        continue;
      }
      if (!Suits(hello)) continue;
      if (server_.login) LogIn(*client, server_, ChooseMechanism(server_, hello));
      return std::move(*client).Release();
    }
    if (!met_member_) throw ClientError(failure_);
    return nullptr;
  }

 private:
  bool Suits(bson::Document hello) {
    if (!server_.replica_set.empty() && TextOf(hello.Get("setName")) != server_.replica_set) {
      failure_ = fmt::format("no host is a member of the replica set '{}'", server_.replica_set);
      return false;
    }
    met_member_ = true;
    AddNamedPrimary(hello, hosts_);
    return server_.is_direct || hello.Get("isWritablePrimary").IsTrue();
  }

  const ServerUri& server_;
  std::vector<Endpoint> hosts_;
  bool met_member_ = false;
  std::string failure_;
};

std::unique_ptr<Connection> ConnectToPrimary(const ServerUri& server) {
  for (int round = 0; round < kRoundsOfSearch; ++round) {
    if (auto connection = PrimarySearch(server).Run()) return connection;
    std::this_thread::sleep_for(kPauseBetweenRounds);
  }
  throw ClientError("the replica set at " + server.Label() + " has no primary that can be reached");
}

std::unique_ptr<Connection> ConnectToAny(const ServerUri& server) {
  for (const Endpoint& host : server.hosts) {
    try {
      return ConnectBySocket(host);
    } catch (const ClientError&) {
      if (&host == &server.hosts.back()) throw;
    }
  }
  throw ClientError("the URI names no host");
}

}  // namespace

void LogIn(MongoClient& client, const Login& login) {
  LogIn(client, ServerUri{.login = login}, document::kScramSha256);
}

Target RemoteTarget(const ServerUri& server) {
  const auto connect = server.protocol == Protocol::kMongodb ? ConnectToPrimary : ConnectToAny;
  return {.protocol = server.protocol,
          .connect = [server, connect] { return connect(server); },
          .login = server.login,
          .database = server.database,
          .label = server.Label()};
}

}  // namespace gemel::client
