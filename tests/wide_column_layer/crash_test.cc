// A crash can come between any two batches, so a statement that writes must make only one.
#include <gtest/gtest.h>

#include "../storage/recording_engine.h"
#include "base/random.h"
#include "run_statement.h"
#include "wide_column_layer/database.h"

namespace gemel::wide_column {
namespace {

constexpr const char* kDefinitions[] = {
    "CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy'}",
    "CREATE TABLE t (k int, c int, v int, PRIMARY KEY (k, c))",
    "CREATE INDEX ON t (v)",
    ("CREATE MATERIALIZED VIEW w AS SELECT * FROM t "
     "WHERE k IS NOT NULL AND c IS NOT NULL AND v IS NOT NULL PRIMARY KEY (v, k, c)"),
    "CREATE TABLE n (k int, c int, s counter static, v counter, PRIMARY KEY (k, c))",
};

constexpr const char* kWrites[] = {
    "UPDATE t SET v = 1 WHERE k IN (1, 2) AND c IN (1, 2)",
    "UPDATE t SET v = 2 WHERE k = 1 AND c = 1 IF v = 1",
    "BEGIN BATCH UPDATE t SET v = 3 WHERE k = 1 AND c = 1; DELETE FROM t WHERE k = 2; APPLY BATCH",
    "TRUNCATE t",
    "UPDATE n SET s = s + 1, v = v + 1 WHERE k = 1 AND c = 1",
    ("BEGIN COUNTER BATCH UPDATE n SET v = v + 1 WHERE k IN (1, 2) AND c = 1; "
     "UPDATE n SET s = s + 10, v = v + 10 WHERE k = 1 AND c = 1; APPLY BATCH"),
};

TEST(Crash, EachWriteIsOneBatchWithItsIndexesAndViews) {
  storage::RecordingEngine engine(MergeRows);
  ManualClock clock{Time(std::chrono::hours(1))};
  SeededRandom random(1);
  Database database(engine, clock, random);
  int pauses = 0;
  const auto run = [&](const char* text) { return RunStatement(database, text, 0, pauses); };

  for (const char* definition : kDefinitions) run(definition);
  for (const char* write : kWrites) {
    const std::size_t before = engine.CountBatches();
    run(write);
    EXPECT_EQ(engine.CountBatches() - before, 1) << write;
  }
  EXPECT_EQ(run("SELECT s FROM n WHERE k = 1"), Rows{"11"});
  EXPECT_EQ(run("SELECT v FROM n WHERE k IN (1, 2)"), (Rows{"12", "1"}));
}

}  // namespace
}  // namespace gemel::wide_column
