// Plays every file in tests/scenarios, explores seeds, and checks what bad scenarios are told.
#include "cluster_sim/scenario/scenario.h"

#include <gmock/gmock.h>

#include <filesystem>
#include <set>

#include "base/files.h"
#include "cluster_sim/cluster_kinds.h"
#include "cluster_sim/explore/explorer.h"
#include "cluster_sim/explore/inventor.h"
#include "cluster_sim/script/lines.h"

namespace gemel::sim {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::StartsWith;

const fs::path kScenarios = fs::path(GEMEL_TESTS_FOLDER) / "scenarios";

std::set<std::string> ScenarioNames() {
  std::set<std::string> names;
  for (const auto& entry : fs::directory_iterator(kScenarios)) names.insert(entry.path().stem());
  return names;
}

/// "line N: cause", or "passed".
std::string Verdict(const std::string& scenario, std::uint64_t seed = 1) try {
  const auto failure = RunScenario(scenario, seed).failure;
  return failure ? LineError(failure->line, failure->cause).what() : "passed";
} catch (const LineError& error) {
  return error.what();
}

std::string TraceOf(const std::string& scenario, std::uint64_t seed) {
  std::string trace;
  RunScenario(scenario, seed, [&](std::string_view line) { trace.append(line) += '\n'; });
  return trace;
}

std::string Invented(std::string_view cluster, std::uint64_t seed) {
  return TextOf(KindNamed(cluster).make_inventor(seed)->Invent({}));
}

class ScenarioFile : public testing::TestWithParam<std::string> {};

TEST_P(ScenarioFile, Passes) {
  EXPECT_EQ(Verdict(ReadFile(kScenarios / (GetParam() + ".txt"))), "passed");
}

INSTANTIATE_TEST_SUITE_P(All, ScenarioFile, testing::ValuesIn(ScenarioNames()),
                         [](const auto& info) { return info.param; });

TEST(Scenario, ASeedGivesOneTraceAndAnotherSeedAnother) {
  for (const ClusterKind& kind : ClusterKinds()) {
    const std::string scenario = Invented(kind.name, 7);
    const std::string trace = TraceOf(scenario, 7);
    EXPECT_EQ(trace, TraceOf(scenario, 7)) << kind.name;
    EXPECT_NE(trace, TraceOf(scenario, 8)) << kind.name;
  }
}

TEST(Scenario, AMistakeGetsItsLineAndCause) {
  const std::pair<std::string, std::string> mistakes[] = {
      {"", "line 1: the scenario is empty"},
      {"nodes 3\n\nstpo node1", "line 3: 'stpo' is neither a command nor CQL"},
      {"nodes three", "line 1: 'three' is not a whole number"},
      {"nodes 3 rak=a", "line 1: there is no option rak= here"},
      {"node tokens=5\nnode tokens=5", "line 2: the token 5 is given twice"},
      {"stop node1", "line 1: there are no nodes yet"},
      {"nodes 3\nstop node4", "line 2: there is no node 'node4'"},
      {"nodes 3\nadvance 5", "line 2: '5' is not a length of time"},
      {"nodes 3\nheal\nnodes 2", "line 3: 'nodes' must come before the cluster is used"},
      {"nodes 3\nat MOST: read x", "line 2: 'MOST' is not one of the levels"},
      {"nodes 3\nnode1: stop node2", "line 2: 'stop' does not go through a node"},
      {"nodes 3\nkv put a/b \u2018x\u2019", "line 2: this is a curly quote"},
      {"nodes 3\nkv put a/b x w=4", "line 2: r and w cannot exceed n"},
      {"nodes 3\nSELECT * FROM nowhere.nothing", "line 2: invalid"},
      {"nodes 3\nhints\nexpect 1", "line 3: expected 1, but the answer was 0"},
      {"nodes 3\nCREATE TABLE t (id int\nheal", "line 2: a bracket is never closed"},
      {"nodes 3\nhints\nexpect more than 0", "line 3: expected more than 0, but the answer was 0"},
      {"nodes 3\nheal\nexpect less than 1", "line 3: expected less than 1, but the answer was ok"},
      {"nodes 3\nheal\nexpect mention of k", "line 3: expected mention of k"},
      {"nodes 3\nfor n in 3: heal", "line 2: write it as in: for n in 1..100"},
      {"nodes 3\nfor n in 3..1: heal", "line 2: '1' is not a whole number from 3"},
      {"nodes 3\nfor n in 1..3: stop node<n%0>", "line 2: '0' is not a whole number from 1"},
      {"nodes 3\nfor n in 1..3: heal &", "line 2: a loop cannot run in the background"},
      {"nodes 3\nfor n in 1..3: for m in 1..3: heal", "line 2: 'for' is neither a command"},
      {"nodes 3\nfor n in 1..4: stop node<n>", "line 2: there is no node 'node4'"},
      {"nodes 3\nanew", "line 2: anew stands alone"},
      {"nodes 3\nanew\nmembers 3\nstop node1", "line 4: there is no node 'node1'"},
      {"nodes 3\nheard", "line 2: nothing is being followed"},
      {"members 1\ntransaction find carts", "line 2: a transaction is inserts"},
      {"members 1\ntransaction insert c {_id: \";\"}; insert c {_id: \";\"}",
       "line 2: DuplicateKey"},
      {"members 8", "line 1: '8' is not a whole number from 1 to 7"},
      {"members 3\nnodes 3", "line 2: 'nodes' is neither a command nor a statement for MongoDB"},
      {"arbiter\nheal", "line 2: no member could be primary"},
      {"members 3\nmember4: find carts", "line 2: there is no node 'member4'"},
      {"members 3\nupdate carts {_id: 1}",
       "line 2: write it as: update COLLECTION {FILTER}, {UPDATE}"},
      {"members 3\nat 1 timeout=1s: insert carts {}", "line 2: there is no option timeout= here"},
      {"members 3\nmember2: insert carts {}", "line 2: NotWritablePrimary"},
  };
  for (const auto& [scenario, message] : mistakes)
    EXPECT_THAT(Verdict(scenario), StartsWith(message));
}

TEST(Scenario, TheWayAFileWasSavedDoesNotMatter) {
  EXPECT_EQ(TraceOf("\xef\xbb\xbf  nodes\t3 # three\r\n\r\n  stop\u00a0node3  \r  hints", 1),
            TraceOf("nodes 3\nstop node3\nhints\n", 1));
}

TEST(Scenario, WithoutHintsAStoppedNodeStaysBehind) {
  EXPECT_THAT(Verdict("set hints off\n" + ReadFile(kScenarios / "stopped_node.txt")),
              HasSubstr("expected 1, but the answer was 0"));
}

class Seeds : public testing::TestWithParam<std::tuple<std::string, int>> {};

TEST_P(Seeds, KeepEveryPromiseAndReachEveryMechanism) {
  const auto& [cluster, hundred] = GetParam();
  const Exploration exploration = Explore({.first_seed = 1 + hundred * kSeedsThatCoverEverything,
                                           .seeds = kSeedsThatCoverEverything,
                                           .cluster = cluster});
  const auto& found = exploration.discovery;
  ASSERT_FALSE(found) << found->scenario << "line " << found->failure.line << ": "
                      << found->failure.cause;
  for (const auto& [kind, count] : exploration.coverage) EXPECT_GT(count, 0) << kind;
}

INSTANTIATE_TEST_SUITE_P(Ring, Seeds,
                         testing::Combine(testing::Values("ring"), testing::Range(0, 4)));
INSTANTIATE_TEST_SUITE_P(ReplicaSet, Seeds,
                         testing::Combine(testing::Values("replica-set"), testing::Range(0, 3)));

INSTANTIATE_TEST_SUITE_P(Sharded, Seeds,
                         testing::Combine(testing::Values("sharded"), testing::Range(0, 3)));

INSTANTIATE_TEST_SUITE_P(Regions, Seeds,
                         testing::Combine(testing::Values("regions"), testing::Range(0, 3)));

void ExpectExplorationToBreak(const std::string& cluster, const std::string& setting,
                              const std::string& promise) {
  const auto found = Explore({.seeds = 1000, .cluster = cluster, .settings = {setting}}).discovery;
  ASSERT_TRUE(found);
  EXPECT_THAT(Verdict(found->scenario, found->seed), HasSubstr(promise + " broken"));
  EXPECT_LT(found->scenario.size(), Invented(cluster, found->seed).size() / 2);
}

TEST(Exploration, FindsAndShrinksWhatBreaksWithoutPaxos) {
  ExpectExplorationToBreak("ring", "set paxos off", "linearizable");
}

TEST(Exploration, FindsAndShrinksWhatBreaksWithoutReadRepair) {
  ExpectExplorationToBreak("ring", "set read-repair off", "monotonic-reads");
}

TEST(Exploration, FindsAndShrinksTwoOwnersOfARegionWithoutLeases) {
  ExpectExplorationToBreak("regions", "set leases off", "one-owner");
}

TEST(Exploration, FindsAndShrinksALateWriteWithoutFencing) {
  ExpectExplorationToBreak("regions", "set fencing off", "linearizable");
}

TEST(Exploration, FindsAndShrinksARowLostWithoutLogReplay) {
  ExpectExplorationToBreak("regions", "set log-replay off", "linearizable");
}

TEST(Exploration, FindsAndShrinksAWriteLostForWantOfAMajority) {
  ExpectExplorationToBreak("replica-set", "set majority off", "majority-writes");
}

TEST(Exploration, FindsAndShrinksAWriteLostInAMigration) {
  ExpectExplorationToBreak("sharded", "set catch-up off", "majority-writes");
}

TEST(Exploration, FindsAndShrinksADocumentDoubledByItsOrphan) {
  ExpectExplorationToBreak("sharded", "set orphan-filter off", "real-values");
}

TEST(Exploration, FindsAndShrinksHalfATransaction) {
  ExpectExplorationToBreak("sharded", "set two-phase-commit off", "transactions");
}

}  // namespace
}  // namespace gemel::sim
