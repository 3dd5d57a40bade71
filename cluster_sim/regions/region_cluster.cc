#include "cluster_sim/regions/region_cluster.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "storage/open_engine.h"

namespace gemel::sim::regions {
namespace {

// Each write carries its region's files, so a large region would make the simulation crawl.
constexpr std::uint64_t kMostRowsInRegion = 1000;

Settings& SettingsOf(Cluster& cluster) { return static_cast<RegionCluster&>(cluster).settings(); }

template <bool Settings::* Field>
void SetSwitch(Cluster& cluster, std::string_view value) {
  SettingsOf(cluster).*Field = ParseChoice(value, "on", "off");
}

template <std::size_t Settings::* Field>
void SetSize(Cluster& cluster, std::string_view value) {
  SettingsOf(cluster).*Field = ParseNumber(value, 1, kMostRowsInRegion);
}

std::string NameAt(NodeId node, const Settings& settings) {
  if (node < settings.servers) return fmt::format("node{}", node + 1);
  return node == settings.master() ? "master" : "client";
}

}  // namespace

void RegionCluster::Found() {
  for (NodeId node = 0; node <= settings_.master() + 1; ++node) {
    AddMachine(NameAt(node, settings_), /*datacenter=*/"",
               storage::OpenEngine({.kind = storage::EngineKind::kMemory}));
  }
  for (NodeId node = 0; node < kernel().size(); ++node) Start(node);
}

std::unique_ptr<Node> RegionCluster::Boot(Process& process) {
  if (process.id() == settings_.master()) return std::make_unique<Master>(process, settings_);
  if (&process == &client()) return std::make_unique<MessagesOnlyNode>();
  return std::make_unique<RegionServer>(process, settings_, [this] { LookForTwoOwners(); });
}

std::vector<Tunable> RegionCluster::OwnTunables() const {
  return {{"split-rows", SetSize<&Settings::split_rows>},
          {"flush-edits", SetSize<&Settings::flush_edits>},
          {"balancer", SetSwitch<&Settings::balances>},
          {"leases", SetSwitch<&Settings::has_leases>},
          {"fencing", SetSwitch<&Settings::has_fencing>},
          {"log-replay", SetSwitch<&Settings::replays_logs>}};
}

std::vector<NodeId> RegionCluster::Nodes() const {
  std::vector<NodeId> nodes(settings_.master() + 1);
  std::iota(nodes.begin(), nodes.end(), 0);
  return nodes;
}

NodeId RegionCluster::NodeNamed(std::string_view name) const {
  for (const NodeId node : Nodes()) {
    if (NameAt(node, settings_) == name) return node;
  }
  throw BadCommand("there is no node '{}'. There are node1 to node{}, and master", name,
                   settings_.servers);
}

const RegionServer* RegionCluster::FindServer(NodeId node) const {
  return static_cast<const RegionServer*>(FindNode(node));
}

Master& RegionCluster::master() {
  Node* node = FindNode(settings_.master());
  if (node == nullptr || kernel().process(settings_.master()).is_paused()) {
    throw BadCommand("the master is not running");
  }
  return static_cast<Master&>(*node);
}

bool RegionCluster::IsSettled() {
  const auto* leader = static_cast<const Master*>(FindNode(settings_.master()));
  if (leader == nullptr || !leader->IsSettled()) return false;
  std::size_t served = 0;
  for (NodeId node = 0; node < settings_.servers; ++node) {
    const RegionServer* server = FindServer(node);
    const bool is_in_touch = server != nullptr && !kernel().process(node).is_paused() &&
                             !kernel().network().IsCut(node, settings_.master());
    if (leader->IsAlive(node) != is_in_touch || (is_in_touch && server->is_busy())) return false;
    if (is_in_touch) served += server->Serving().size();
  }
  return served == leader->assignments().size();
}

void RegionCluster::LookForTwoOwners() {
  std::vector<std::pair<const Region*, NodeId>> claims;
  for (NodeId node = 0; node < settings_.servers; ++node) {
    if (FindServer(node) == nullptr) continue;
    for (const Region* region : FindServer(node)->Serving()) claims.emplace_back(region, node);
  }
  std::ranges::stable_sort(claims, {}, [](const auto& claim) {
    return std::tie(claim.first->table, claim.first->rows.begin);
  });
  const auto overlap = std::ranges::adjacent_find(claims, [](const auto& one, const auto& next) {
    return one.first->Holds(next.first->table, next.first->rows.begin);
  });
  if (overlap == claims.end() || two_owners_) return;
  two_owners_ =
      fmt::format("{} served {} while {} served {}", NameOf(overlap[0].second),
                  overlap[0].first->Name(), NameOf(overlap[1].second), overlap[1].first->Name());
}

Breach RegionCluster::FindBreachOfOwnership() {
  const auto* leader = static_cast<const Master*>(FindNode(settings_.master()));
  if (two_owners_ || leader == nullptr) return two_owners_;
  for (const Assignment& assignment : leader->assignments()) {
    const Region& region = assignment.region;
    for (const std::string& row : {std::string(), region.rows.end}) {
      if (leader->Find(region.table, row) != nullptr) continue;
      return fmt::format("no region of {} holds the row '{}'", region.table, row);
    }
  }
  return std::nullopt;
}

}  // namespace gemel::sim::regions
