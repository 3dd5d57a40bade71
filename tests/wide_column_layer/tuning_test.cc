// What the options of a table do to RocksDB, as its statistics and its folder show.
#include <gtest/gtest.h>

#include <chrono>
#include <thread>

#include "base/files.h"
#include "base/random.h"
#include "run_statement.h"
#include "storage/open_engine.h"
#include "wide_column_layer/types/values.h"

namespace gemel::wide_column {
namespace {

using namespace std::chrono_literals;

class TuningTest : public testing::Test {
 protected:
  TuningTest() {
    Reopen();
    Run("CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy'}");
  }

  void Reopen() {
    if (engine) engine->Commit();
    database.reset();
    engine.reset();
    engine = storage::OpenEngine(
        {.kind = storage::EngineKind::kRocksdb, .folder = folder.path(), .merge = MergeRows});
    clock.Advance(1s);
    database.emplace(*engine, clock, random);
  }

  Rows Run(const std::string& text) {
    int pauses = 0;
    return RunStatement(*database, text, 0, pauses);
  }

  void Create(const std::string& table, const std::string& options) {
    Run(fmt::format("CREATE TABLE {} (k int PRIMARY KEY, v text) WITH {}", table, options));
  }

  // Writes one file.
  void Fill(const std::string& table, int rows, std::size_t row_bytes, int first_key = 0) {
    const StatementPtr insert =
        database->Compile("INSERT INTO " + table + " (k, v) VALUES (?, ?)", "ks");
    const std::string text(row_bytes, 'x');
    for (int k = first_key; k < first_key + rows; ++k) {
      const std::string key = Serialize(k);
      Result result;
      database->Execute(*insert, {.values = {{key}, {text}}}, result);
    }
    engine->Flush();
  }

  // The statistic of that name, of the one column family whose own name has `tuning` in it.
  std::uint64_t Statistic(const std::string& name, const std::string& tuning = "") const {
    for (const auto& [known, value] : engine->Statistics()) {
      const bool is_of_family =
          known.ends_with(':' + name) && known.find(tuning) != std::string::npos;
      if (tuning.empty() ? known == name : is_of_family) return value;
    }
    ADD_FAILURE() << "no " << name << " for " << tuning;
    return 0;
  }

  std::uintmax_t BytesOnDisk() const {
    std::uintmax_t bytes = 0;
    for (const auto& file : std::filesystem::directory_iterator(folder.path())) {
      std::error_code just_deleted;
      const std::uintmax_t size = file.file_size(just_deleted);
      if (!just_deleted) bytes += size;
    }
    return bytes;
  }

  // Compaction runs on other threads.
  static bool Eventually(const std::function<bool()>& holds) {
    for (auto left = 60'000ms; left > 0ms && !holds(); left -= 5ms)
      std::this_thread::sleep_for(5ms);
    return holds();
  }

  static constexpr std::uint64_t kMegabyte = 1'000'000;
  const std::string uncompressed = "compression = {'enabled': 'false'}";

  TemporaryFolder folder;
  ManualClock clock{Time(1'800'000'000s)};
  SeededRandom random{1};
  std::unique_ptr<storage::Engine> engine;
  std::optional<Database> database;
};

TEST_F(TuningTest, EachCompressorShrinksItsFiles) {
  Create("plain", uncompressed);
  Fill("plain", 100, 10'000);
  EXPECT_GT(Statistic("file_bytes", "/uncompressed/"), kMegabyte);
  for (const std::string name : {"LZ4", "Snappy", "Deflate", "Zstd"}) {
    Create(name, "compression = {'class': '" + name + "Compressor'}");
    Fill(name, 100, 10'000);
    const std::uint64_t bytes = Statistic("file_bytes", '/' + ToLower(name) + '/');
    EXPECT_GT(bytes, 0) << name;
    EXPECT_LT(bytes, kMegabyte / 10) << name;
  }
}

TEST_F(TuningTest, ASmallerChanceOfFalsePositivesTakesALargerFilter) {
  constexpr int kRows = 2000;
  for (const auto& [chance, bits] : {std::pair{1.0, 0}, {0.1, 5}, {0.01, 10}, {0.0001, 20}}) {
    const std::string table = fmt::format("t{}", bits);
    Create(table, fmt::format("bloom_filter_fp_chance = {}", chance));
    Fill(table, kRows, 1);
    EXPECT_NEAR(Statistic("filter_bytes", fmt::format("/{}/", bits)) * 8.0 / kRows, bits, 0.5);
  }
}

TEST_F(TuningTest, CachingSaysWhichCachesAReadFills) {
  const auto caches_filled = [&](const std::string& table, const std::string& caching) {
    Create(table, "caching = " + caching);
    Fill(table, 200, 10'000);
    Reopen();
    EXPECT_EQ(Run("SELECT count(*) FROM " + table), Rows{"200"});
    return std::pair(Statistic("block_cache_bytes") > kMegabyte,
                     Statistic("row_cache_bytes") > kMegabyte);
  };
  EXPECT_EQ(caches_filled("both", "{'keys': 'ALL'}"), std::pair(true, true));
  EXPECT_EQ(caches_filled("of_rows", "{'keys': 'NONE', 'rows_per_partition': 'ALL'}"),
            std::pair(false, true));
  EXPECT_EQ(caches_filled("neither", "{'keys': 'NONE'}"), std::pair(false, false));
}

TEST_F(TuningTest, EachStrategyMergesItsOwnChoiceOfFiles) {
  // Rows in each of four files, oldest first.
  constexpr std::array kOneLargeThenSmall{3000, 20, 20, 20};
  constexpr std::array kEachLarger{100, 900, 300, 100};
  const auto expect_files = [&](const std::string& compaction, const std::string& tuning,
                                const std::array<int, 4>& flushes, std::uint64_t files) {
    Create("t", fmt::format("{} AND bloom_filter_fp_chance = 1 AND compaction = {{'class': {}}}",
                            uncompressed, compaction));
    for (const int rows : flushes) Fill("t", rows, 50);
    EXPECT_TRUE(Eventually([&] { return Statistic("table_files", tuning) == files; }))
        << compaction << " left " << Statistic("table_files", tuning);
    Run("DROP TABLE t");
    engine->Compact();
  };
  const std::string leveled = "/leveled/uncompressed";
  expect_files("'LeveledCompactionStrategy'", leveled, kOneLargeThenSmall, 1);
  expect_files("'UnifiedCompactionStrategy', 'scaling_parameters': 'L10'", leveled,
               kOneLargeThenSmall, 1);
  const std::string tiered = "/size-tiered/uncompressed";
  expect_files("'UnifiedCompactionStrategy'", tiered, kOneLargeThenSmall, 2);
  expect_files("'SizeTieredCompactionStrategy'", tiered, kOneLargeThenSmall, 2);
  expect_files("'SizeTieredCompactionStrategy'", tiered, kEachLarger, 1);
  expect_files("'TimeWindowCompactionStrategy'", "/time-window/", {20, 3000, 100, 100}, 3);
  expect_files("'SizeTieredCompactionStrategy', 'enabled': 'false'", "/manual/", kEachLarger, 4);
}

TEST_F(TuningTest, AlterRewritesATableWhileItIsUsed) {
  Create("t", uncompressed);
  Fill("t", 500, 10'000);
  Run("ALTER TABLE t WITH compression = {'class': 'ZstdCompressor'}");
  for (int second = 1; second <= 6; ++second) {
    Run(fmt::format("DELETE FROM t WHERE k = {}", second));
    if (second == 2) Reopen();
    ASSERT_EQ(Run("SELECT count(*) FROM t"), Rows{std::to_string(500 - second)});
    database->SweepALittle();
  }
  engine->Compact();
  EXPECT_EQ(Statistic("file_bytes", "/uncompressed/"), 0);
  EXPECT_LT(BytesOnDisk(), kMegabyte);
}

// Format 1 kept every table in the plain column family.
TEST_F(TuningTest, ATableThatWasNeverTunedIsReadWholeAndThenTuned) {
  Create("t", "comment = ''");
  Fill("t", 300, 10'000);
  while (!engine->Tune(storage::kDefaultSpace, {"", "\xff"}, {})) engine->Commit();
  engine->Compact();
  Reopen();
  EXPECT_GT(BytesOnDisk(), 3 * kMegabyte);
  EXPECT_EQ(Run("SELECT count(*) FROM t"), Rows{"300"});

  database->SweepAll();
  engine->Compact();
  EXPECT_LT(BytesOnDisk(), kMegabyte);
  EXPECT_EQ(Run("SELECT count(*) FROM t"), Rows{"300"});
}

TEST_F(TuningTest, DiskSpaceComesBackAfterTheGracePeriodWithNoCommand) {
  Create("t", uncompressed + " AND gc_grace_seconds = 100 AND default_time_to_live = 10");
  Fill("t", 300, 10'000);
  const auto let_pass = [&](int seconds) {
    for (int second = 0; second < seconds; ++second) {
      clock.Advance(1s);
      database->SweepALittle();
      engine->Commit();
    }
  };
  let_pass(109);
  EXPECT_EQ(Run("SELECT count(*) FROM t"), Rows{"0"});
  engine->Compact();
  EXPECT_GT(BytesOnDisk(), 3 * kMegabyte);

  let_pass(110);
  EXPECT_TRUE(Eventually([&] { return BytesOnDisk() < kMegabyte; })) << BytesOnDisk();
}

TEST_F(TuningTest, DiskSpaceComesBackAfterTruncateAndDropWithNoCommand) {
  Create("t", uncompressed);
  for (const char* statement : {"TRUNCATE t", "DROP TABLE t"}) {
    Fill("t", 300, 10'000);
    EXPECT_GT(BytesOnDisk(), 3 * kMegabyte);
    Run(statement);
    EXPECT_TRUE(Eventually([&] { return BytesOnDisk() < kMegabyte; })) << statement;
  }
}

}  // namespace
}  // namespace gemel::wide_column
