#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "client/server_uri.h"
#include "validate/transcript.h"

namespace gemel::validate {
namespace {

using testing::HasSubstr;

constexpr std::string_view kText =
    "# Sums.\n> 1 +\n>   1\n2\n\n> wait 3s\n> 2 + 2\n4\n# The end.\n";

struct AlwaysTwo final : Dialect {
  std::string Answer(std::string_view /*request*/) override { return "2\n"; }
  void Disconnect() override {}
  void CleanUp() override { cleaned_up = true; }
  bool cleaned_up = false;
};

TEST(Transcript, FormatsBackToItsText) {
  EXPECT_EQ(FormatTranscript(ParseTranscript(kText)), kText);
}

TEST(Transcript, AReplayReportsOnlyTheStepThatDiffers) {
  const Transcript recorded = ParseTranscript(kText);
  AlwaysTwo dialect;
  std::chrono::milliseconds waited{};
  const Transcript answered =
      Replay(recorded, dialect, {.wait = [&](auto time) { waited = time; }});

  EXPECT_EQ(DescribeDifferences("sums.txt", recorded, answered),
            "sums.txt:7\n> 2 + 2\n--- recorded\n4\n--- answered\n2\n\n");
  EXPECT_EQ(waited, std::chrono::seconds(3));
  EXPECT_TRUE(dialect.cleaned_up);
}

TEST(Transcript, AnAnswerWithoutARequestNamesItsLine) {
  EXPECT_THAT([] { ParseTranscript("> a\n\nstray\n"); },
              testing::ThrowsMessage<std::runtime_error>(HasSubstr("line 3")));
}

TEST(ServerUri, TakesOneHostAndRefusesTheRest) {
  EXPECT_EQ(client::ParseServerUri("cql://[::1]").OnlyHost().port, 9042);
  EXPECT_EQ(client::ParseServerUri("mongodb://[::1]:7/").OnlyHost().address, "::1");
  for (const char* uri : {"http://a", "cql://", "cql://a:99999", "mongodb://u:p@a", "cql://a,b"}) {
    EXPECT_THROW(client::ParseServerUri(uri).OnlyHost(), client::ClientError) << uri;
  }
}

}  // namespace
}  // namespace gemel::validate
