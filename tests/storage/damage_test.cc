// Each file of a data folder is damaged in many ways. Whatever is then read must be what was
// written, or else an error that names the file. GEMEL_DAMAGE_ROUNDS makes the sweep longer.
#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include "base/random.h"
#include "contents.h"
#include "storage/data_folder.h"
#include "storage/on_disk.h"

namespace gemel::storage {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kPageBytes = 4096;

class DamageTest : public testing::TestWithParam<EngineKind> {
 protected:
  std::unique_ptr<Engine> Open(const fs::path& folder) const {
    const std::vector<EngineChoice> choices{{"layer", {}, GetParam()}};
    const DataFolder data(folder, choices);
    const EngineOptions options{.kind = data.EngineOf("layer"), .folder = data.FolderOf("layer")};
    std::unique_ptr<Engine> engine = OpenEngine(options);
    ListInManifest(folder, options);
    return engine;
  }

  /// With long keys, values that need pages of their own, and erasures that free pages.
  void WriteSome(Engine& engine, int commits) {
    for (; commits > 0; --commits) {
      WriteBatch batch;
      for (int i = 0; i < 20; ++i) {
        std::string key = std::to_string(random.Below(2000));
        if (random.OneIn(30)) key.insert(0, 700, 'k');
        if (random.OneIn(50)) {
          const KeyRange range{key, key + "5"};
          batch.EraseRange(kDefaultSpace, range);
          written.erase(written.lower_bound(range.begin), written.lower_bound(range.end));
        } else {
          written[key] = random.Bytes(random.Below(random.OneIn(100) ? 9000 : 100));
          batch.Put(kDefaultSpace, key, written[key]);
        }
      }
      engine.Write(batch);
      engine.Commit();
    }
  }

  /// Returns what it has done.
  std::string Damage(const fs::path& path, int round) {
    if (round == 0) return fs::remove(path) ? "removed" : "";
    const RandomAccessFile file(path, O_RDWR);
    const std::uint64_t size = file.Size();
    std::uint64_t at = round == 1 ? 0 : random.Below(size);
    if (round == 1 || random.OneIn(6)) {
      if (random.OneIn(2)) at -= at % kPageBytes;
      fs::resize_file(path, at);
      return "cut at " + std::to_string(at);
    }
    if (random.OneIn(5)) {
      at -= at % kPageBytes;
      file.WriteAt(at, std::string(std::min(kPageBytes, size - at), '\0'));
      return "zeroed from " + std::to_string(at);
    }
    // Most of the structure is at the start of a page, and at either end of a file.
    if (random.OneIn(4)) at %= 2 * kPageBytes;
    if (random.OneIn(2)) at -= at % kPageBytes - at % kPageBytes % 160;
    if (random.OneIn(4)) at = size - 1 - at % std::min<std::uint64_t>(size, 1500);
    std::string byte = file.ReadAt(at, 1);
    byte[0] = static_cast<char>(byte[0] ^ (1 << random.Below(8)));
    file.WriteAt(at, byte);
    return "flipped at " + std::to_string(at);
  }

  /// Returns whether the damage was reported.
  bool ExpectRightDataOrName(const fs::path& folder, const fs::path& file) {
    try {
      std::unique_ptr<Engine> engine = Open(folder);
      try {
        EXPECT_TRUE(ContentsOf(*engine) == written);
      } catch (const StorageError&) {
        // A cache must not have kept the part that was read as if it were all.
        EXPECT_TRUE(ContentsOf(*engine) == written);
      }
      // Damage to a free list or a branch might show only now.
      WriteSome(*engine, 2);
      engine->Flush();
      for (const auto& [key, value] : written)
        EXPECT_TRUE(engine->Get(kDefaultSpace, key) == value);
      return false;
    } catch (const StorageError& error) {
      EXPECT_THAT(error.what(), testing::HasSubstr(file.filename()));
      return true;
    }
  }

  void Sweep(const fs::path& folder) {
    const char* wish = std::getenv("GEMEL_DAMAGE_ROUNDS");
    const int rounds = wish != nullptr ? std::stoi(wish) : 8;
    const Map contents = written;
    std::set<fs::path> files(fs::recursive_directory_iterator(folder), {});
    int reports = 0;
    for (const fs::path& file : files) {
      if (!fs::is_regular_file(file) || fs::is_empty(file)) continue;
      const bool is_large = file.filename() == "data.mdb";
      for (int round = 0; round < rounds * (is_large ? 8 : 1) && !HasFailure(); ++round) {
        const TemporaryFolder copy;
        fs::copy(folder, copy.path(), fs::copy_options::recursive);
        SCOPED_TRACE(file.string() + ' ' + Damage(copy.path() / fs::relative(file, folder), round));
        reports += ExpectRightDataOrName(copy.path(), file);
        written = contents;
      }
    }
    EXPECT_GT(reports, rounds);
  }

  fs::path CopyOfLiveFolder() const {
    fs::path copy = scratch.path() / "crashed";
    std::error_code failure;
    // RocksDB may be deleting an old log meanwhile.
    for (int tries = 0; tries == 0 || (failure && tries < 3); ++tries) {
      fs::remove_all(copy);
      fs::copy(scratch.path() / "live", copy, fs::copy_options::recursive, failure);
    }
    EXPECT_FALSE(failure) << failure.message();
    return copy;
  }

  TemporaryFolder scratch;
  SeededRandom random{1};
  Map written;
};

TEST_P(DamageTest, OfAFolderThatWasClosed) {
  {
    const std::unique_ptr<Engine> engine = Open(scratch.path());
    for (int flushes = 0; flushes < 2; ++flushes) {
      WriteSome(*engine, 20);
      engine->Flush();
    }
    WriteSome(*engine, 3);
  }
  Sweep(scratch.path());
}

TEST_P(DamageTest, OfAFolderLeftByACrash) {
  const std::unique_ptr<Engine> engine = Open(scratch.path() / "live");
  WriteSome(*engine, 30);
  engine->Flush();
  WriteSome(*engine, 20);
  Sweep(CopyOfLiveFolder());
}

TEST_P(DamageTest, NoneIsSeenInWhatAPowerCutLeavesAfterTheLastSync) {
  const std::unique_ptr<Engine> engine = Open(scratch.path() / "live");
  WriteSome(*engine, 5);
  const fs::path crashed = CopyOfLiveFolder();
  int logs = 0;
  for (const fs::path& file : fs::directory_iterator(crashed / "layer")) {
    if (file.extension() != ".log" && file.extension() != ".redo") continue;
    const RandomAccessFile log(file, O_RDWR);
    log.WriteAt(log.Size(), random.Bytes(20 * kPageBytes));
    ++logs;
  }
  EXPECT_EQ(logs, 1);
  EXPECT_TRUE(ContentsOf(*Open(crashed)) == written);
}

TEST_P(DamageTest, NoneComesOfWritingToWhatIsBeingCopied) {
  const std::unique_ptr<Engine> engine = Open(scratch.path() / "live");
  WriteSome(*engine, 20);
  engine->Flush();
  WriteSome(*engine, 5);
  const FrozenFiles frozen = AsOnDisk(*engine)->Freeze();
  const Map contents = written;
  for (int flushes = 0; flushes < 6; ++flushes) {
    WriteSome(*engine, 10);
    GetParam() == EngineKind::kLmdb ? engine->Flush() : engine->Compact();
  }
  frozen.CopyTo(scratch.path() / "copy");
  const auto copy = OpenToCheck({.kind = GetParam(), .folder = scratch.path() / "copy"});
  EXPECT_TRUE(ContentsOf(*copy) == contents);
}

INSTANTIATE_TEST_SUITE_P(Engines, DamageTest,
                         testing::Values(EngineKind::kLmdb, EngineKind::kRocksdb),
                         [](const auto& engine) { return std::string(EngineName(engine.param)); });

// Either commit is whole, so opening the older one would look like nothing but lost writes.
TEST(MetaPagesTest, NoChangedBitBringsBackTheCommitBefore) {
  constexpr std::size_t kMetaBytes = 152;
  const TemporaryFolder scratch;
  const EngineOptions options{.kind = EngineKind::kLmdb, .folder = scratch.path()};
  // After these two commits, one flipped bit can add 2 to or take 2 from the right number.
  for (int commit = 0; commit < 2; ++commit) {
    const std::string value = std::to_string(commit);
    WriteBatch batch;
    batch.Put(kDefaultSpace, "key", value);
    {
      const std::unique_ptr<Engine> engine = OpenEngine(options);
      engine->Write(batch);
      engine->Flush();
    }
    const RandomAccessFile file(scratch.path() / "data.mdb", O_RDWR);
    const std::size_t page_bytes = sysconf(_SC_PAGESIZE);
    for (std::size_t bit = 0; bit < 2 * kMetaBytes * 8; ++bit) {
      const std::size_t at = bit / 8 / kMetaBytes * page_bytes + bit / 8 % kMetaBytes;
      const std::string byte = file.ReadAt(at, 1);
      file.WriteAt(at, std::string(1, static_cast<char>(byte[0] ^ (1 << bit % 8))));
      try {
        ASSERT_EQ(ContentsOf(*OpenToCheck(options)), (Map{{"key", value}})) << "bit " << bit;
      } catch (const StorageError& error) {
        ASSERT_THAT(error.what(), testing::HasSubstr("data.mdb"));
      }
      file.WriteAt(at, byte);
    }
  }
}

}  // namespace
}  // namespace gemel::storage
