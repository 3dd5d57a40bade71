#include "cluster_sim/sharding/router/router.h"

namespace gemel::sim::sharding {
namespace {

/// Longer than a shard keeps an idle cursor.
constexpr std::chrono::minutes kCursorMemory{11};

}  // namespace

Router::Router(Process& process, State& state, const Directory& directory,
               const Mechanisms& mechanisms, bool has_predecessor)
    : process_(process),
      state_(state),
      mechanisms_(mechanisms),
      caller_(process, directory, state),
      sessions_(caller_, has_predecessor),
      own_commands_(RouterCommands()) {
  state.cluster_role = this;
  process.On<ConnectionLost>([this](NodeId node, const ConnectionLost&) { caller_.Lose(node); });
}

void Router::Tick() {
  const Time now = process_.Now();
  sessions_.Expire(now);
  std::erase_if(passed_cursors_, [now](const auto& entry) {
    return entry.second.times_out && now - entry.second.last_used > kCursorMemory;
  });
  KillAbandonedCursors();
}

Duration Router::NextAttempt() {
  return last_attempt_ = std::max(last_attempt_ + Duration(1), process_.Elapsed());
}

Task Router::FetchMap() {
  const Bson get = Doc("_configsvrGetMap", map_->version);
  const Bson reply = co_await caller_.Ask(kConfigSet, "admin", get);
  if (ExpectOk(reply).Get("map").missing()) co_return;
  auto fetched = std::make_shared<Metadata>(Metadata::FromBson(reply.Get("map").document()));
  if (fetched->version > map_->version) map_ = std::move(fetched);
}

void Router::Forget() {
  map_ = std::make_shared<Metadata>();
  passed_cursors_.clear();
  sessions_.AbortAll();
}

void Router::KillAbandonedCursors() {
  for (const RemoteCursor& cursor : std::exchange(*abandoned_, {})) {
    caller_.Ask(cursor.place.shard, cursor.database,
                Doc({{"killCursors", cursor.collection}, {"cursors", ArrayOf({Value(cursor.id)})}}),
                {.secondary = cursor.place.secondary});
  }
}

}  // namespace gemel::sim::sharding
