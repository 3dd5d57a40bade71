// A copy of an open engine's folder is what a crash would leave of it.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <thread>

#include "base/files.h"
#include "base/random.h"
#include "contents.h"
#include "storage/open_engine.h"

namespace gemel::storage {
namespace {

namespace fs = std::filesystem;

std::string Concatenate(std::span<const std::string_view> values) {
  std::string all;
  for (const std::string_view value : values) all += value;
  return all;
}

class RedoLogTest : public testing::Test {
 protected:
  std::unique_ptr<Engine> Open() const {
    return OpenEngine({.kind = EngineKind::kLmdb, .folder = folder, .merge = Concatenate});
  }

  void Crash() {
    const fs::path copy = scratch.path() / std::to_string(++crashes);
    fs::copy(folder, copy);
    engine.reset();
    fs::remove_all(std::exchange(folder, copy));
  }

  void Commit(std::string_view key, std::string_view value) {
    WriteBatch batch;
    batch.Put(kDefaultSpace, key, value);
    engine->Write(batch);
    engine->Commit();
  }

  TemporaryFolder scratch;
  int crashes = 0;
  fs::path folder = scratch.path() / "0";
  std::unique_ptr<Engine> engine = Open();
};

TEST_F(RedoLogTest, ACrashKeepsJustWhatWasCommitted) {
  SeededRandom random(1);
  const auto any_key = [&] { return std::to_string(random.Below(300)); };
  Map committed;
  Map written;
  for (int step = 0; step < 1500; ++step) {
    WriteBatch batch;
    for (std::uint64_t left = 1 + random.Below(random.OneIn(20) ? 1500 : 3); left > 0; --left) {
      const std::string key = any_key();
      const std::string value = random.Bytes(random.Below(40));
      if (random.OneIn(200)) {
        const KeyRange range{key, any_key()};
        batch.EraseRange(kDefaultSpace, range);
        std::erase_if(written, [&](const auto& entry) { return range.Contains(entry.first); });
      } else if (random.OneIn(3)) {
        batch.Erase(kDefaultSpace, key);
        written.erase(key);
      } else if (random.OneIn(2)) {
        batch.Merge(kDefaultSpace, key, value);
        written[key] += value;
      } else {
        batch.Put(kDefaultSpace, key, value);
        written[key] = value;
      }
    }
    engine->Write(batch);
    if (random.OneIn(2)) {
      random.OneIn(40) ? engine->Compact() : engine->Commit();
      committed = written;
    }
    if (random.OneIn(20)) {
      Crash();
      engine = Open();
      ASSERT_TRUE(ContentsOf(*engine) == committed) << "step " << step;
      written = committed;
    }
  }
}

TEST_F(RedoLogTest, ATornLastRecordIsDropped) {
  Commit("a", "whole");
  const std::string ledger = ReadFile(folder / "synced.txt");
  Commit("b", "torn");
  Crash();
  WriteFileDurably(folder / "synced.txt", ledger);
  fs::resize_file(folder / "data.redo", fs::file_size(folder / "data.redo") - 1);
  EXPECT_EQ(ContentsOf(*Open()), (Map{{"a", "whole"}}));
}

TEST_F(RedoLogTest, DamageBeforeTheLastRecordIsNamed) {
  Commit("a", "first");
  const std::size_t first_size = fs::file_size(folder / "data.redo");
  Commit("b", "second");
  Crash();
  const std::string log = ReadFile(folder / "data.redo");
  for (std::size_t at = 0; at < first_size; ++at) {
    std::string damaged = log;
    damaged[at] ^= 1;
    WriteFileDurably(folder / "data.redo", damaged);
    EXPECT_THAT([&] { Open(); },
                testing::ThrowsMessage<StorageError>(testing::HasSubstr("data.redo")))
        << "byte " << at;
  }
}

TEST_F(RedoLogTest, AnyThreadMayWriteAndAnotherEndTheTransaction) {
  for (const char* key : {"a", "b"}) {
    std::jthread([&] { Commit(key, "1"); }).join();
    engine->Flush();
  }
  EXPECT_FALSE(fs::exists(folder / "data.redo"));
  EXPECT_EQ(ContentsOf(*engine), (Map{{"a", "1"}, {"b", "1"}}));
}

}  // namespace
}  // namespace gemel::storage
