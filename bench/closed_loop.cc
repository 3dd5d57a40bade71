#include "bench/closed_loop.h"

#include <poll.h>

#include <algorithm>

namespace gemel::bench {
namespace {

constexpr int kPatienceMilliseconds = 120'000;

class ClosedLoop {
 public:
  ClosedLoop(std::span<Link> links, const std::function<std::optional<Operation>()>& next_operation,
             Referee& referee)
      : links_(links), next_operation_(next_operation), referee_(referee) {}

  // All links send before any receives, so their writes share a commit, as they would on sockets.
  void RunInWaves() {
    do {
      for (Link& link : links_) Send(link);
      for (Link& link : links_) {
        while (link.in_flight) Receive(link);
      }
    } while (!exhausted_);
  }

  void RunOnSockets() {
    std::vector<pollfd> sockets;
    for (Link& link : links_) {
      sockets.push_back({.fd = *link.descriptor, .events = POLLIN});
      Send(link);
    }
    while (
        std::ranges::any_of(links_, [](const Link& link) { return link.in_flight.has_value(); })) {
      const int ready = poll(sockets.data(), sockets.size(), kPatienceMilliseconds);
      if (ready == 0) throw client::ClientError("the server has stopped answering");
      for (std::size_t i = 0; ready > 0 && i < links_.size(); ++i) {
        if (sockets[i].revents == 0) continue;
        if (!links_[i].in_flight) throw client::ConnectionClosed();
        Receive(links_[i]);
        if (!links_[i].in_flight) Send(links_[i]);
      }
    }
  }

 private:
  void Send(Link& link) {
    link.in_flight = next_operation_();
    exhausted_ = !link.in_flight;
    if (exhausted_) return;
    link.answer.records.clear();
    link.answer.buckets.clear();
    link.driver->Send(*link.in_flight);
  }

  void Receive(Link& link) {
    if (!link.driver->Receive(*link.in_flight, link.answer)) return;
    referee_.Judge(*link.in_flight, link.answer);
    link.in_flight.reset();
  }

  std::span<Link> links_;
  const std::function<std::optional<Operation>()>& next_operation_;
  Referee& referee_;
  bool exhausted_ = false;
};

}  // namespace

void RunClosedLoop(std::span<Link> links,
                   const std::function<std::optional<Operation>()>& next_operation,
                   Referee& referee) {
  ClosedLoop loop(links, next_operation, referee);
  if (links.front().descriptor) {
    loop.RunOnSockets();
  } else {
    loop.RunInWaves();
  }
}

}  // namespace gemel::bench
