#include "validate/differential.h"

#include <gtest/gtest.h>

#include "validate/dialects.h"

namespace gemel::validate {
namespace {

using namespace std::chrono_literals;
using client::Protocol;
using storage::EngineKind;

/// Answers each number with the running total, but overlooks `blind_spot`.
Player Adder(int blind_spot) {
  return [=](Transcript transcript) {
    int total = 0;
    for (Step& step : transcript.steps) {
      if (step.request != "total" && std::stoi(step.request) != blind_spot) {
        total += std::stoi(step.request);
      }
      step.answer = step.request == "total" ? std::to_string(total) + "\n" : "ok\n";
    }
    return transcript;
  };
}

TEST(Differential, ShrinksToTheStepsThatMatter) {
  std::string text;
  for (int i = 1; i <= 100; ++i) text += "> " + std::to_string(i) + "\n";
  const Transcript transcript = ParseTranscript(text + "> total\n> 5\n");

  EXPECT_FALSE(Differential(Adder(0), Adder(0), 60s).Compare(transcript).difference);
  const auto difference = Differential(Adder(0), Adder(37), 60s).Compare(transcript).difference;
  ASSERT_TRUE(difference);
  EXPECT_EQ(FormatDifference(*difference),
            "> 37\nok\n> total\n37\n# Gemel answers instead:\n# 0\n");
}

TEST(Differential, SimplifiesTheRequestsAndDocumentsThatRemain) {
  const Player right = GemelPlayer(Protocol::kMongodb, EngineKind::kMemory);
  const Player confusing_gte_with_gt = [&](Transcript transcript) {
    std::string& request = transcript.steps.back().request;
    if (const auto at = request.find("$gte"); at != std::string::npos)
      request.replace(at, 4, "$gt");
    return right(transcript);
  };
  const Transcript transcript = ParseTranscript(R"(
> insert: "c", documents: [{_id: 1, a: [7, 1], b: {x: 1}}, {_id: 2, a: 3}]
> unordered find: "c", filter: {$or: [{b: 5}, {a: {$gte: 7, $lt: 9}}]}, limit: 4
)");
  const auto difference = Differential(right, confusing_gte_with_gt, 60s)
                              .Compare(transcript, MakeGenerator(Protocol::kMongodb).get())
                              .difference;
  ASSERT_TRUE(difference);
  EXPECT_EQ(FormatTranscript(difference->expected), R"(> insert: "c", documents: [{_id: 1, a: [7]}]
n: 1
> unordered find: "c", filter: {a: {$gte: 7}}
{_id: 1, a: [7]}
)");
}

using GeneratedCases = testing::TestWithParam<std::tuple<Protocol, EngineKind>>;

TEST_P(GeneratedCases, NoEngineFlushCompactionOrReopenChangesAnAnswer) {
  const auto [protocol, engine] = GetParam();
  const Differential differential(GemelPlayer(protocol, EngineKind::kMemory),
                                  GemelPlayer(protocol, engine, Disturbance::kFlushCompactReopen),
                                  10s);
  const auto report = [](std::uint64_t seed, const std::optional<Difference>& difference) {
    EXPECT_FALSE(difference) << "seed " << seed << "\n" << FormatDifference(*difference);
    return !difference;
  };
  Exploration run = Explore(differential, *MakeGenerator(protocol), 1, 4000, report);
  EXPECT_GT(run.outcomes[Generator::Outcome::kResult], run.operations / 2);
}

INSTANTIATE_TEST_SUITE_P(
    , GeneratedCases,
    testing::Combine(testing::Values(Protocol::kMongodb, Protocol::kCql, Protocol::kHbase),
                     testing::Values(EngineKind::kLmdb, EngineKind::kRocksdb)));

}  // namespace
}  // namespace gemel::validate
