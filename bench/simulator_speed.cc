#include "bench/simulator_speed.h"

#include <deque>

#include "base/random.h"
#include "cluster_sim/scenario/simulated_client.h"
#include "wide_column_layer/types/values.h"

namespace gemel::bench {
namespace {

using namespace std::chrono_literals;
using sim::Ring;
using wide_column::Consistency;

constexpr std::size_t kNodes = 10;
constexpr std::size_t kManyNodes = 1000;
constexpr std::size_t kClients = 20;
constexpr std::int64_t kKeys = 10'000;
constexpr std::size_t kValueBytes = 100;
constexpr double kUsualSeconds = 2;
constexpr const char* kCreateKeyspace =
    "CREATE KEYSPACE speed WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 3}";

/// Repeats `step` for so long by the wall clock, and at least once.
void RepeatFor(Seconds time, const std::function<void()>& step) {
  const auto start = std::chrono::steady_clock::now();
  do step();
  while (std::chrono::steady_clock::now() - start < time);
}

/// A ring with a scenario's latencies, on which gossip has converged.
struct SettledRing {
  SettledRing(std::size_t nodes, std::uint64_t seed)
      : random(seed), ring(random, {.sync_time = 200us}, disks) {
    ring.kernel().network().weather().local_latency = 500us;
    ring.Found({.nodes = std::vector<sim::NodeSpec>(nodes)});
    Settle();
  }

  void Settle() {
    while (!ring.IsSettled()) RunFor(100ms);
  }

  Duration now() { return ring.kernel().events().now(); }
  void RunFor(Duration time) { ring.kernel().events().RunUntil(now() + time); }

  void Execute(const std::string& text) {
    sim::Answer answer = sim::Answer::Failure("no answer", "");
    Ask(ring, {.text = text}, [&](client::CqlReply* reply) { answer = sim::AnswerOf(reply); });
    RunFor(1s);
    if (answer.is_failure) throw std::runtime_error(answer.ToText());
  }

  SeededRandom random;
  sim::Disks disks;
  Ring ring;
};

/// Writes a random row and reads it back, over and over, each at QUORUM.
class BusyClient {
 public:
  BusyClient(SettledRing& world, sim::NodeId node, std::int64_t& operations)
      : random_(world.random),
        client_(world.ring, world.ring.GetRunning(node)),
        write_(client_.cql().Prepare("INSERT INTO speed.rows (id, value) VALUES (?, ?)")),
        read_(client_.cql().Prepare("SELECT value FROM speed.rows WHERE id = ?")) {
    client_.Listen([this, &operations](client::CqlReply* reply) {
      if (reply == nullptr || (reply->OrThrow().row_count() != 1 && !is_writing_)) {
        throw std::runtime_error("a quorum read missed a quorum write");
      }
      ++operations;
      SendNext();
    });
    SendNext();
  }

 private:
  void SendNext() {
    is_writing_ = !is_writing_;
    if (is_writing_) id_ = wide_column::Serialize<std::int64_t>(random_.Below(kKeys));
    const std::array<client::CqlValue, 2> values{id_, value_};
    client_.cql().SendExecute(is_writing_ ? write_ : read_,
                              {.values = std::span(values).first(is_writing_ ? 2 : 1),
                               .skip_metadata = true,
                               .consistency = Consistency::kQuorum});
  }

  Random& random_;
  sim::SimulatedClient client_;
  std::string write_;
  std::string read_;
  std::string id_;
  std::string value_ = std::string(kValueBytes, 'v');
  bool is_writing_ = false;
};

class SimulatorTrial final : public Trial {
 public:
  SimulatorTrial(Stage& stage, const Options& options)
      : stage_(stage), time_(options.seconds.value_or(kUsualSeconds)), seed_(options.seed) {}

  void PlayRound() override {
    MeasureGossip();
    MeasureLoad();
    MeasureConvergence();
  }

 private:
  void MeasureGossip() {
    SettledRing world(kNodes, seed_);
    stage_.Time("gossip", [&] {
      const Duration start = world.now();
      RepeatFor(time_, [&] { world.RunFor(1min); });
      return (world.now() - start) / 1s;
    });
  }

  void MeasureLoad() {
    SettledRing world(kNodes, seed_);
    world.Execute(kCreateKeyspace);
    world.Execute("CREATE TABLE speed.rows (id bigint PRIMARY KEY, value text)");
    std::int64_t operations = 0;
    std::deque<BusyClient> clients;
    while (clients.size() < kClients) {
      clients.emplace_back(world, clients.size() % kNodes, operations);
    }
    stage_.Time("quorum_operations", [&] {
      RepeatFor(time_, [&] { world.RunFor(100ms); });
      return operations;
    });
  }

  // At the start every node greets every other. A new schema version travels by gossip alone.
  void MeasureConvergence() {
    stage_.Time("convergence", [&] {
      SettledRing world(kManyNodes, seed_);
      const Duration met = world.now();
      world.Execute(kCreateKeyspace);
      world.Settle();
      stage_.tally().others = {{"virtual_seconds_to_meet", Seconds(met).count()},
                               {"virtual_seconds_to_spread", Seconds(world.now() - met).count()}};
      return 0;
    });
  }

  Stage& stage_;
  Seconds time_;
  std::uint64_t seed_;
};

}  // namespace

Workload SimulatorWorkload(Options& options) {
  if (!options.uris.empty() || !options.only.empty() || !options.rate.empty()) {
    throw std::runtime_error("simulator takes no --target, --only or --rate");
  }
  return {
      .name = "simulator",
      .facts = {{"gossip", fmt::format("{} idle nodes; an operation is a virtual second", kNodes)},
                {"quorum operations", fmt::format("{} nodes and {} clients", kNodes, kClients)},
                {"convergence",
                 fmt::format("{} nodes meet, and then gossip spreads a change of each",
                             kManyNodes)}},
      .usual_rounds = 1,
      .usual_most_warm_up_rounds = 0,
      .stands_alone = true,
      .begin = [options](Stage& stage) {
        return std::make_unique<SimulatorTrial>(stage, options);
      }};
}

}  // namespace gemel::bench
