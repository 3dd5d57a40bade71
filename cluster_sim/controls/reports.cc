#include "cluster_sim/controls/reports.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/bytes.h"
#include "wide_column_layer/types/strings.h"
#include "wide_column_layer/types/text_form.h"

namespace gemel::sim {
namespace {

double ShareOf(const TokenRange& range, const Partitioner& partitioner) {
  const double end = range.through.empty() ? 1 : PositionOf(range.through, partitioner);
  return end - PositionOf(range.after, partitioner);
}

NodeReport ReportOnNode(Ring& ring, const Membership& view, NodeId node) {
  const Announcement& about = *view.Find(node);
  NodeReport report{.name = NodeName(node),
                    .address = AddressOf(node),
                    .datacenter = about.datacenter,
                    .rack = about.rack,
                    .host_id = FormatNative(wide_column::TypeKind::kUuid, about.host_id),
                    .is_up = view.IsUp(node),
                    .state = NameOf(about.status),
                    .tokens = about.tokens.size()};
  if (RingNode* running = ring.FindRunning(node)) report.hints = running->CountHints();
  return report;
}

/// `add_rows` is called for each data centre, after its heading.
template <class AddRows>
std::string ByDatacenter(const RingReport& report, AddRows add_rows) {
  std::set<std::string> datacenters;
  for (const NodeReport& node : report.nodes) datacenters.insert(node.datacenter);
  std::string text = fmt::format("as {} sees it", report.seen_by);
  for (const std::string& datacenter : datacenters) {
    const std::string heading = "Datacenter: " + datacenter;
    text += fmt::format("\n{}\n{:=<{}}", heading, "", heading.size());
    add_rows(text, datacenter);
  }
  return text;
}

std::string Percent(double share) { return fmt::format("{:.1f}%", 100 * share); }

}  // namespace

double PositionOf(Token token, const Partitioner& partitioner) {
  // The Random partitioner's tokens are never negative, so it uses only half of its numbers.
  const int bits = partitioner.name == "random" ? 63 : 64;
  token.resize(sizeof(std::uint64_t));
  return std::ldexp(static_cast<double>(LoadBig<std::uint64_t>(token.data())), -bits);
}

RingReport ReportOn(Ring& ring, Words& words) {
  const std::optional<std::string> from = words.TakeOption("from");
  RingNode& viewer = from ? ring.GetRunning(ring.NodeNamed(*from)) : ring.AnyRunning();
  RingReport report{.seen_by = viewer.process().name()};
  Replication replication{.copies = 1};
  if (!words.empty()) {
    report.keyspace = words.Take("a keyspace");
    const auto keyspaces = viewer.columns().Keyspaces();
    if (!keyspaces.contains(report.keyspace))
      throw BadCommand("there is no keyspace '{}'", report.keyspace);
    replication = keyspaces.at(report.keyspace);
  }
  words.ExpectEnd();

  Membership& view = viewer.membership();
  std::map<NodeId, std::size_t> index_of;
  std::map<Token, NodeId> owners;
  for (const NodeId node : view.Members()) {
    index_of[node] = report.nodes.size();
    report.nodes.push_back(ReportOnNode(ring, view, node));
    for (const Token& token : view.Find(node)->tokens) owners[token] = node;
  }

  const Partitioner& partitioner = *ring.topology().partitioner;
  const std::shared_ptr<const Placement> placement = view.PlacementOf(replication);
  for (const auto& [tokens, replicas, pending, yielding] : placement->ranges()) {
    std::vector<std::string> names;
    for (const NodeId replica : replicas) {
      report.nodes[index_of[replica]].owns += ShareOf(tokens, partitioner);
      names.push_back(NodeName(replica));
    }
    if (tokens.through.empty()) continue;
    report.tokens.push_back(
        {partitioner.Format(tokens.through), index_of[owners[tokens.through]], names});
  }
  return report;
}

std::string FormatStatus(const RingReport& report) {
  constexpr std::string_view kRow = "\n{:<3} {:<12} {:<8} {:<7} {:<17} {:<6} {:<37} {}";
  return ByDatacenter(report, [&](std::string& text, const std::string& datacenter) {
    text += "\nStatus=Up/Down\n|/ State=Normal/Leaving/Joining";
    text += fmt::format(kRow, "--", "Address", "Name", "Tokens",
                        report.keyspace.empty() ? "Owns" : "Owns (effective)", "Hints", "Host ID",
                        "Rack");
    for (const NodeReport& node : report.nodes) {
      if (node.datacenter != datacenter) continue;
      text += fmt::format(kRow, std::string{node.is_up ? 'U' : 'D', node.state.front()},
                          node.address, node.name, node.tokens, Percent(node.owns),
                          node.hints ? std::to_string(*node.hints) : "?", node.host_id, node.rack);
    }
  });
}

std::string FormatRing(const RingReport& report) {
  constexpr std::string_view kRow = "\n{:<12} {:<8} {:<8} {:<7} {:<8} {:<7} {:<21} {}";
  return ByDatacenter(report, [&](std::string& text, const std::string& datacenter) {
    text += fmt::format(kRow, "Address", "Name", "Rack", "Status", "State", "Owns", "Token",
                        "Replicas");
    for (const auto& [token, owner, replicas] : report.tokens) {
      const NodeReport& node = report.nodes[owner];
      if (node.datacenter != datacenter) continue;
      text += fmt::format(kRow, node.address, node.name, node.rack, node.is_up ? "Up" : "Down",
                          node.state, Percent(node.owns), token, wide_column::Join(replicas, ","));
    }
  });
}

}  // namespace gemel::sim
