#include <fmt/core.h>
#include <gtest/gtest.h>

#include "validate/differential.h"
#include "validate/document_grammar.h"

namespace gemel::validate {
namespace {

constexpr std::string_view kIndexing = "show(ok) createIndexes";

/// Plays everything but the making of indexes, and gives all of those steps one answer.
Player AnsweringIndexSteps(bool makes_them) {
  return [makes_them](const Transcript& asked) {
    Transcript played = asked;
    for (Step& step : played.steps) {
      if (!makes_them && step.request.starts_with(kIndexing)) step.request = "ping: 1";
    }
    played = GemelPlayer(client::Protocol::kMongodb, storage::EngineKind::kMemory)(played);
    for (std::size_t i = 0; i < asked.steps.size(); ++i) {
      if (asked.steps[i].request.starts_with(kIndexing)) played.steps[i].answer = "ok\n";
    }
    return played;
  };
}

TEST(DocumentIndexes, NeverChangeAnAnswer) {
  const Differential differential(AnsweringIndexSteps(false), AnsweringIndexSteps(true),
                                  std::chrono::seconds(10));
  const Grammar grammar = DocumentGrammar();
  for (std::uint64_t seed = 1; seed <= 25; ++seed) {
    SeededRandom random(seed);
    std::string text;
    const auto add = [&](std::string_view rule) {
      text += "> " + Expand(grammar, rule, random) + '\n';
    };
    for (int id = 0; id < 24; ++id) {
      add(fmt::format(R"(insert: "c", documents: [{{_id: {}, <fields>}}])", id));
    }
    for (int step = 0; step < 250; ++step) add(step % 15 == 0 ? "<indexing>" : "<request>");
    const auto difference = differential.Compare(ParseTranscript(text)).difference;
    ASSERT_FALSE(difference) << "seed " << seed << "\n" << FormatDifference(*difference);
  }
}

}  // namespace
}  // namespace gemel::validate
