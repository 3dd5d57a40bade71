// Replays the answers that were recorded from the real servers, on every engine.
#include <gtest/gtest.h>

#include <optional>

#include "base/files.h"
#include "instance/layers.h"
#include "validate/dialects.h"
#include "validate/transcript.h"

namespace gemel::validate {
namespace {

using namespace std::chrono_literals;
using storage::EngineKind;

struct Language {
  const char* folder;
  const Layer& layer;
  client::Protocol protocol;
};

struct Setting {
  const char* name;
  EngineKind engine;
  /// Whether to flush, compact or reopen after each step. None of them may change an answer.
  bool disturbs;
};

class TranscriptTest : public testing::Test {
 public:
  TranscriptTest(std::filesystem::path file, const Language& language, const Setting& setting)
      : file_(std::move(file)), language_(language), setting_(setting) {}

  void TestBody() override {
    Open();
    SeededRandom random(1);
    const auto connect = [this] { return client::ConnectInProcess(instance_->service()); };
    const auto dialect = MakeDialect(language_.protocol, connect, random);
    const ReplayHooks hooks{.wait = [this](auto time) { clock_.Advance(time); },
                            .after_each_step = [&] { AfterStep(*dialect, random); }};

    const Transcript recorded = ParseTranscript(ReadFile(file_));
    const Transcript answered = Replay(recorded, *dialect, hooks);
    const std::string differences = DescribeDifferences(file_.string(), recorded, answered);
    EXPECT_TRUE(differences.empty()) << differences;
  }

 private:
  void Open() {
    const storage::EngineOptions options{setting_.engine, folder_.path(),
                                         storage::Durability::kUnsynced};
    instance_.emplace(language_.layer, options, clock_);
  }

  void AfterStep(Dialect& dialect, Random& random) {
    clock_.Advance(1ms);
    if (!setting_.disturbs) return;
    instance_->engine().Flush();
    if (random.OneIn(4)) instance_->engine().Compact();
    if (random.OneIn(4)) {
      dialect.Disconnect();
      Open();
    }
  }

  std::filesystem::path file_;
  Language language_;
  Setting setting_;
  TemporaryFolder folder_;
  ManualClock clock_{std::chrono::sys_days(2027y / 1 / 1)};
  std::optional<LayerInstance> instance_;
};

void RegisterTranscripts(const Language& language) {
  const auto folder = std::filesystem::path(GEMEL_TESTS_FOLDER) / "scripts" / language.folder;
  if (!std::filesystem::exists(folder)) return;
  for (const std::filesystem::path& file : FindTranscripts(folder)) {
    for (const Setting& setting :
         {Setting{"memory", EngineKind::kMemory, false}, Setting{"lmdb", EngineKind::kLmdb, false},
          Setting{"rocksdb", EngineKind::kRocksdb, false},
          Setting{"lmdb_disturbed", EngineKind::kLmdb, true},
          Setting{"rocksdb_disturbed", EngineKind::kRocksdb, true}}) {
      const std::string name = file.stem().string() + "/" + setting.name;
      testing::RegisterTest(language.folder, name.c_str(), nullptr, nullptr, __FILE__, __LINE__,
                            [=] { return new TranscriptTest(file, language, setting); });
    }
  }
}

}  // namespace
}  // namespace gemel::validate

int main(int argc, char** argv) {
  using gemel::client::Protocol;
  testing::InitGoogleTest(&argc, argv);
  gemel::validate::RegisterTranscripts({"documents", gemel::kDocumentLayer, Protocol::kMongodb});
  gemel::validate::RegisterTranscripts({"cql", gemel::kWideColumnLayer, Protocol::kCql});
  return RUN_ALL_TESTS();
}
