// A region server. It holds whatever the master's last answer listed, and serves it under a lease.
//
// The lease runs from when a heartbeat was sent, and the master counts from when it was received.
// So a server always stops serving before the master gives it up, even if the two cannot talk. That
// is why HBase refuses in a partition: the one server that could answer knows that it may be wrong.
//
// HBase's server ends its process when its session expires. This one waits, and carries on with
// whatever it is given next.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <vector>

#include "cluster_sim/cluster/node.h"
#include "cluster_sim/regions/hosted_region.h"

namespace gemel::sim::regions {

/// The machines of this cluster take requests as messages, and have no sockets.
class MessagesOnlyNode : public Node {
 public:
  bool takes_clients() const final { return false; }
  std::unique_ptr<Session> Connect(Channel&) final { return nullptr; }
};

class RegionServer final : public MessagesOnlyNode, private RegionHost {
 public:
  /// `on_gain` is called whenever it may have begun to serve a region.
  RegionServer(Process& process, const Settings& settings, Action on_gain);

  /// Those whose requests it would answer now.
  std::vector<const Region*> Serving() const;
  /// Whether it has a region to open, to close or to have split.
  bool is_busy() const;

 private:
  bool has_lease() const override;
  void HearNews() override;

  void Beat();
  void Obey(const Heartbeat::Reply& orders, Duration asked_at);
  void Take(const RowRequest& request, const HostedRegion::Respond& respond);

  Process& process_;
  const Settings& settings_;
  Action on_gain_;
  std::uint64_t life_;
  Epoch as_of_ = 0;
  Duration lease_ends_{};
  std::map<Epoch, HostedRegion> regions_;
  /// The network may deliver a request twice, which TCP would not.
  std::set<std::uint64_t> requests_seen_;
  Timer next_beat_;
};

}  // namespace gemel::sim::regions
