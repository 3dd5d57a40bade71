// Replays the answers that were recorded from the real servers, on every engine.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>

#include "validate/dialects.h"
#include "validate/player.h"
#include "validate/recorded.h"

namespace gemel::validate {
namespace {

using client::Protocol;
using storage::EngineKind;

struct Setting {
  const char* name;
  EngineKind engine;
  Disturbance disturbance = Disturbance::kNone;
};

constexpr std::array kSettings{
    Setting{"memory", EngineKind::kMemory},
    Setting{"lmdb", EngineKind::kLmdb},
    Setting{"rocksdb", EngineKind::kRocksdb},
    Setting{"lmdb_disturbed", EngineKind::kLmdb, Disturbance::kFlushCompactReopen},
    Setting{"rocksdb_disturbed", EngineKind::kRocksdb, Disturbance::kFlushCompactReopen},
};

using Case = std::tuple<RecordedTranscript, Setting>;
using Transcripts = testing::TestWithParam<Case>;

TEST_P(Transcripts, AnswerAsRecorded) {
  const auto& [file, setting] = GetParam();
  Protocol protocol = Protocol::kMongodb;
  for (const Protocol other : {Protocol::kCql, Protocol::kHbase}) {
    if (file.name.starts_with(TranscriptFolder(other))) protocol = other;
  }
  const Player gemel = GemelPlayer(protocol, setting.engine, setting.disturbance);

  const Transcript recorded = ParseTranscript(file.text);
  const std::string differences = DescribeDifferences(file.name, recorded, gemel(recorded));
  EXPECT_TRUE(differences.empty()) << differences;
}

std::string NameOf(const testing::TestParamInfo<Case>& info) {
  const auto& [file, setting] = info.param;
  std::string name(file.name.substr(0, file.name.rfind('.')));
  std::ranges::replace(name, '/', '_');
  return name + "_" + setting.name;
}

INSTANTIATE_TEST_SUITE_P(, Transcripts,
                         testing::Combine(testing::ValuesIn(RecordedTranscripts().begin(),
                                                            RecordedTranscripts().end()),
                                          testing::ValuesIn(kSettings)),
                         NameOf);

}  // namespace
}  // namespace gemel::validate
