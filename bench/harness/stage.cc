#include "bench/harness/stage.h"

#include <utility>

namespace gemel::bench {
namespace {

// Writes several requests at once, as drivers do on a busy connection. With a system call for each,
// the client would be slower than any server.
class CoalescingConnection final : public client::Connection {
 public:
  explicit CoalescingConnection(std::unique_ptr<Connection> inner) : inner_(std::move(inner)) {}

  void Send(std::string_view bytes) override {
    held_bytes_.append(bytes);
    if (++held_ == kRequestsPerWrite) Flush();
  }

  std::string_view Receive(const client::Framing& framing) override {
    if (unanswered_ == 0) Flush();
    --unanswered_;
    return inner_->Receive(framing);
  }

  std::optional<int> descriptor() const override { return inner_->descriptor(); }

 private:
  static constexpr std::size_t kRequestsPerWrite = 16;

  void Flush() {
    inner_->Send(held_bytes_);
    held_bytes_.clear();
    unanswered_ += std::exchange(held_, 0);
  }

  std::unique_ptr<Connection> inner_;
  std::string held_bytes_;
  std::size_t held_ = 0;
  std::size_t unanswered_ = 0;
};

client::Target Coalescing(client::Target server) {
  server.connect = [connect = server.connect] {
    return std::make_unique<CoalescingConnection>(connect());
  };
  return server;
}

}  // namespace

void Stage::BeginRound(std::string label, Rates rates) {
  whereabouts_ = label_ = std::move(label);
  rates_ = std::move(rates);
}

void Stage::ThrowIfInterrupted() const {
  if (progress_.interrupted) throw std::runtime_error("interrupted");
}

void Stage::Show(const std::string& activity) {
  ThrowIfInterrupted();
  whereabouts_ = label_ + ": " + activity;
  progress_.show(whereabouts_);
}

std::vector<std::unique_ptr<Link>> Stage::Connect(const Pace& pace, const MakeLink& make_link) {
  std::optional<client::Target> coalescing;
  if (pace.in_flight > 1) coalescing = Coalescing(*site_->server());
  std::vector<std::unique_ptr<Link>> links(pace.connections);
  for (auto& link : links) link = make_link(coalescing ? &*coalescing : site_->server());
  return links;
}

void Stage::Measure(const std::string& phase, const std::function<Load()>& work) {
  tally_ = {};
  Measurement measurement{.phase = phase, .before = site_->ReadCounters()};
  const auto start = std::chrono::steady_clock::now();
  measurement.load = work();
  measurement.time = std::chrono::steady_clock::now() - start;
  measurement.after = site_->ReadCounters();
  measurement.tally = tally_;
  measurements_.push_back(std::move(measurement));
}

void Stage::Run(const std::string& phase, Pace pace, const MakeLink& make_link) {
  Show(phase);
  if (pace.time && rates_) pace.rate = rates_(phase);
  const auto links = Connect(pace, make_link);
  Measure(phase, [&] { return RunLoad(links, pace, progress_.interrupted); });
}

void Stage::RunUnmeasured(const std::string& activity, const Pace& pace,
                          const MakeLink& make_link) {
  Show(activity);
  RunLoad(Connect(pace, make_link), pace, progress_.interrupted);
}

void Stage::Time(const std::string& phase, const std::function<std::int64_t()>& work) {
  Show(phase);
  Measure(phase, [&] { return Load{.operations = work()}; });
}

}  // namespace gemel::bench
