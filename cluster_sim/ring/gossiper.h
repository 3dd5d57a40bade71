// Gossip: how every node learns of every other, with no node in charge.
//
// Once a second a node compares notes with one other, picked at random:
//
//   Syn    "these are the versions that I have of everyone's state"
//   Ack    "here is what I have newer, and here is what I would like"
//   Ack2   "here it is"
//
// Only its owner changes a node's state, and gives it a higher version each time, so the newer copy
// is always the right one. The nodes that know a piece of news about double each round, and it
// reaches N nodes in about log N rounds.
//
// The version rises every second even if nothing else has changed. That is the heartbeat which the
// failure detector listens for. But a heartbeat may be second-hand, so a peer counts as up only
// once it has answered an Echo itself.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "cluster_sim/ring/failure_detector.h"
#include "cluster_sim/ring/membership.h"

namespace gemel::sim {

class Gossiper {
 public:
  Gossiper(Process& process, Membership& membership, const RingSettings& settings);

  /// Tells a peer this node's state directly. `on_answer` runs if and when the peer has it.
  void Greet(NodeId peer, const Action& on_answer = {});

  /// Until then, a new node may know of only some of the others.
  bool has_compared_notes() const { return has_compared_notes_; }

  struct Version {
    /// Counts the node's starts, since the heartbeat begins again at each.
    std::uint32_t generation = 0;
    std::uint32_t heartbeat = 0;

    auto operator<=>(const Version&) const = default;
  };

  /// The latest that has reached this node.
  Version VersionOf(NodeId node) const {
    return node < peers_.size() ? peers_[node].version : Version{};
  }

 private:
  struct News {
    NodeId node = 0;
    Version version;
    Version announced;
    /// Null if the receiver has it already.
    AnnouncementPtr announcement;
  };

  struct Syn {
    std::vector<Version> versions;  // By node.
  };
  struct Ack {
    std::vector<News> news;
    std::vector<std::pair<NodeId, Version>> wanted;
  };
  struct Ack2 {
    std::vector<News> news;
  };
  struct Echo {
    using Reply = News;
    News news;
  };

  struct Peer {
    Version version;
    /// The version at which its announcement last changed.
    Version announced;
    FailureDetector detector;
    /// An answer from before the last of these proves nothing.
    std::uint32_t lost_connections = 0;
    bool was_greeted_this_round = false;
  };

  void StartGeneration();
  void Round();
  void ConvictTheSilent();
  void SendSyns();
  void AnswerSyn(NodeId from, const Syn& syn);
  void AnswerAck(NodeId from, const Ack& ack);

  void NoticeOwnChanges();
  News NewsOf(NodeId node, Version known) const;
  void Apply(const News& news);
  Peer& PeerAt(NodeId node);

  Process& process_;
  Membership& membership_;
  const RingSettings& settings_;
  std::vector<Peer> peers_;  // By node, this one included.
  AnnouncementPtr last_announced_;
  Duration last_round_;
  bool has_compared_notes_ = false;
};

}  // namespace gemel::sim
