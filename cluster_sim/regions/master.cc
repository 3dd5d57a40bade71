#include "cluster_sim/regions/master.h"

#include <algorithm>
#include <tuple>

namespace gemel::sim::regions {
namespace {

constexpr std::string_view kStateKey = "master";

}  // namespace

// It cannot know what leases it gave before it started, so each server is taken to have a fresh
// one.
Master::Master(Process& process, const Settings& settings)
    : process_(process),
      settings_(settings),
      state_(LoadRecord<State>(process, kStateKey)),
      saved_as_of_(state_.decisions),
      heard_at_(settings.servers, process.Elapsed()) {
  state_.lives.resize(settings.servers);
  process.Serve<Heartbeat>([this](NodeId server, const Heartbeat& heartbeat, const auto& respond) {
    Hear(server, heartbeat, respond);
  });
  process.Serve<Locate>([this](NodeId, const Locate& locate, const auto& respond) {
    const Assignment* found = Find(locate.table, locate.row);
    respond(found != nullptr ? Locate::Reply{found->region, found->server} : Locate::Reply());
  });
  process.Later(kHeartbeatPeriod, [this] { WatchServers(); });
}

const Assignment* Master::Find(std::string_view table, std::string_view row) const {
  const auto holds = [&](const Assignment& one) { return one.region.Holds(table, row); };
  const auto found = std::ranges::find_if(assignments(), holds);
  return found == assignments().end() ? nullptr : &*found;
}

bool Master::IsSettled() const {
  return std::ranges::all_of(assignments(), &Assignment::is_steady) && !IsUneven();
}

void Master::CreateTable(const std::string& table, const std::vector<std::string>& families) {
  state_.assignments.push_back({{.id = ++state_.decisions, .table = table, .families = families}});
  Proceed();
}

void Master::Move(RegionId region, NodeId destination) {
  for (Assignment& assignment : state_.assignments) {
    if (assignment.region.id != region || !assignment.is_steady()) continue;
    process_.Note("region moved", "{} is to go from {} to {}", assignment.region.Name(),
                  process_.NameOf(*assignment.server), process_.NameOf(destination));
    assignment.destination = destination;
    Revoke(assignment);
  }
  Proceed();
}

void Master::Hear(NodeId server, const Heartbeat& heartbeat,
                  const Responder<Heartbeat::Reply>& respond) {
  std::uint64_t& life = state_.lives[server];
  if (heartbeat.life < life) return;
  if (heartbeat.life > life) {
    if (life != 0 && IsAlive(server)) GiveUp(server, "it has started afresh");
    life = heartbeat.life;
    ++state_.decisions;
  }
  heard_at_[server] = process_.Elapsed();
  for (Assignment& assignment : state_.assignments) {
    if (assignment.server == server) Follow(assignment, heartbeat);
  }
  Proceed();

  Heartbeat::Reply orders{state_.decisions};
  for (const Assignment& assignment : assignments()) {
    if (assignment.server == server && assignment.revoked_at == 0) {
      orders.regions.push_back(assignment.region);
    }
  }
  respond(orders);
}

void Master::Follow(Assignment& assignment, const Heartbeat& heartbeat) {
  const auto report =
      std::ranges::find(heartbeat.reports, assignment.region.epoch, &Heartbeat::Report::epoch);
  const bool is_held = report != heartbeat.reports.end();
  assignment.is_open |= is_held && report->is_open;
  if (assignment.revoked_at != 0) {
    // An older heartbeat may lack the region only because the server had not yet opened it.
    if (is_held || heartbeat.as_of < assignment.revoked_at) return;
    assignment.server.reset();
    ++state_.decisions;
  } else if (is_held && !report->split_at.empty()) {
    assignment.split_at = report->split_at;
    assignment.destination = assignment.server;
    Revoke(assignment);
  }
}

void Master::WatchServers() {
  process_.Later(kHeartbeatPeriod, [this] { WatchServers(); });
  for (NodeId server = 0; server < settings_.servers; ++server) {
    if (IsAlive(server) && process_.Elapsed() - *heard_at_[server] >= kSessionTimeout) {
      GiveUp(server, "its lease has run out");
    }
  }
  Proceed();

  // One move at a time, and only while all else is calm.
  if (!IsUneven() || !std::ranges::all_of(assignments(), &Assignment::is_steady)) return;
  const std::vector<NodeId> servers = ServersByLoad();
  process_.Count("balancer moved");
  Move(std::ranges::find(assignments(), servers.back(), &Assignment::server)->region.id,
       servers.front());
}

void Master::GiveUp(NodeId server, std::string_view why) {
  process_.Note("server dead", "{}: {}", process_.NameOf(server), why);
  heard_at_[server].reset();
  for (Assignment& assignment : state_.assignments) {
    if (assignment.server == server) assignment.server.reset();
  }
  ++state_.decisions;
}

void Master::Revoke(Assignment& assignment) { assignment.revoked_at = ++state_.decisions; }

void Master::Proceed() {
  FinishSplits();
  for (Assignment& assignment : state_.assignments) {
    if (!assignment.server) Assign(assignment);
  }
  if (std::exchange(saved_as_of_, state_.decisions) == state_.decisions) return;
  std::ranges::sort(state_.assignments, {}, [](const Assignment& one) {
    return std::tie(one.region.table, one.region.rows.begin);
  });
  SaveRecord(process_, kStateKey, state_);
  for (const NodeId server : ServersByLoad()) process_.Send(server, Summons{});
}

// The parent goes and its daughters come in one write, so no row is ever in two regions or in none.
void Master::FinishSplits() {
  std::vector<Assignment> upper_halves;
  for (Assignment& lower : state_.assignments) {
    if (lower.server || lower.split_at.empty()) continue;
    process_.Note("region split", "{} at {}", lower.region.Name(), lower.split_at);
    const std::string middle = std::exchange(lower.split_at, "");
    lower.region.parent = std::exchange(lower.region.id, ++state_.decisions);
    Assignment& upper = upper_halves.emplace_back(lower);
    upper.region.id = ++state_.decisions;
    lower.region.rows.end = upper.region.rows.begin = middle;
  }
  state_.assignments.insert(state_.assignments.end(), upper_halves.begin(), upper_halves.end());
}

void Master::Assign(Assignment& assignment) {
  assignment.is_open = false;
  const std::vector<NodeId> servers = ServersByLoad();
  if (servers.empty()) return;
  const std::optional<NodeId> wish = assignment.destination;
  assignment = {assignment.region, wish && IsAlive(*wish) ? *wish : servers.front()};
  assignment.region.epoch = ++state_.decisions;
  process_.Note("region assigned", "{} to {}", assignment.region.Name(),
                process_.NameOf(*assignment.server));
}

std::ptrdiff_t Master::LoadOf(NodeId server) const {
  return std::ranges::count(assignments(), server, &Assignment::server);
}

std::vector<NodeId> Master::ServersByLoad() const {
  std::vector<NodeId> servers;
  for (NodeId server = 0; server < settings_.servers; ++server) {
    if (IsAlive(server)) servers.push_back(server);
  }
  std::ranges::stable_sort(servers, {}, [this](NodeId server) { return LoadOf(server); });
  return servers;
}

// The balancer counts regions. It does not see that one of them gets all the requests.
bool Master::IsUneven() const {
  const std::vector<NodeId> servers = ServersByLoad();
  return settings_.balances && !servers.empty() &&
         LoadOf(servers.back()) > LoadOf(servers.front()) + 1;
}

}  // namespace gemel::sim::regions
