#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>
#include <thread>

#include "bench/catalogue.h"
#include "bench/records/record_workload.h"
#include "bench/records/referee.h"
#include "bench/report/statistics.h"
#include "document_layer/bson/text.h"

namespace gemel::bench {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;
using Kind = Operation::Kind;

const std::atomic<bool> kNever = false;
const Progress kSilence{[](const auto&) {}, [](const auto&) {}, kNever};

void ExpectFailure(const std::function<void()>& work, const std::string& cause) {
  EXPECT_THAT(work, ThrowsMessage<std::runtime_error>(HasSubstr(cause)));
}

TEST(Histogram, PercentilesAreWithinOnePercentOfThoseOfTheSortedValues) {
  SeededRandom random(1);
  for (int round = 0; round < 20; ++round) {
    Histogram histogram;
    std::vector<std::int64_t> values(2000);
    for (std::int64_t& value : values) {
      value = 100 + random.Below(std::uint64_t{1} << random.Below(36));
      histogram.Add(std::chrono::nanoseconds(value));
    }
    std::ranges::sort(values, std::greater());
    for (const int one_in : {2, 100, 1000}) {
      const double truth = values[values.size() / one_in] * 1e-9;
      EXPECT_NEAR(histogram.AllButOneIn(one_in)->count(), truth, truth / 100);
    }
    EXPECT_EQ(histogram.AllButOneIn(10'000), std::nullopt);
  }
}

/// Answers at once, but for a stall before its first reply.
class StallingLink final : public Link {
 public:
  void Send(std::size_t stream, std::int64_t /*sequence*/) override { streams_.push_back(stream); }
  std::optional<std::size_t> Receive() override {
    std::this_thread::sleep_for(std::exchange(stall_, 0ms));
    const std::size_t stream = streams_.back();
    streams_.pop_back();
    return stream;
  }
  std::optional<int> descriptor() override { return std::nullopt; }

 private:
  std::chrono::milliseconds stall_ = 200ms;
  std::vector<std::size_t> streams_;
};

Load RunStalling(const Pace& pace) {
  const std::array<std::unique_ptr<Link>, 1> links{std::make_unique<StallingLink>()};
  return RunLoad(links, pace, kNever);
}

// All 100 are due within 100 ms, so none can be answered less than 100 ms late.
TEST(LoadLoop, AtAFixedRateAStallDelaysAllThatWereDueMeanwhile) {
  EXPECT_GT(RunStalling({.operations = 100, .rate = 1000}).latencies.AllButOneIn(2), 100ms);
}

TEST(LoadLoop, CountsWhatATargetThatFellBehindWasNeverSent) {
  const Load load = RunStalling({.time = 50ms, .rate = 1000});
  EXPECT_EQ(load.operations, 1);
  EXPECT_EQ(load.unsent, 49);
}

TEST(LoadLoop, EachOperationInFlightIsAnswered) {
  EXPECT_EQ(RunStalling({.in_flight = 16, .operations = 100}).latencies.count(), 100);
}

TEST(Statistics, OneWildRoundMovesNeitherTheMedianNorTheIntervalOfMany) {
  const auto [median, low, high] = Summarize({5, 1, 2, 3, 4, 6, 7, 8, 1000});
  EXPECT_EQ(std::tuple(median, low, high), std::tuple(5, 2, 8));
  EXPECT_EQ(Summarize({1, 2, 3, 4, 1000}).high, 1000);
}

TEST(Statistics, NoiseIsSeldomTakenForADifferenceAndADifferenceIsSeen) {
  SeededRandom random(1);
  const auto rounds = [&](double around) {
    std::vector<double> values(5);
    for (double& value : values) value = around + 20 * random.Fraction();
    return values;
  };
  int false_alarms = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    false_alarms += JudgeDifference(rounds(100), rounds(100)) == Verdict::kBeyondNoise ? 1 : 0;
    EXPECT_EQ(JudgeDifference(rounds(100), rounds(125)), Verdict::kBeyondNoise);
  }
  EXPECT_LT(false_alarms, 50);
  EXPECT_EQ(JudgeDifference({1, 2, 3}, {7, 8, 9}), Verdict::kTooFewRounds);
}

std::vector<double> SharesOf(Keys keys, std::int64_t records) {
  constexpr int kDraws = 100'000;
  SeededRandom random(1);
  KeyChooser chooser(keys, records);
  std::vector<double> shares(records);
  for (int i = 0; i < kDraws; ++i) shares.at(chooser.Choose(records, random)) += 1.0 / kDraws;
  return shares;
}

TEST(Keys, HaveTheSharesOfTheirFormulas) {
  // The weights of ten billion ranks add up to 26.47, and those of a thousand to 7.73.
  EXPECT_NEAR(std::ranges::max(SharesOf(Keys::kZipfian, 100'000)), 1 / 26.47, 0.003);
  const std::vector<double> latest = SharesOf(Keys::kLatest, 1000);
  EXPECT_NEAR(latest[999], 1 / 7.73, 0.005);
  EXPECT_NEAR(latest[990], 1 / 7.73 / std::pow(10, 0.99), 0.003);
  EXPECT_NEAR(SharesOf(Keys::kHotspot, 5)[0], 0.8, 0.01);
  EXPECT_NEAR(SharesOf(Keys::kUniform, 5)[4], 0.2, 0.01);
}

TEST(Keys, AScatteredLoadVisitsEachRecordOnce) {
  for (std::int64_t count = 1; count < 200; ++count) {
    std::set<std::int64_t> visited;
    for (std::int64_t i = 0; i < count; ++i) visited.insert(i * ScatteringStep(count) % count);
    EXPECT_EQ(visited.size(), count);
  }
}

Dataset Weather() {
  return Dataset({bson::FromText(R"({_id: "x", at: {km: 1}, mixed: 1, tags: ["a"]})"),
                  bson::FromText(R"({_id: "y", at: {km: 2.5}, mixed: "one"})")});
}

TEST(Dataset, GivesAColumnToEachFieldOfOnePlainType) {
  const Dataset dataset = Weather();
  ASSERT_EQ(dataset.columns().size(), 2);
  EXPECT_EQ(dataset.columns()[0].path, "__id");
  EXPECT_EQ(dataset.columns()[1].type, bson::Type::kDouble);
  EXPECT_EQ(dataset.SummedPath(), "at.km");
}

class Refereeing : public testing::Test {
 protected:
  struct Pending {
    Operation operation;
    Referee::Certainties certainties;
  };

  void Load(bool allows_stale_reads) {
    referee_.emplace(dataset_, allows_stale_reads);
    Play({.kind = Kind::kInsert, .batch = {0, 1}});
  }
  void SetUp() override { Load(/*allows_stale_reads=*/false); }

  Pending Begin(Operation operation) {
    Pending pending{std::move(operation)};
    referee_->Begin(pending.operation, pending.certainties);
    return pending;
  }
  bool End(const Pending& pending, const Answer& answer = {}) {
    return referee_->Judge(pending.operation, pending.certainties, answer);
  }
  bool Play(Operation operation, const Answer& answer = {}) {
    return End(Begin(std::move(operation)), answer);
  }

  Dataset dataset_ = Weather();
  std::optional<Referee> referee_;
};

TEST_F(Refereeing, CatchesEachKindOfWrongAnswer) {
  Play({Kind::kUpdate, 1});
  const std::uint64_t digest = DigestRecord(dataset_.record(1));

  EXPECT_TRUE(Play({Kind::kAudit, 1}, {.records = {{1, 1, digest}}}));
  EXPECT_THROW(Play({Kind::kAudit, 1}, {.records = {{1, 1, digest + 1}}}), WrongAnswer);
  EXPECT_THROW(Play({Kind::kRead, 1}, {.records = {{1, 0}}}), WrongAnswer);
  EXPECT_THROW(Play({Kind::kRead, 1}, {.records = {{1, 2}}}), WrongAnswer);
  EXPECT_THROW(Play({Kind::kRead, 0}), WrongAnswer);
  EXPECT_THROW(Play({Kind::kScan, 0, 2}, {.records = {{1, 1}, {0, 0}}}), WrongAnswer);
  EXPECT_THROW(Play({Kind::kScan, 0, 2}, {.records = {{0, 0}}}), WrongAnswer);
  EXPECT_THROW(Play({Kind::kScan, 1, 2}, {.records = {{1, 1}, {2, 0}}}), WrongAnswer);
  EXPECT_TRUE(Play({Kind::kIndexRead, 0}, {.records = {{1, 1}, {0, 0}}}));
  EXPECT_THROW(Play({Kind::kIndexRead, 0}, {.records = {{1, 1}}}), WrongAnswer);

  EXPECT_TRUE(Play({Kind::kAggregate}, {.buckets = {{0, 2, 3.5}}}));
  EXPECT_THROW(Play({Kind::kAggregate}, {.buckets = {{0, 2, 3.4}}}), WrongAnswer);
  EXPECT_THROW(Play({Kind::kAggregate}, {.buckets = {{0, 1, 3.5}}}), WrongAnswer);

  Play({Kind::kDelete, 0});
  EXPECT_THROW(Play({Kind::kRead, 0}, {.records = {{0, 0}}}), WrongAnswer);
}

TEST_F(Refereeing, AWriteInFlightMayOrMayNotShow) {
  const Pending update = Begin({Kind::kUpdate, 1});
  const Pending deletion = Begin({Kind::kDelete, 0});
  const Pending scan = Begin({Kind::kScan, 0, 5});
  End(update);
  End(deletion);
  EXPECT_TRUE(End(scan, {.records = {{0, 0}, {1, 0}}}));
  EXPECT_TRUE(End(scan, {.records = {{1, 1}}}));
  EXPECT_THROW(End(scan), WrongAnswer);
}

TEST_F(Refereeing, AtAWeakLevelAStaleReadIsCountedButAnInventedOneStillFails) {
  Load(/*allows_stale_reads=*/true);
  Play({Kind::kUpdate, 1});
  EXPECT_FALSE(Play({Kind::kRead, 1}, {.records = {{1, 0}}}));
  EXPECT_THROW(Play({Kind::kRead, 1}, {.records = {{1, 7}}}), WrongAnswer);
  EXPECT_THROW(Play({Kind::kAudit, 1}), WrongAnswer);
}

TEST(Plan, ReadsAlikeHoweverItIsSaved) {
  for (const char* text :
       {"records = 2000\n[[phase]]\nread = 3\nkeys = \"latest\"\n",
        "\xef\xbb\xbfrecords=2_000\r\n\r\n[[phase]]\r\n\tkeys='latest'\r\nread=3.0",
        "records = 2e3\nphase = [{read = 3, keys = 'latest'}]"}) {
    Plan plan = ParsePlan(text, "mine.toml");
    EXPECT_EQ(plan.records, 2000);
    EXPECT_EQ(plan.phases.at(0).WeightOf(Action::kRead), 3);
    EXPECT_EQ(plan.phases.at(0).keys, Keys::kLatest);
  }
}

TEST(Plan, AMistakeGetsItsLineAndCause) {
  for (const auto& [text, cause] : std::initializer_list<std::pair<const char*, const char*>>{
           {"[[phase]]\nread = 1\nkeys = zipfian", "line 3: "},
           {"[[phase]]\nread = 1\nkeys = 'zipf'", "line 3: keys must be one of uniform, zipfian"},
           {"[[phase]]\nreads = 1", "line 2: \"reads\" is no setting of a [[phase]]"},
           {"[[phase]]\nread = 1\nrecords = 5", "line 3: \"records\" is no setting"},
           {"\nrecords = 2.5\n[[phase]]\nread = 1", "line 2: records must be a whole number"},
           {"\nrecords = 1e19\n[[phase]]\nread = 1", "line 2: records must be a whole number"},
           {"\n[[[phase]]]\nread = 1", "line 2: "},
           {"[[phase]]\nread = é1", "line 2: "},
           {"[[phase]]\nread = '50%'", "line 2: read must be a number"},
           {"[[phase]]\nread = nan", "line 2: read must be a number"},
           {"\n[phase]\nread = 1", "line 2: a workload needs one or more phases"},
           {"\n\n[[phase]]\nname = 'x'", "line 3: a phase needs a weight"},
           {"[[phase]]\nname = 'load'\nread = 1", "line 2: another phase has this name"},
           {"[[phase]]\ndelete = 1\nupdate = 1", "line 3: updates cannot be mixed with delete"},
           {"\n[[phase]]\ndrop_table = 1\noperations = 5", "line 3: drop_table would drop more"},
           {"data = 'none.csv'\n[[phase]]\nread = 1", "line 1: there is no none.csv"},
           {"", "line 1: a workload needs"}}) {
    ExpectFailure([text] { ParsePlan(text, "mine.toml"); }, std::string("mine.toml: ") + cause);
  }
}

TEST(Plan, AKeyOfEndlessDepthIsRefused) {
  std::string key = "a";
  for (int i = 0; i < 400'000; ++i) key += ".a";
  ExpectFailure([&] { ParsePlan(key + " = 1", "mine.toml"); }, "have 2000 dots");
}

TEST(Targets, AllSyncIfOneMustAndAnUnequalRaceIsRefused) {
  using enum Target::Syncing;
  std::vector<Target> targets{{.name = "a"}, {.name = "b", .syncing = kAlways}};
  MatchDurability(targets, "matched");
  EXPECT_TRUE(targets[0].terms.syncs);
  ExpectFailure([&] { MatchDurability(targets, "unsynced"); }, "b always syncs");
  targets.push_back({.name = "c", .syncing = kNever});
  ExpectFailure([&] { MatchDurability(targets, "matched"); }, "c never syncs");
}

TEST(Targets, ABadOneIsRefusedByItsCause) {
  for (const auto& [uri, cause] : std::initializer_list<std::pair<const char*, const char*>>{
           {"documents:btree", "a target is"},
           {"documents:lmdb?nodes=3", "no such option"},
           {"documents:lmdb?wire=false", "no such option"},
           {"columns:lmdb?nodes=2&consistency=three", "needs more replicas"},
           {"columns:lmdb?replicas=2", "too few nodes"},
           {"columns:lmdb?nodes=x", "must be a number"}}) {
    ExpectFailure([uri] { FindTargets({.uris = {uri}}, kSilence); }, cause);
  }
}

TEST(Harness, ARequestThatWouldReadEverythingIsNoIndexRead) {
  const Target target = FindTargets({.uris = {"documents:lmdb"}}, kSilence).front();
  const std::unique_ptr<Site> site = target.open(target.terms, /*shares_memory=*/true);
  const Dataset dataset = Weather();
  const Schema schema{dataset, target.terms, /*has_index=*/false};
  const std::unique_ptr<Driver> driver = MakeDriver(*site, site->server(), schema);
  driver->Create();
  ExpectFailure([&] { driver->ConfirmIndexUse(); }, "would not use an index");
}

TEST(Harness, WarmsUpEachTargetAndThenTheyTakeTurns) {
  std::vector<std::string> turns;
  const Progress progress{[&](const std::string& text) {
                            if (text.ends_with("mix")) turns.push_back(text);
                          },
                          kSilence.notify, kNever};
  const Report report = RunBenchmark({.workload = "ycsb-a",
                                      .uris = {"engine:lmdb", "engine:lmdb"},
                                      .records = 10,
                                      .seconds = 0,
                                      .rounds = 2},
                                     progress);
  EXPECT_THAT(turns, testing::ElementsAre(
                         "engine:lmdb, warm-up 1: mix", "engine:lmdb #2, warm-up 1: mix",
                         "engine:lmdb, round 1 of 2: mix", "engine:lmdb #2, round 1 of 2: mix",
                         "engine:lmdb, round 2 of 2: mix", "engine:lmdb #2, round 2 of 2: mix"));
  EXPECT_EQ(report.Find("mix", "engine:lmdb #2")->Find("throughput")->rounds.size(), 2);
}

Report ReportOf(const std::string& phase, const std::vector<double>& rates) {
  Report report{.workload = "w", .method = {{"seed", "1"}}, .targets = {{"t"}}};
  for (const double rate : rates) {
    report.RowOf(phase, "t").Add("throughput", rate);
    report.RowOf(phase, "t").Add("memory", std::nullopt);
  }
  return report;
}

TEST(Report, ADifferenceIsNamedOnlyIfItIsBeyondNoise) {
  const Report before = ReportFromJson(ToJson(ReportOf("p", {100, 90, 110, 105, 95})), "a.json");
  EXPECT_THAT(Difference(before, ReportOf("p", {200, 190, 210, 205, 195})), HasSubstr("+100%"));
  EXPECT_EQ(Difference(before, ReportOf("p", {104, 92, 115, 108, 99})),
            "0 figures differ beyond noise, and 1 do not.\n");
  EXPECT_THAT(Difference(before, ReportOf("p", {500})), HasSubstr("too few rounds"));
  ExpectFailure([&] { Difference(before, ReportOf("other", {1})); },
                "no phase and target in common");
  ExpectFailure([] { ReportFromJson("{}", "a.json"); }, "a.json is not what gemel bench");
}

TEST(Report, UsersTextStaysTextAndWhatIsUnknownHasNoValue) {
  const Report report = ReportOf("=1+\"1\"</script><!--", {5});
  EXPECT_THAT(ToCsv(report), HasSubstr(R"("w","'=1+""1""</script><!--","t","memory",bytes,,,,0)"));
  EXPECT_THAT(ToHtml(report), Not(HasSubstr("</script><!--")));
  EXPECT_THAT(ToJson(report), HasSubstr(R"("memory": null)"));
  EXPECT_THAT(ToText(report), HasSubstr("unknown"));
}

}  // namespace
}  // namespace gemel::bench
