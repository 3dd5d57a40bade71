// What the explorer does not reach: schemas, views, indexes and large tables.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>

#include "cluster_sim/scenario/ring_stage.h"

namespace gemel::sim {
namespace {

constexpr int kNodes = 4;
constexpr int kSeeds = 25;

class Columns : public testing::Test {
 protected:
  explicit Columns(std::uint64_t seed = 1) : seed_(seed), stage_(seed) {}

  void SetUp() override {
    stage_.kernel().trace().WriteTo([this](std::string_view line) { trace_.append(line) += '\n'; });
    Must(fmt::format("nodes {} vnodes=2", kNodes));
    Must(
        "CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', 'replication_factor': "
        "3}");
  }

  void TearDown() override {
    if (HasFailure()) fmt::print("Seed {}:\n{}", seed_, trace_);
  }

  Answer Try(const std::string& command) {
    const Step step = ParseStep({1, command});
    std::optional<Answer> answer;
    try {
      stage_.StartNodesFor(step, [] { return true; });
      stage_.Perform(step, [&](const Answer& heard) { answer = heard; });
    } catch (const BadCommand& refusal) {
      answer = Answer::Failure("refused", refusal.what());
    }
    while (!answer) stage_.kernel().events().RunNext(Duration::max());
    trace_ += fmt::format("> {}\n= {}\n", command, answer->ToText());
    return *answer;
  }

  std::string Must(const std::string& command) {
    const Answer answer = Try(command);
    EXPECT_FALSE(answer.is_failure) << command << ": " << answer.ToText();
    return answer.outcome;
  }

  std::uint64_t seed_;
  std::string trace_;
  RingStage stage_;
};

// Each seed does random things amid faults, and many of them fail. Once the ring has recovered, its
// nodes must agree. --gtest_shuffle tries other seeds.
class Chaos : public Columns, public testing::WithParamInterface<int> {
 protected:
  Chaos()
      : Columns(GetParam() + (GTEST_FLAG_GET(shuffle)
                                  ? testing::UnitTest::GetInstance()->random_seed() * kSeeds
                                  : 0)) {}

  /// Runs one of the commands, with a random node for {node} and random digits for {a}, {b} and
  /// {c}.
  void TryOneOf(std::span<const char* const> commands) {
    const char* command = commands[random_.Below(commands.size())];
    const std::array digits = {random_.Below(3), random_.Below(3), random_.Below(3)};
    Try(fmt::format(fmt::runtime(command), fmt::arg("node", NodeName(random_.Below(kNodes))),
                    fmt::arg("a", digits[0]), fmt::arg("b", digits[1]), fmt::arg("c", digits[2])));
  }

  void TryAmidFaults(std::span<const char* const> commands) {
    constexpr int kCommands = 60;
    constexpr std::array kFaults = {"partition {node}",  "heal",           "heal",
                                    "crash {node}",      "start {node}",   "start {node}",
                                    "skew {node} -{a}s", "set loss {a}0%", "set duplication {a}0%",
                                    "set jitter {a}ms",  "advance {a}s"};
    for (int i = 0; i < kCommands; ++i) {
      if (random_.OneIn(3)) TryOneOf(kFaults);
      TryOneOf(commands);
    }
    Must("recover");
    Must("advance 15s");
  }

  SeededRandom random_{seed_};
};

TEST_P(Chaos, SchemasConverge) {
  TryAmidFaults(std::array{
      "{node}: CREATE TABLE ks.t{a} (k int PRIMARY KEY, c0 int)",
      "{node}: CREATE TABLE ks.t{a} (k int PRIMARY KEY, c{b} text)",
      "{node}: DROP TABLE ks.t{a}",
      "{node}: ALTER TABLE ks.t{a} ADD c{b} int",
      "{node}: ALTER TABLE ks.t{a} ADD c{b} frozen<u0>",
      "{node}: ALTER TABLE ks.t{a} DROP c{b}",
      "{node}: ALTER TABLE ks.t{a} RENAME k TO c{b}",
      "{node}: ALTER TABLE ks.t{a} WITH comment = '{b}'",
      "{node}: CREATE INDEX i{a}{b} ON ks.t{a} (c{b})",
      "{node}: DROP INDEX ks.i{a}{b}",
      "{node}: CREATE MATERIALIZED VIEW ks.v{c} AS SELECT * FROM ks.t{a} WHERE k IS NOT NULL AND "
      "c{b} IS NOT NULL PRIMARY KEY (c{b}, k)",
      "{node}: DROP MATERIALIZED VIEW ks.v{c}",
      "{node}: CREATE TYPE ks.u0 (f{a} int)",
      "{node}: ALTER TYPE ks.u0 ADD f{a} text",
      "{node}: DROP TYPE ks.u0",
      "{node}: INSERT INTO ks.t{a} (k, c{b}) VALUES ({c}, 1)",
      "{node}: INSERT INTO ks.t{a} (k, c{b}) VALUES ({c}, 'one')",
      "{node}: SELECT * FROM ks.t{a}",
  });
  Must("repair");
  const std::string schema = Must("node1: DESCRIBE KEYSPACE ks");
  for (int node = 1; node < kNodes; ++node) {
    // What a node has in memory must be what it has stored.
    if (node % 2 == 0) Must("stop " + NodeName(node));
    Must("start " + NodeName(node));
    EXPECT_EQ(Must(NodeName(node) + ": DESCRIBE KEYSPACE ks"), schema);
  }
}

TEST_P(Chaos, ViewsAndIndexesMatchTheirTable) {
  Must("CREATE TABLE ks.t (k int, c int, v int, w int, s set<int>, PRIMARY KEY (k, c))");
  Must("CREATE INDEX ON ks.t (w)");
  const std::string keys = " FROM ks.t WHERE k IS NOT NULL AND c IS NOT NULL";
  Must("CREATE MATERIALIZED VIEW ks.by_c AS SELECT k, c, w" + keys + " PRIMARY KEY (c, k)");
  Must("CREATE MATERIALIZED VIEW ks.by_v AS SELECT *" + keys +
       " AND v IS NOT NULL PRIMARY KEY ((v, k), c)");
  Must(seed_ % 2 == 0 ? "set hints off" : "set hints on");
  TryAmidFaults(std::array{
      "{node}: INSERT INTO ks.t (k, c, v) VALUES ({a}, {b}, {c})",
      "{node}: UPDATE ks.t SET v = {c} WHERE k = {a} AND c = {b}",
      "{node}: UPDATE ks.t SET w = {c} WHERE k = {a} AND c = {b}",
      "{node}: UPDATE ks.t USING TTL 5 SET v = {c} WHERE k = {a} AND c = {b}",
      "{node}: UPDATE ks.t SET s = s + {{{c}}} WHERE k = {a} AND c = {b}",
      "{node}: UPDATE ks.t SET s = {{{c}}} WHERE k = {a} AND c = {b}",
      "{node}: UPDATE ks.t SET w = {c} WHERE k = {a} AND c = {b} IF EXISTS",
      "{node}: DELETE v FROM ks.t WHERE k = {a} AND c = {b}",
      "{node}: DELETE w, s FROM ks.t WHERE k = {a} AND c = {b}",
      "{node}: DELETE FROM ks.t WHERE k = {a} AND c = {b}",
      "{node}: DELETE FROM ks.t WHERE k = {a} AND c > {b}",
      "{node} at QUORUM: SELECT * FROM ks.by_v",
      "add",
      "remove {node}",
  });
  // Repairing the table changes its views, which may have had their turn by then.
  Must("repair");
  Must("repair");

  Must("consistency QUORUM");
  const auto expect_same = [&](const std::string& derived, const std::string& base) {
    EXPECT_EQ(Must(derived), Must(base + " ALLOW FILTERING")) << derived;
  };
  for (int a = 0; a < 3; ++a) {
    const std::string by_w = fmt::format("SELECT k, c FROM ks.t WHERE w = {}", a);
    expect_same(by_w, fmt::format("SELECT k, c FROM ks.t WHERE w >= {0} AND w <= {0}", a));
    for (int b = 0; b < 3; ++b) {
      const std::string row = fmt::format(" WHERE k = {} AND c = {}", a, b);
      expect_same("SELECT w FROM ks.by_c" + row, "SELECT w FROM ks.t" + row);
      const std::string rows = fmt::format(" WHERE k = {} AND v = {}", a, b);
      expect_same("SELECT c, w, s FROM ks.by_v" + rows, "SELECT c, w, s FROM ks.t" + rows);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, Chaos, testing::Range(0, kSeeds));

std::string NumbersBelow(int end) {
  std::string numbers = "0";
  for (int number = 1; number < end; ++number) numbers += fmt::format(", {}", number);
  return numbers;
}

// More rows than go in one excerpt, chunk or step, and more hints than are delivered at once.
TEST_F(Columns, ALargeTableIsReadAndMovedInPieces) {
  const std::string all_rows =
      fmt::format(" WHERE k IN ({}) AND c IN ({})", NumbersBelow(200), NumbersBelow(60));
  Must("CREATE TABLE ks.t (k int, c int, v int, PRIMARY KEY (k, c)) WITH read_repair = 'NONE'");
  Must("stop node4");
  Must("at QUORUM: UPDATE ks.t SET v = 1" + all_rows);
  Must("start node4");
  Must("advance 1s");
  EXPECT_EQ(Must("node4 at ONE: SELECT count(*) FROM ks.t"), "(12000)");

  Must("set hints off");
  Must("stop node4");
  Must("at QUORUM: UPDATE ks.t SET v = 2" + all_rows);
  Must("at QUORUM: DELETE FROM ks.t WHERE c >= 50 AND k IN (" + NumbersBelow(200) + ")");
  Must("start node4");
  Must("CREATE INDEX ON ks.t (v) USING 'sai'");
  EXPECT_NE(Must("node4 at ONE: SELECT count(*) FROM ks.t WHERE v = 1"), "(0)");
  EXPECT_EQ(Must("node4 at QUORUM: SELECT count(*) FROM ks.t WHERE v = 1"), "(0)");
  EXPECT_EQ(Must("node4 at QUORUM: SELECT count(*) FROM ks.t WHERE v > 1"), "(10000)");

  Must("repair node4");
  Must(
      "CREATE MATERIALIZED VIEW ks.by_c AS SELECT * FROM ks.t WHERE k IS NOT NULL AND c IS NOT "
      "NULL PRIMARY KEY (c, k)");
  Must("add");
  Must("remove node1");
  Must("cleanup");
  for (const char* node : {"node4", "node5"}) {
    for (const char* table : {"t", "by_c"}) {
      EXPECT_EQ(Must(fmt::format("{} at ONE: SELECT count(*), sum(v) FROM ks.{}", node, table)),
                "(10000, 20000)");
    }
  }
}

}  // namespace
}  // namespace gemel::sim
