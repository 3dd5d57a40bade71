#include "validate/player.h"

#include <optional>
#include <thread>

#include "base/files.h"
#include "client/target.h"
#include "instance/layers.h"
#include "validate/cql_dialect.h"
#include "validate/dialects.h"

namespace gemel::validate {
namespace {

using namespace std::chrono_literals;

const ServerOptions kServer{.allows_test_controls = true};

class LocalReplay {
 public:
  LocalReplay(client::Protocol protocol, storage::EngineKind engine, Disturbance disturbance)
      : layer_(LayerSpeaking(protocol)),
        options_{engine, folder_.path(), storage::Durability::kUnsynced},
        disturbance_(disturbance),
        instance_(std::in_place, layer_, options_, clock_, kServer),
        dialect_(MakeDialect(
            protocol, [this] { return client::ConnectInProcess(instance_->service()); }, random_)) {
  }

  Transcript Play(const Transcript& transcript) {
    return Replay(
        transcript, *dialect_,
        {.wait = [this](auto time) { Wait(time); }, .after_each_step = [this] { Rest(); }});
  }

 private:
  void Wait(std::chrono::milliseconds time) {
    clock_.Advance(time);
    instance_->service().Tick();
    instance_->service().Commit();
  }

  void Rest() {
    clock_.Advance(1ms);
    if (disturbance_ == Disturbance::kNone) return;
    instance_->engine().Flush();
    if (random_.OneIn(8)) {
      instance_->service().CollectGarbage();
      instance_->engine().Compact();
    }
    if (random_.OneIn(8) && !dialect_->ReliesOnMemory()) {
      dialect_->Disconnect();
      instance_.emplace(layer_, options_, clock_, kServer);
    }
  }

  const Layer& layer_;
  TemporaryFolder folder_;
  storage::EngineOptions options_;
  Disturbance disturbance_;
  ManualClock clock_{SystemClock().Now()};
  SeededRandom random_{1};
  std::optional<LayerInstance> instance_;
  std::unique_ptr<Dialect> dialect_;
};

}  // namespace

Player ServerPlayer(const client::ServerUri& server) {
  // Some transcripts are about a connection's first message, so none is sent unless it must be.
  const bool is_plain = server.hosts.size() == 1 && !server.login && server.replica_set.empty();
  const Connector connect = is_plain
                                ? [server] { return client::ConnectBySocket(server.hosts.front()); }
                                : client::RemoteTarget(server).connect;
  return [server, connect](const Transcript& transcript) {
    SystemRandom random;
    const auto dialect = server.protocol == client::Protocol::kCql
                             ? MakeCqlDialect(connect, random, {.login = server.login})
                             : MakeDialect(server.protocol, connect, random);
    return Replay(transcript, *dialect,
                  {.wait = [](auto time) { std::this_thread::sleep_for(time); }});
  };
}

Player GemelPlayer(client::Protocol protocol, storage::EngineKind engine, Disturbance disturbance) {
  return [=](const Transcript& transcript) {
    return LocalReplay(protocol, engine, disturbance).Play(transcript);
  };
}

}  // namespace gemel::validate
