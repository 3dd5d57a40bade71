// Every command that works on a single server must give the same answer on a replica set, and leave
// every member with the same data. On shards it may also answer as a real sharded cluster does.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <thread>

#include "base/files.h"
#include "base/text.h"
#include "cluster_sim/documents/document_checkers.h"
#include "cluster_sim/documents/simulated_driver.h"
#include "cluster_sim/scenario/simulated_link.h"
#include "cluster_sim/serving/document_folder.h"
#include "validate/dialects.h"
#include "validate/player.h"
#include "validate/recorded.h"

namespace gemel::validate {
namespace {

using namespace std::chrono_literals;
using client::Protocol;

// Runs the cluster for as long as it takes to answer.
class ClusterConnection final : public client::Connection {
 public:
  explicit ClusterConnection(sim::DocumentCluster& cluster)
      : events_(cluster.kernel().events()),
        link_(std::make_shared<sim::SimulatedLink>(
            cluster, *cluster.Select(sim::ReadPreference::kPrimary), sim::kMongoFraming)) {
    link_->listener = [this](std::optional<std::string_view> frame) { heard_.emplace_back(frame); };
  }

  void Send(std::string_view bytes) override { link_->MakeConnection()->Send(bytes); }
  std::optional<int> descriptor() const override { return std::nullopt; }

  std::string_view Receive(const client::Framing& /*framing*/) override {
    for (const Duration deadline = events_.now() + 30s; heard_.empty();) {
      if (events_.now() >= deadline) throw client::ClientError("the server has no reply");
      // JavaScript runs in another process, in real time, which must get a chance to pass.
      const Duration slice_end = events_.now() + 10ms;
      while (heard_.empty() && events_.RunNext(slice_end)) {
      }
      if (heard_.empty()) std::this_thread::sleep_for(2ms);
    }
    if (!heard_.front()) throw client::ConnectionClosed();
    frame_ = std::move(*heard_.front());
    heard_.pop_front();
    return frame_;
  }

 private:
  sim::EventQueue& events_;
  std::deque<std::optional<std::string>> heard_;
  std::string frame_;
  std::shared_ptr<sim::SimulatedLink> link_;
};

class ClusterReplay {
 public:
  explicit ClusterReplay(std::string_view topology)
      : cluster_(sim::ReadDocumentCluster(topology, random_, {}, disks_)) {
    cluster_->kernel().network().weather() = {.local_latency = 20us};
    cluster_->settings().server.allows_test_controls = true;
    cluster_->Found();
    Settle();
  }

  Transcript Play(const Transcript& transcript) {
    const auto connect = [this] { return std::make_unique<ClusterConnection>(*cluster_); };
    const auto dialect = MakeDialect(Protocol::kMongodb, connect, random_);
    return Replay(transcript, *dialect,
                  {.wait = [this](auto time) { Wait(time); },
                   .after_each_step = [this] { ExpectMembersToAgree(); }});
  }

 private:
  void Wait(Duration time) {
    sim::EventQueue& events = cluster_->kernel().events();
    events.RunUntil(events.now() + time);
  }

  void Settle() {
    while (!cluster_->IsSettled()) Wait(100us);
  }

  void ExpectMembersToAgree() {
    Settle();
    if (testing::Test::HasFailure()) return;
    const std::vector<sim::Checker> checkers = sim::DocumentCheckers();
    EXPECT_EQ(sim::FindNamed(checkers, "converged")->check({}, *cluster_), std::nullopt);
  }

  SeededRandom random_{1};
  sim::DocumentDisks disks_;
  std::unique_ptr<sim::DocumentCluster> cluster_;
};

void ExpectSameOnCluster(std::string_view name, const Transcript& expected,
                         std::string_view topology) {
  SCOPED_TRACE(name);
  const std::string differences =
      DescribeDifferences(name, expected, ClusterReplay(topology).Play(expected));
  EXPECT_TRUE(differences.empty()) << differences;
}

TEST(ReplicaSetTranscripts, AnswerAsRecorded) {
  for (const RecordedTranscript& file : RecordedTranscripts()) {
    if (!file.name.starts_with(TranscriptFolder(Protocol::kMongodb))) continue;
    ExpectSameOnCluster(file.name, ParseTranscript(file.text), "members 3");
  }
}

TEST(ReplicaSetTranscripts, AnswerGeneratedCasesAsOneNodeDoes) {
  constexpr int kCases = 10;
  const Player alone = GemelPlayer(Protocol::kMongodb, storage::EngineKind::kMemory);
  const std::unique_ptr<Generator> generator = MakeGenerator(Protocol::kMongodb);
  for (int seed = 0; seed < kCases; ++seed) {
    SeededRandom random(seed);
    Transcript requests;
    for (std::string& request : generator->NextCase(random)) {
      requests.steps.push_back(
          {.line = static_cast<int>(requests.steps.size()), .request = std::move(request)});
    }
    ExpectSameOnCluster("seed " + std::to_string(seed), alone(requests), "members 3");
  }
}

const std::filesystem::path kSharded = GEMEL_TESTS_FOLDER "/sharded";

/// Without what a real router adds to each reply in a transaction.
std::string Comparable(std::string_view answer, bool ignores_order) {
  std::vector<std::string_view> lines;
  while (!answer.empty()) {
    const std::string_view line = TakeLine(answer);
    if (!line.starts_with("recoveryToken")) lines.push_back(line);
  }
  if (ignores_order) std::ranges::sort(lines);
  std::string text;
  for (const std::string_view line : lines) text.append(line) += '\n';
  return text;
}

/// Takes the items of a list off `text`, up to the bracket that closes it. Every array among them
/// has its own items sorted.
std::vector<std::string> TakeItems(std::string_view& text) {
  std::vector<std::string> items(1);
  for (bool is_quoted = false; !text.empty();) {
    const char letter = text.front();
    text.remove_prefix(1);
    is_quoted ^= letter == '"';
    if (!is_quoted && (letter == ']' || letter == '}')) break;
    if (!is_quoted && letter == ',') {
      items.emplace_back();
    } else if (is_quoted || letter != ' ') {
      items.back() += letter;
    }
    if (is_quoted || (letter != '[' && letter != '{')) continue;
    std::vector<std::string> inner = TakeItems(text);
    if (letter == '[') std::ranges::sort(inner);
    items.back() += fmt::format("{})", fmt::join(inner, ","));
  }
  return items;
}

/// An answer in which every array is a multiset.
std::string InAnyOrder(std::string_view answer) {
  return Comparable(fmt::format("{}", fmt::join(TakeItems(answer), ",")), /*ignores_order=*/true);
}

/// Shards each collection as it is about to get its first documents, if it can be sharded. One that
/// a session has inserted into is left alone, since sharding would wait for its transaction.
Transcript WithHashedCollections(const Transcript& transcript) {
  constexpr std::string_view kInsert = "insert: \"";
  Transcript sharded;
  std::string earlier;
  for (const Step& step : transcript.steps) {
    const std::string rest =
        step.request.starts_with(kInsert) ? step.request.substr(kInsert.size()) : "";
    const std::string name = rest.substr(0, rest.find('"'));
    if (!name.empty() && earlier.find(") insert: \"" + name + '"') == std::string::npos) {
      sharded.steps.push_back(
          {.request = "admin shardCollection: \"%db." + name + R"(", key: {_id: "hashed"})"});
    }
    sharded.steps.push_back(step);
    earlier += step.request;
  }
  return sharded;
}

/// "unsharded" or "hashed".
class ShardedTranscripts : public testing::TestWithParam<std::string> {
 protected:
  ShardedTranscripts() {
    for (const Step& step : ParseTranscript(ReadFile(kSharded / (GetParam() + ".answers"))).steps) {
      real_answers_[step.request].insert(Comparable(step.answer, is_hashed_));
    }
    if (!is_hashed_) return;
    for (const Step& step : ParseTranscript(ReadFile(kSharded / "hashed.differences")).steps) {
      allowances_[step.request] = Trimmed(step.answer);
    }
  }

  void Check(const RecordedTranscript& file) {
    const std::string name(file.name.substr(file.name.rfind('/') + 1));
    const Transcript alone = ParseTranscript(file.text);
    const Transcript asked = is_hashed_ ? WithHashedCollections(alone) : alone;
    const Transcript answered = ClusterReplay("shards 2").Play(asked);
    std::map<std::string, int> times_asked;
    for (std::size_t i = 0; i < asked.steps.size(); ++i) {
      const Step& step = asked.steps[i];
      if (step.line == 0) continue;
      const int times = ++times_asked[step.request];
      const std::string place = times == 1 ? name : fmt::format("{}#{}", name, times);
      SCOPED_TRACE(fmt::format("line {}\n> {} {}", step.line, place, step.request));
      Compare(place + ' ' + step.request, Comparable(step.answer, is_hashed_),
              Comparable(answered.steps[i].answer, is_hashed_));
    }
  }

  /// Those that have not been needed so far.
  const std::map<std::string, std::string>& allowances() const { return allowances_; }

 private:
  void Compare(const std::string& request, const std::string& alone, const std::string& answer) {
    std::set<std::string> right = real_answers_[request];
    const bool do_real_shards_depart = !right.empty();
    right.insert(alone);
    if (right.contains(answer)) return;
    const auto allowance = allowances_.extract(request);
    const std::string_view kind = allowance ? std::string_view(allowance.mapped()) : "";
    const auto is_alike = [&](const auto& one) { return InAnyOrder(one) == InAnyOrder(answer); };
    if (kind == "(in any order)" && std::ranges::any_of(right, is_alike)) return;
    if (kind == "(unspecified)" && do_real_shards_depart && !answer.starts_with("error")) return;
    ADD_FAILURE() << "answered\n" << answer << fmt::format("and not\n{}", fmt::join(right, "or\n"));
  }

  /// Documents then come in no particular order.
  bool is_hashed_ = GetParam() == "hashed";
  // By file and request.
  std::map<std::string, std::set<std::string>> real_answers_;
  std::map<std::string, std::string> allowances_;
};

TEST_P(ShardedTranscripts, AnswerAsOneServerOrAsRealShards) {
  for (const RecordedTranscript& file : RecordedTranscripts()) {
    if (file.name.starts_with(TranscriptFolder(Protocol::kMongodb))) Check(file);
  }
  for (const auto& [request, kind] : allowances())
    ADD_FAILURE() << "needs no allowance: " << request;
}

INSTANTIATE_TEST_SUITE_P(, ShardedTranscripts, testing::Values("unsharded", "hashed"),
                         [](const auto& variant) { return variant.param; });

TEST(ShardingTranscripts, AnswerAsRealShards) {
  for (const std::filesystem::path& file : FindTranscripts(kSharded)) {
    Transcript recorded = ParseTranscript(ReadFile(file));
    for (Step& step : recorded.steps)
      step.answer = Comparable(step.answer, /*ignores_order=*/false);
    ExpectSameOnCluster(file.string(), recorded, "shards 2 members=2");
  }
}

}  // namespace
}  // namespace gemel::validate
