#include "app/live/watch.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <thread>

#include "app/live/picture.h"

namespace gemel::app::live {
namespace {

using namespace std::chrono_literals;
using sim::Happening;
using Kind = Happening::Kind;

constexpr Duration kTimeToForget = 10s;
constexpr Duration kGossipShown = 1s;
constexpr Duration kLongestWaitForStragglers = 1s;
constexpr std::ptrdiff_t kNotesShown = 8;

}  // namespace

Watch::~Watch() {
  database_.host().Run([this] {
    next_check_.Cancel();
    recorder_.reset();
  });
}

Json Watch::Look() {
  Json picture;
  database_.host().Run([&] {
    std::vector<Happening> notes;
    std::vector<Happening> gossip;
    for (Happening& happening : Renew().Since(0)) {
      const bool is_recent = kernel().events().now() - happening.passage.ended < kGossipShown;
      if (happening.kind == Kind::kNote) {
        notes.push_back(std::move(happening));
      } else if (happening.kind == Kind::kRoutine && is_recent) {
        gossip.push_back(std::move(happening));
      }
    }
    picture = PictureOf(*database_.cluster());
    picture["notes"] =
        ListOf(std::span(notes).last(std::min(std::ssize(notes), kNotesShown)), kernel());
    picture["gossip"] = ListOf(gossip, kernel());
  });
  return picture;
}

std::uint64_t Watch::BeginRequest() {
  std::uint64_t beginning = 0;
  database_.host().Run([&] { beginning = Renew().next_number(); });
  return beginning;
}

Json Watch::EndRequest(std::uint64_t beginning) {
  // The client has its answer, but the replicas that it did not wait for may still be talking.
  Duration round_trip{};
  database_.host().Run([&] {
    const sim::Weather& weather = kernel().network().weather();
    round_trip = 2 * (std::max(weather.local_latency, weather.remote_latency) + weather.jitter);
  });
  std::this_thread::sleep_for(std::min(round_trip, kLongestWaitForStragglers));

  Json list;
  database_.host().Run([&] {
    std::vector<Happening> happenings = Renew().Since(beginning);
    // A trace tells this request's messages from those of other clients. Not every kind has one.
    const bool has_trace = std::ranges::any_of(happenings, &Happening::is_traced);
    std::erase_if(happenings, [&](const Happening& happening) {
      return happening.kind == Kind::kRoutine || happening.is_traced != has_trace;
    });
    list = ListOf(happenings, kernel());
  });
  return list;
}

sim::Kernel& Watch::kernel() { return database_.cluster()->kernel(); }

sim::Recorder& Watch::Renew() {
  last_asked_ = std::chrono::steady_clock::now();
  if (!recorder_) {
    recorder_.emplace(kernel());
    EndIfForgotten();
  }
  return *recorder_;
}

// A control hurries the cluster's time along, so the wall clock has the last word.
void Watch::EndIfForgotten() {
  if (std::chrono::steady_clock::now() - last_asked_ > kTimeToForget) return recorder_.reset();
  sim::EventQueue& events = kernel().events();
  next_check_ = {events, events.Schedule(kTimeToForget, nullptr, [this] { EndIfForgotten(); })};
}

}  // namespace gemel::app::live
