// What a run has to tell: a line for each thing worth reading about, and how often each kind
// happened. The counts let an exploration prove that it reached the mechanisms it is meant to test.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "cluster_sim/kernel/node_id.h"

namespace gemel::sim {

using Counts = std::map<std::string, std::uint64_t, std::less<>>;

/// One message's way through the network.
struct Passage {
  NodeId from;
  NodeId to;
  /// Its type, such as "WriteRequest", "reply to WriteRequest" or "Gossiper::Syn", or else what its
  /// own Label() says.
  std::string label;
  Duration sent{};
  /// When it arrived or was lost.
  Duration ended{};
  bool is_lost = false;
};

/// Sees everything as it happens, and must change nothing.
class Observer {
 public:
  virtual ~Observer() = default;

  /// Comes just before the receiver has the message, or when it is lost.
  virtual void OnMessage(const Passage& passage) = 0;
  virtual void OnNote(NodeId node, std::string_view kind, std::string_view details) = 0;
};

class Trace {
 public:
  using Sink = std::function<void(std::string_view line)>;

  /// Returns the sink that it wrote to before.
  Sink WriteTo(Sink sink) { return std::exchange(sink_, std::move(sink)); }
  bool is_written() const { return static_cast<bool>(sink_); }

  /// While there is no observer, no message is labelled and no note is formatted for one.
  void Add(Observer& observer) { observers_.push_back(&observer); }
  void Remove(Observer& observer) { std::erase(observers_, &observer); }
  const std::vector<Observer*>& observers() const { return observers_; }

  void Write(Duration when, std::string_view who, std::string_view what) const;

  void Count(std::string_view kind, std::uint64_t times = 1);
  const Counts& counts() const { return counts_; }

 private:
  Sink sink_;
  std::vector<Observer*> observers_;
  Counts counts_;
};

}  // namespace gemel::sim
