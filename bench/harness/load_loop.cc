#include "bench/harness/load_loop.h"

#include <poll.h>
#include <sys/prctl.h>

#include <deque>
#include <vector>

#include "base/scheduling.h"
#include "client/connection.h"

namespace gemel::bench {
namespace {

using namespace std::chrono_literals;
using Stopwatch = std::chrono::steady_clock;

constexpr std::chrono::nanoseconds kPatience = 600s;

class LoadLoop {
 public:
  LoadLoop(std::span<const std::unique_ptr<Link>> links, const Pace& pace,
           const std::atomic<bool>& interrupted)
      : links_(links),
        pace_(pace),
        interrupted_(interrupted),
        planned_(pace.operations.value_or(INT64_MAX)),
        began_(links.size() * pace.in_flight),
        awaited_(links.size()) {
    for (std::size_t slot = 0; slot < began_.size(); ++slot) idle_.push_back(slot);
    for (const auto& link : links) {
      if (const auto socket = link->descriptor()) sockets_.push_back({*socket, POLLIN});
    }
    if (pace.rate && pace.time) {
      planned_ =
          std::clamp<std::int64_t>(std::llround(*pace.rate * pace.time->count()), 1, planned_);
      // By default the kernel may wake a sleeper 50 microseconds late, which would count as
      // latency.
      prctl(PR_SET_TIMERSLACK, 1);
      AskForPromptWakeUps();
    }
  }

  Load Run() {
    for (SendWhatIsDue(); IsBusy() || !IsOver(); SendWhatIsDue()) {
      if (IsBusy() && sockets_.empty()) {
        ReceiveAll();
      } else if (IsBusy() && pace_.in_flight > 1) {
        Receive(0);  // Replies may lie in the connection's buffer, where poll cannot see them.
      } else {
        AwaitSocketsOrTimetable();
      }
    }
    if (interrupted_) throw std::runtime_error("interrupted");
    if (pace_.rate) load_.unsent = planned_ - load_.operations;
    return std::move(load_);
  }

 private:
  bool IsBusy() const { return idle_.size() < began_.size(); }

  bool IsOver() const {
    if (interrupted_ || load_.operations == planned_) return true;
    if (!pace_.time || load_.operations == 0) return false;
    // A target that has fallen behind the timetable gets as long again to catch up.
    return now_ - start_ >= *pace_.time * (pace_.rate ? 2 : 1);
  }

  Stopwatch::time_point NextIsDue() const {
    if (!pace_.rate) return now_;
    const Seconds offset(static_cast<double>(load_.operations) / *pace_.rate);
    return start_ + std::chrono::duration_cast<Stopwatch::duration>(offset);
  }

  void SendWhatIsDue() {
    while (!idle_.empty()) {
      now_ = Stopwatch::now();
      if (IsOver() || NextIsDue() > now_) return;
      const std::size_t slot = idle_.front();
      idle_.pop_front();
      began_[slot] = NextIsDue();
      ++awaited_[slot / pace_.in_flight];
      links_[slot / pace_.in_flight]->Send(slot % pace_.in_flight, load_.operations++);
    }
  }

  void Receive(std::size_t link) {
    const std::optional<std::size_t> stream = links_[link]->Receive();
    if (!stream) return;
    const std::size_t slot = link * pace_.in_flight + *stream;
    load_.latencies.Add(Stopwatch::now() - began_[slot]);
    --awaited_[link];
    idle_.push_back(slot);
  }

  // In process, all links send before any receives. So their writes share a commit, as they would
  // on sockets.
  void ReceiveAll() {
    // One reply each in turn, since a transaction may be waiting for another link's to end.
    while (IsBusy()) {
      for (std::size_t link = 0; link < links_.size(); ++link) {
        if (awaited_[link] > 0) Receive(link);
      }
    }
  }

  void AwaitSocketsOrTimetable() {
    const bool has_next = !idle_.empty() && !IsOver();
    const std::chrono::nanoseconds wait =
        has_next ? std::max(NextIsDue() - Stopwatch::now(), 0ns) : kPatience;
    const timespec limit{.tv_sec = wait / 1s, .tv_nsec = (wait % 1s).count()};
    const int ready = ppoll(sockets_.data(), sockets_.size(), &limit, nullptr);
    if (ready == 0 && !has_next) throw client::ClientError("the server has stopped answering");
    for (std::size_t link = 0; ready > 0 && link < sockets_.size(); ++link) {
      if (sockets_[link].revents == 0) continue;
      Receive(link);
      SendWhatIsDue();
    }
  }

  std::span<const std::unique_ptr<Link>> links_;
  const Pace& pace_;
  const std::atomic<bool>& interrupted_;
  std::int64_t planned_;
  // A slot is one stream of one link.
  std::vector<Stopwatch::time_point> began_;
  std::deque<std::size_t> idle_;
  std::vector<std::size_t> awaited_;
  std::vector<pollfd> sockets_;
  Load load_;
  Stopwatch::time_point start_ = Stopwatch::now();
  Stopwatch::time_point now_ = start_;
};

}  // namespace

Load RunLoad(std::span<const std::unique_ptr<Link>> links, const Pace& pace,
             const std::atomic<bool>& interrupted) {
  return LoadLoop(links, pace, interrupted).Run();
}

}  // namespace gemel::bench
