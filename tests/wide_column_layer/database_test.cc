// What transcripts cannot show: work that takes many turns, space that comes back, and input that
// no one would write.
#include "wide_column_layer/database.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>

#include "base/random.h"
#include "run_statement.h"
#include "storage/open_engine.h"
#include "wide_column_layer/types/strings.h"
#include "wide_column_layer/types/text_form.h"
#include "wide_column_layer/types/values.h"

namespace gemel::wide_column {
namespace {

using namespace std::chrono_literals;

class DatabaseTest : public testing::Test {
 protected:
  DatabaseTest() {
    Run("CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy'}");
    Run("CREATE TABLE t (k int, c int, s int static, v int, pad text, PRIMARY KEY (k, c)) "
        "WITH gc_grace_seconds = 100");
  }

  Rows Run(const std::string& text, std::int32_t page_size = 0) {
    return RunStatement(database, text, page_size, pauses);
  }

  // Rows so large that a turn reads only a few dozen. In each, v is c modulo 3.
  void Fill(int partitions, int rows) {
    const StatementPtr insert =
        database.Compile("INSERT INTO t (k, c, v, pad) VALUES (?, ?, ?, ?)", "ks");
    const std::string pad(60'000, 'x');
    for (int i = 0; i < partitions * rows; ++i) {
      const std::array values = {Serialize(i / rows), Serialize(i % rows), Serialize(i % rows % 3)};
      Result result;
      database.Execute(*insert, {.values = {{values[0]}, {values[1]}, {values[2]}, {pad}}}, result);
    }
  }

  // Of rows, tombstones and index entries: every key with more than a table's id.
  int StoredKeys() const {
    const auto cursor = engine->Scan(storage::kDefaultSpace, {Serialize<StorageId>(1), ""});
    int count = 0;
    for (cursor->SeekToFirst(); cursor->valid(); cursor->Next()) {
      count += cursor->key().size() > sizeof(StorageId) ? 1 : 0;
    }
    return count;
  }

  std::optional<ErrorCode> ErrorOf(const std::function<void()>& action) {
    try {
      action();
      return std::nullopt;
    } catch (const CqlError& error) {
      return error.code();
    }
  }

  std::unique_ptr<storage::Engine> engine = storage::OpenEngine({.merge = MergeRows});
  ManualClock clock{Time(1'800'000'000s)};
  SeededRandom random{1};
  Database database{*engine, clock, random};
  int pauses = 0;
};

// Data folders hold these bytes for good, and docs/wide-columns.md explains them.
TEST_F(DatabaseTest, StoresTheDocumentedBytes) {
  Run("CREATE TABLE readings (station int, at int, value text, PRIMARY KEY (station, at))");
  Run("INSERT INTO readings (station, at, value) VALUES (1, 7, 'hi') USING TIMESTAMP 1000");
  Run("DELETE FROM readings USING TIMESTAMP 2000 WHERE station = 1 AND at > 9");
  Run("DELETE FROM readings USING TIMESTAMP 500 WHERE station = 1");

  Rows stored;
  const auto cursor = engine->Scan(storage::kDefaultSpace, {Serialize<StorageId>(1), ""});
  for (cursor->SeekToFirst(); cursor->valid(); cursor->Next()) {
    stored.push_back(ToHex(cursor->key()) + ' ' + ToHex(cursor->value()));
  }
  const std::string prefix = "00000002478499982ae4e0cf00ff00ff00ff010000";
  EXPECT_EQ(stored, (Rows{"00000002 ", prefix + "00 020000000000000001f480a4a7da06",
                          prefix + "0102038000ff00ff0a000003 020000000000000007d080a4a7da06",
                          prefix + "020380000007 000100000000000003e800" +
                              "0802080000000400000007" + "080a026869"}));
}

TEST_F(DatabaseTest, ALongReadPausesAndMissesNoRow) {
  Fill(3, 200);
  Run("DELETE FROM t WHERE k = 1 AND c >= 10 AND c < 190");
  Run("DELETE FROM t WHERE k = 2 AND c >= 0");
  Run("UPDATE t SET s = 5 WHERE k = 2");

  EXPECT_EQ(Run("SELECT k, count(*), sum(c) FROM t GROUP BY k", 1),
            (Rows{"1,20,1990", "0,200,19900", "2,1,0"}));
  EXPECT_GT(pauses, 5);
  EXPECT_EQ(Run("SELECT c FROM t WHERE k = 1 AND c > 7 AND c < 192 ORDER BY c DESC", 3),
            (Rows{"191", "190", "9", "8"}));
  EXPECT_EQ(Run("SELECT k, c FROM t WHERE k IN (0, 1) AND c > 150 ORDER BY c DESC LIMIT 3"),
            (Rows{"0,199", "1,199", "0,198"}));
}

TEST_F(DatabaseTest, APausedReadGoesOnAfterWrites) {
  Fill(1, 200);
  const StatementPtr count = database.Compile("SELECT count(*) FROM t WHERE k = 0", "ks");
  Result result;
  const auto job = database.Execute(*count, {}, result);
  ASSERT_NE(job, nullptr);

  Run("DELETE FROM t WHERE k = 0 AND c IN (0, 198, 199)");
  while (!job->Advance(result)) {
  }
  // It had already counted the first row.
  EXPECT_EQ(ToInteger(*NotationReader(result.rows).ReadBytes()), 198);
}

TEST_F(DatabaseTest, AnIndexChangesNoAnswer) {
  constexpr int kRows = 1500;
  for (int i = 0; i < 2 * kRows; ++i) {
    const std::string row =
        fmt::format("k = {} AND c = {}", random.Below(30), random.Below(kRows / 30));
    Run(random.OneIn(10)
            ? "DELETE FROM t WHERE " + row
            : fmt::format("UPDATE t SET v = {0}, s = {0} WHERE {1}", random.Below(2), row));
    if (i == kRows) Run("CREATE INDEX by_v ON t (v) USING 'sai'");
    if (i == kRows) Run("CREATE INDEX by_s ON t (s)");
  }
  const auto answers = [&] {
    std::vector<Rows> all;
    for (const std::string where : {"v = 1", "v >= 0 AND v < 1", "s = 1", "v = 0 AND c > 20",
                                    "v = 1 PER PARTITION LIMIT 3"}) {
      for (const int page_size : {0, 7}) {
        all.push_back(Run("SELECT k, c, v FROM t WHERE " + where + " ALLOW FILTERING", page_size));
        EXPECT_GT(all.back().size(), 50) << where;
      }
    }
    return all;
  };
  const std::vector<Rows> indexed = answers();
  database.SweepAll();
  EXPECT_EQ(answers(), indexed);
  Run("DROP INDEX by_v");
  Run("DROP INDEX by_s");
  EXPECT_EQ(answers(), indexed);
}

TEST_F(DatabaseTest, AViewHoldsWhatItsBaseTableHolds) {
  Run("CREATE MATERIALIZED VIEW by_v AS SELECT v, k, c, pad FROM t "
      "WHERE v IS NOT NULL AND k IS NOT NULL AND c > 0 PRIMARY KEY (v, c, k)");
  const std::array changes = {
      "UPDATE t USING TIMESTAMP {0} AND TTL {3} SET v = {3} WHERE k = {1} AND c = {2}",
      "UPDATE t USING TIMESTAMP {0} SET v = {3} WHERE k = {1} AND c IN ({2}, {3})",
      "UPDATE t USING TIMESTAMP {0} AND TTL {3} SET pad = '{0}' WHERE k = {1} AND c = {2}",
      "DELETE v FROM t USING TIMESTAMP {0} WHERE k = {1} AND c = {2}",
      "DELETE FROM t USING TIMESTAMP {0} WHERE k = {1} AND c > {2}"};
  std::size_t rows_seen = 0;
  for (int i = 0; i < 400; ++i) {
    Run(fmt::format(fmt::runtime(changes.at(random.Below(changes.size()))), i + random.Below(40),
                    random.Below(3), random.Below(5), random.Below(5)));
    clock.Advance(300ms);
    Rows expected = Run("SELECT v, k, c, pad FROM t WHERE v >= 0 AND c > 0 ALLOW FILTERING");
    Rows in_view = Run("SELECT v, k, c, pad FROM by_v");
    std::ranges::sort(expected);
    std::ranges::sort(in_view);
    ASSERT_EQ(in_view, expected) << "after change " << i;
    rows_seen += expected.size();
  }
  EXPECT_GT(rows_seen, 400);
}

TEST_F(DatabaseTest, AnIndexAndAViewAreBuiltBetweenWritesAndAcrossARestart) {
  Fill(3, 100);
  Result result;
  for (const char* create :
       {"CREATE INDEX by_v ON t (v)",
        "CREATE MATERIALIZED VIEW shown AS SELECT v, k, c FROM t "
        "WHERE v IS NOT NULL AND k IS NOT NULL AND c IS NOT NULL PRIMARY KEY (v, k, c)"}) {
    ASSERT_NE(database.Execute(*database.Compile(create, "ks"), {}, result), nullptr);
  }
  const auto built = [&] {
    return Run("SELECT index_name FROM system.\"IndexInfo\"").size() +
           Run("SELECT view_name FROM system.built_views").size();
  };
  EXPECT_EQ(built(), 0);
  EXPECT_EQ(Run("SELECT view_name FROM system.view_builds_in_progress"), Rows{"'shown'"});

  const auto sorted = [&](const std::string& select) {
    Rows rows = Run(select);
    std::ranges::sort(rows);
    return rows;
  };
  const std::string scan = "SELECT k, c FROM t WHERE v > 0 AND v < 2 ALLOW FILTERING";
  int steps = 0;
  for (; built() < 2 && steps < 100; ++steps) {
    Run(fmt::format("UPDATE t SET v = {} WHERE k = {} AND c = {}", random.Below(3), random.Below(3),
                    random.Below(100)));
    ASSERT_EQ(sorted("SELECT k, c FROM t WHERE v = 1"), sorted(scan));
    database.Reload();
    database.SweepALittle();
  }
  EXPECT_GT(steps, 10);
  EXPECT_EQ(built(), 2);
  EXPECT_EQ(sorted("SELECT k, c FROM t WHERE v = 1"), sorted(scan));
  EXPECT_EQ(sorted("SELECT v, k, c FROM shown"), sorted("SELECT v, k, c FROM t"));
}

TEST_F(DatabaseTest, ABuildEndsWhenItsIndexIsDropped) {
  Fill(1, 200);
  Result result;
  const auto job = database.Execute(*database.Compile("CREATE INDEX i ON t (v)", "ks"), {}, result);
  EXPECT_FALSE(job->Advance(result));
  Run("DROP INDEX i");
  EXPECT_TRUE(job->Advance(result));
  EXPECT_EQ(StoredKeys(), 200);
}

TEST_F(DatabaseTest, LikeWithAPrefixReadsOnlyItsRows) {
  Run("ALTER TABLE t ADD name text");
  Run("CREATE CUSTOM INDEX ON t (name) USING 'org.apache.cassandra.index.sasi.SASIIndex'");
  Fill(1, 200);
  for (const auto& [c, name] : {std::pair{7, "abc"}, {8, "b"}, {190, "ab"}, {191, "a"}}) {
    Run(fmt::format("UPDATE t SET name = '{}' WHERE k = 0 AND c = {}", name, c));
  }
  EXPECT_EQ(Run("SELECT c FROM t WHERE name LIKE 'ab%'"), (Rows{"7", "190"}));
  EXPECT_EQ(Run("SELECT c FROM t WHERE name LIKE 'ab'"), Rows{"190"});
  EXPECT_EQ(pauses, 0);
}

TEST_F(DatabaseTest, SizeEstimatesAreExactForASmallTableAndCloseForALargeOne) {
  const auto estimate = [&] {
    return std::stoi(Run("SELECT sum(partitions_count) FROM system.size_estimates "
                         "WHERE keyspace_name = 'ks' AND table_name = 't'")
                         .at(0));
  };
  Fill(5, 3);
  EXPECT_EQ(estimate(), 5);
  Fill(600, 1);
  EXPECT_NEAR(estimate(), 600, 200);
}

TEST_F(DatabaseTest, TombstonesStayForTheGracePeriodAndNoLonger) {
  Run("CREATE INDEX ON t (v)");
  Fill(3, 100);
  Run("DELETE FROM t WHERE k = 0");
  Run("DELETE FROM t WHERE k = 1 AND c > 0");
  Run("DELETE FROM t WHERE k = 1 AND c = 0");
  Run("DELETE FROM t WHERE k = 2 AND c > 0");
  Run("INSERT INTO t (k, c, v) VALUES (3, 0, 0) USING TTL 1");

  // What the tombstones hide goes at once, with its index entries.
  clock.Advance(99s);
  database.SweepAll();
  EXPECT_EQ(StoredKeys(), 4 + 1 + 2);  // Tombstones, the expired row, the live row and its entry.
  Run("INSERT INTO t (k, c) VALUES (0, 0) USING TIMESTAMP 1");
  EXPECT_EQ(Run("SELECT k, c FROM t"), Rows{"2,0"});

  database.SweepALittle();
  clock.Advance(100s);
  for (int second = 0; second < 5; ++second) database.SweepALittle();
  EXPECT_EQ(StoredKeys(), 2);
  EXPECT_EQ(Run("SELECT k, c FROM t WHERE v = 0"), Rows{"2,0"});
}

TEST_F(DatabaseTest, ADeletionDuringASweepBringsNothingBack) {
  Run("ALTER TABLE t WITH gc_grace_seconds = 0");
  Fill(1, 200);
  database.SweepALittle();
  clock.Advance(1min);
  database.SweepALittle();

  Run("DELETE FROM t WHERE k = 0");
  for (int second = 0; second < 40; ++second) {
    clock.Advance(1s);
    database.SweepALittle();
    ASSERT_EQ(Run("SELECT c FROM t"), Rows{});
  }
  EXPECT_EQ(StoredKeys(), 0);
}

TEST_F(DatabaseTest, DroppingLeavesNoKeyBehind) {
  Run("CREATE INDEX ON t (v)");
  Run("CREATE MATERIALIZED VIEW by_c AS SELECT k, c FROM t WHERE k > 0 AND c > 0 PRIMARY KEY (c, "
      "k)");
  Fill(2, 2);
  EXPECT_EQ(StoredKeys(), 4 + 4 + 1);
  Run("DROP KEYSPACE ks");
  EXPECT_EQ(StoredKeys(), 0);
}

TEST_F(DatabaseTest, APreparedStatementLastsUntilItsTableChanges) {
  const std::string id = database.Prepare("SELECT * FROM ks.t", "");
  Run("CREATE TABLE other (k int PRIMARY KEY)");
  EXPECT_EQ(database.FindPrepared(id)->signature.result->columns().size(), 5);

  Run("ALTER TABLE t ADD w int");
  EXPECT_EQ(ErrorOf([&] { database.FindPrepared(id); }), ErrorCode::kUnprepared);
  database.Reload();
  EXPECT_EQ(database.Prepare("SELECT * FROM ks.t", "ks"), id);
  EXPECT_EQ(database.FindPrepared(id)->signature.result->columns().size(), 6);
}

TEST_F(DatabaseTest, DeepNestingIsRefused) {
  const auto repeat = [](std::string_view text) { return Join(std::vector(10'000, text), ""); };
  for (const std::string& text :
       {"SELECT " + repeat("(") + " FROM t", "SELECT " + repeat("v + ") + "v FROM t",
        "SELECT v" + repeat(".f") + " FROM t", "SELECT * FROM t WHERE " + repeat("("),
        "CREATE TYPE u (f " + repeat("list<")}) {
    EXPECT_EQ(ErrorOf([&] { Run(text); }), ErrorCode::kSyntax) << text.substr(0, 30);
  }
  EXPECT_EQ(ErrorOf([&] { Run("INSERT INTO t JSON '" + repeat("[") + "'"); }), ErrorCode::kInvalid);
}

TEST_F(DatabaseTest, AShortStatementCannotAskForUnboundedMemory) {
  Fill(1, 1);
  const auto list = [](int count, std::string_view item) {
    return Join(std::vector(count, item), ", ");
  };
  std::string numbers = "0";
  for (int n = 1; n < 5000; ++n) numbers += fmt::format(", {}", n);
  for (const std::string& text :
       {"SELECT " + list(5000, "pad") + " FROM t",
        fmt::format("UPDATE t SET pad = '{:x>60000}' WHERE k = 0 AND c IN ({})", "", numbers),
        fmt::format("DELETE FROM t WHERE k IN ({0}) AND c IN ({0})", numbers),
        std::string("SELECT (decimal) 1e999999999 + (decimal) 1 FROM t")}) {
    EXPECT_NE(ErrorOf([&] { Run(text); }), std::nullopt) << text.substr(0, 30);
  }
  EXPECT_EQ(Run("SELECT k, c FROM t"), Rows{"0,0"});
}

// Any exception but a CqlError fails this, and so does an abort.
TEST_F(DatabaseTest, MangledStatementsGetAnErrorOrAnAnswer) {
  Run("CREATE TYPE u (a int, b text)");
  Run("CREATE TABLE m (k int, c int, l list<int>, m map<int, text>, u u, d decimal, PRIMARY KEY "
      "(k, c))");
  const std::array<std::string_view, 7> statements = {
      "INSERT INTO m ( k , c , l , m , u , d ) VALUES ( 1 , 2 , [ 1 ] , { 1 : 'a' } , { a : 1 } , "
      "1.5 ) IF NOT EXISTS USING TTL 5",
      "UPDATE m SET l [ 0 ] = 1 , m = m + { 2 : 'b' } , u . a = 3 WHERE k = 1 AND c = 2 IF m [ 1 ] "
      "!= null AND l CONTAINS 1",
      "SELECT JSON k , m [ 1 .. 2 ] , u . b , writetime ( l ) , CAST ( d AS text ) , - d / 0 FROM "
      "m WHERE token ( k ) > 0",
      "SELECT max ( d ) , count ( * ) , toJson ( ( int ) 1 ) FROM m WHERE k IN ( 1 , 2 ) AND ( c ) "
      "> ( 1 ) GROUP BY k , c ORDER BY c DESC LIMIT 1",
      "BEGIN BATCH DELETE l [ 0 ] , u . a FROM m WHERE k = 1 AND c = 2 ; DELETE FROM m WHERE k = 2 "
      "AND c < 3 APPLY BATCH",
      "SELECT DISTINCT k FROM m WHERE k > 0 ALLOW FILTERING",
      "CREATE TABLE IF NOT EXISTS n ( k int , c frozen < set < u > > , PRIMARY KEY ( k , c ) ) "
      "WITH comment = 'a'"};
  const auto any_words = [&] {
    std::vector<std::string> words(1);
    for (const char c : statements.at(random.Below(statements.size()))) {
      c == ' ' ? void(words.emplace_back()) : words.back().push_back(c);
    }
    return words;
  };

  std::map<std::optional<ErrorCode>, int> outcomes;
  for (int i = 0; i < 5000; ++i) {
    std::vector<std::string> words = any_words();
    const std::vector<std::string> others = any_words();
    for (int changes = 1 + random.Below(2); changes > 0; --changes) {
      words[random.Below(words.size())] =
          random.OneIn(4) ? "" : others[random.Below(others.size())];
    }
    SCOPED_TRACE(Join(words, " "));
    ++outcomes[ErrorOf([&] { Run(Join(words, " ")); })];
  }
  EXPECT_GT(outcomes[std::nullopt], 50);
  EXPECT_GT(outcomes[ErrorCode::kInvalid], 50);
  EXPECT_GT(outcomes[ErrorCode::kSyntax], 50);
}

}  // namespace
}  // namespace gemel::wide_column
