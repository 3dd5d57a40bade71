// Remembers a cluster's latest messages and notes, for whoever wants to draw or count them.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "cluster_sim/kernel/kernel.h"

namespace gemel::sim {

struct Happening {
  enum class Kind {
    kNote,
    kMessage,
    /// Gossip and heartbeats, which go on whether or not there are clients.
    kRoutine,
  };

  /// They count up, in the order in which things happened.
  std::uint64_t number;
  Kind kind;
  /// A note goes from a node to itself, takes no time, and has its text for a label.
  Passage passage;
  /// Whether it is part of a request that a client has asked to trace.
  bool is_traced;
};

/// It observes for as long as it lives, which must be no longer than the kernel does.
class Recorder final : public Observer {
 public:
  /// Of each kind, so that a flood of one does not wash out the others.
  static constexpr std::size_t kMostKept = 500;

  explicit Recorder(Kernel& kernel) : kernel_(kernel) { kernel.trace().Add(*this); }
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder() override { kernel_.trace().Remove(*this); }

  std::uint64_t next_number() const { return next_number_; }
  /// Those that are still kept, in order.
  std::vector<Happening> Since(std::uint64_t number) const;

  void OnMessage(const Passage& passage) override;
  void OnNote(NodeId node, std::string_view kind, std::string_view details) override;

 private:
  void Keep(Happening::Kind kind, Passage passage);

  Kernel& kernel_;
  std::uint64_t next_number_ = 0;
  std::map<Happening::Kind, std::deque<Happening>> kept_;
};

}  // namespace gemel::sim
