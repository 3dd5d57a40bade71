// What transcripts cannot show of scripts, time series and logins: turns, limits and damaged input.
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "document_layer/access/scram.h"
#include "document_layer/collections/column.h"
#include "document_layer/script/scripts.h"
#include "test_database.h"

namespace gemel::document {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

class ScriptTest : public DatabaseTest {
 protected:
  static std::string Calling(std::string_view body) {
    return fmt::format(
        R"({{$function: {{body: "function(n) {{ {} }}", args: ["$n"], lang: "js"}}}})", body);
  }

  /// Fails the test if the command ends within these turns.
  static void RunSomeTurns(Pending& pending) {
    for (int turn = 0; turn < 20; ++turn) {
      ASSERT_FALSE(pending.operation->Advance()) << At(pending.reply, "errmsg");
    }
  }
};

TEST_F(ScriptTest, AnEndlessScriptYieldsUntilItsTimeIsUp) {
  Fill(3);
  const std::string endless = Calling("for (;;);");
  const auto in_pipeline = [](const std::string& stage) {
    return fmt::format(R"(aggregate: "c", cursor: {{}}, pipeline: [{}])", stage);
  };
  for (const std::string& command : {
           std::string(R"(find: "c", filter: {$where: "for (;;);"})"),
           std::string(R"(mapReduce: "c", map: "for (;;);", reduce: "1", out: {inline: 1})"),
           std::string(R"--(mapReduce: "c", map: "emit(1, 1)", reduce: "for (;;);", out: "d")--"),
           fmt::format(R"(find: "c", projection: {{n: {}}})", endless),
           fmt::format(R"(update: "c", updates: [{{q: {{}}, u: [{{$set: {{n: {}}}}}]}}])", endless),
           in_pipeline("{$match: {$expr: " + endless + "}}"),
           in_pipeline("{$group: {_id: " + endless + "}}"),
           in_pipeline("{$facet: {a: [{$set: {n: " + endless + "}}]}}"),
           in_pipeline(R"({$group: {_id: 1, n: {$accumulator: {init: "1", merge: "1",
                           accumulate: "for (;;);", accumulateArgs: []}}}})"),
       }) {
    SCOPED_TRACE(command);
    const auto slow = Start(command);
    RunSomeTurns(*slow);
    EXPECT_EQ(At(Run(R"(count: "c", query: {$where: "this.n > 0"})"), "n"), "2");
    while (!slow->operation->Advance()) clock_.Advance(1s);
    const bool is_write = command.starts_with("update");
    EXPECT_THAT(At(slow->reply, is_write ? "writeErrors.0.errmsg" : "errmsg"),
                HasSubstr("60 seconds"));
  }
}

TEST_F(ScriptTest, AStatementSeesNothingThatAnotherLeft) {
  Fill(1);
  EXPECT_EQ(At(Run(R"(count: "c", query: {$where: "globalThis.a = Array.prototype.b = 1"})"), "n"),
            "1");
  EXPECT_EQ(At(Run(R"(count: "c", query: {$where: "globalThis.a || [].b"})"), "n"), "0");
}

TEST_F(ScriptTest, MaxTimeEndsAScriptSooner) {
  Fill(1);
  const auto slow = Start(R"(find: "c", filter: {$where: "for (;;);"}, maxTimeMS: 100)");
  RunSomeTurns(*slow);
  clock_.Advance(101ms);
  EXPECT_EQ(At(slow->Finish(), "code"), "50");
}

TEST_F(ScriptTest, AScriptThatCannotBeRehearsedHasLittleTime) {
  Fill(1);
  const std::string reply = Run(fmt::format(
      R"(aggregate: "c", cursor: {{}}, pipeline: [{{$redact: {}}}])", Calling("for (;;);")));
  EXPECT_THAT(At(reply, "errmsg"), HasSubstr("within 2 seconds"));
}

TEST_F(ScriptTest, MemoryIsLimitedAndComesBack) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "a worker under a sanitizer has no limit";
#endif
  Fill(1);
  const auto hoard = [&](int megabytes) {
    return Run(fmt::format(R"--(count: "c", query: {{$where:
        "globalThis.kept = Array.from({{length: {}}}, () => new Uint8Array(1 << 20).fill(1))"}})--",
                           megabytes));
  };
  EXPECT_THAT(At(Run(R"--(count: "c", query: {$where: "new Uint8Array(1300 << 20)"})--"), "errmsg"),
              HasSubstr("memory limit"));
  EXPECT_EQ(At(hoard(650), "n"), "1");
  EXPECT_EQ(At(hoard(650), "n"), "1");
  EXPECT_EQ(
      At(Run(R"--(count: "c", query: {$where: "for (a = [];;) a.push({}, new ArrayBuffer(1 << 20))"})--"),
         "code"),
      "139");
  EXPECT_EQ(At(hoard(1), "n"), "1");
}

TEST_F(ScriptTest, AStatementWaitsWhileEveryWorkerIsBusy) {
  Fill(1);
  std::vector<std::unique_ptr<Pending>> busy;
  for (std::size_t i = 0; i < script::Pool::kMaxWorkers; ++i) {
    busy.push_back(Start(R"--(count: "c", query: {$where: "sleep(1e6)"})--"));
    RunSomeTurns(*busy.back());
  }
  const auto quick = Start(R"(count: "c", query: {$where: "true"})");
  RunSomeTurns(*quick);
  busy.pop_back();
  EXPECT_EQ(At(quick->Finish(), "n"), "1");
}

TEST_F(ScriptTest, AWriteSeesWhatChangedWhileItsScriptRan) {
  Fill(3);
  const auto slow = Start(R"--(update: "c", updates: [{multi: true, u: {$inc: {n: 10}},
      q: {$where: "if (this.n == 1) sleep(3000); return this.n < 50"}}])--");
  while (At(Run(R"(count: "c", query: {n: 10})"), "n") == "0") {
    ASSERT_FALSE(slow->operation->Advance());
  }
  RunSomeTurns(*slow);
  Run(R"(update: "c", updates: [{q: {_id: 1}, u: {n: 20}}, {q: {_id: 2}, u: {n: 99}}])");
  EXPECT_EQ(At(slow->Finish(), "nModified"), "2");
  EXPECT_EQ(At(Run(R"(distinct: "c", key: "n")"), "values"), "[10, 30, 99]");
}

TEST_F(ScriptTest, ScriptsAgreeWithOperatorsAcrossBatches) {
  Fill(6000);
  EXPECT_TRUE(rc::check([&] {
    const int divisor = *rc::gen::inRange(1, 3000);
    const int skip = *rc::gen::inRange(0, 3);
    const auto find = [&](const std::string& filter) {
      return At(
          Run(fmt::format(R"(find: "c", filter: {{tens: {{$lt: {}}}, {}}}, skip: {}, limit: 50)",
                          divisor, filter, skip)),
          "cursor.firstBatch");
    };
    RC_ASSERT(find(fmt::format(R"($where: "this.n % {} == 0")", divisor)) ==
              find(fmt::format("n: {{$mod: [{}, 0]}}", divisor)));
  }));
  EXPECT_EQ(At(Run(R"--(mapReduce: "c", map: "emit(0, this.n)", out: {inline: 1},
                      reduce: "function(key, values) { return Array.sum(values) }")--"),
               "results"),
            "[{_id: 0.0, value: 17997000.0}]");
}

TEST_F(ScriptTest, OneKeyCanHaveMoreValuesThanAGroupHolds) {
  Fill(150);
  const std::string reply = Run(R"--(mapReduce: "c", out: {inline: 1},
      map: "emit(0, {n: this.n, padding: 'x'.repeat(1 << 20)})",
      reduce: "function(key, parts) { return {n: Array.sum(parts.map(part => part.n))} }",
      finalize: "function(key, total) { return -total.n }")--");
  EXPECT_EQ(At(reply, "results"), "[{_id: 0.0, value: -11175.0}]");
}

using TimeSeriesTest = DatabaseTest;

TEST_F(TimeSeriesTest, OldMeasurementsExpire) {
  Run(R"(create: "c", timeseries: {timeField: "t"}, expireAfterSeconds: 600)");
  Run(R"(insert: "c", documents: [{t: Date("1970-01-01T00:50:00Z"), n: 1},
                                  {t: Date("1970-01-01T00:55:00Z"), n: 2}])");
  Reopen();
  clock_.Advance(2min);
  database_->Tick();
  EXPECT_EQ(At(Run(R"(distinct: "c", key: "n")"), "values"), "[2]");
}

RC_GTEST_FIXTURE_PROP(TimeSeriesTest, BucketsHoldEveryMeasurementOnce, ()) {
  const auto pick = [](auto... choices) { return *rc::gen::element<std::string>(choices...); };
  std::string documents;
  for (int id = *rc::gen::inRange(1, 60); id > 0; --id) {
    documents += fmt::format(R"({{t: Date("{}T0{}:00:30Z"), {} _id: {}, {}}},)",
                             pick("1969-12-31", "2024-01-01"), pick("0", "1"),
                             pick("", "m: 1,", "m: 1.0,", "m: {a: null},"), id,
                             pick("v: 1", "v: 2.5", "v: \"s\"", "v: [1]", "w: {x: 1}"));
  }
  documents.pop_back();
  for (const char* name : {"c", "d"}) {
    Run(fmt::format(R"(create: "{}", timeseries: {{timeField: "t", metaField: "m"}})", name));
  }
  Run(R"(insert: "c", documents: [)" + documents + "]");
  Run(R"(insert: "system.buckets.d", documents: )" +
      At(Run(R"(find: "system.buckets.c")"), "cursor.firstBatch"));
  RC_ASSERT(At(Run(R"(find: "d", sort: {_id: 1})"), "cursor.firstBatch") ==
            At(Run(R"(find: "c", sort: {_id: 1})"), "cursor.firstBatch"));
}

/// As MongoDB 8.0 compressed them.
struct RecordedColumn {
  std::string_view hex;
  std::string_view values;
};

constexpr RecordedColumn kColumns[] = {
    {"100001000000802d000000fcffffff00", "[1, 2, null]"},
    {"0100000000000000f83fb06d0900000000000000", "[1.5, 2.25, 2.25]"},
    {"0200030000006f6e00800ddfde0dbcb7770300", R"(["on", "off", "on"])"},
    {"0700000000010102030405000001806d2000001000000000",
     R"([ObjectId("000000010102030405000001"), ObjectId("000000020102030405000004"), )"
     R"(ObjectId("000000030102030405000009")])"},
    {"f11b000000107800010000000479000c000000103000010000000000800c00000200200000800c00000400f0ffff0"
     "000",
     "[{x: 1, y: [1]}, {x: 2, y: [3]}, {x: 3}]"},
};

std::string Decoded(std::string_view column) {
  bson::Arena arena;
  std::string bytes;
  bson::Builder values(bytes);
  for (const bson::Value value : DecodeColumn(column, 1000, arena)) values.Push(value);
  return ToText(values.FinishArray());
}

TEST(Column, ReadsWhatMongodbWrote) {
  for (const RecordedColumn& column : kColumns) {
    EXPECT_EQ(Decoded(*FromHex(column.hex)), column.values);
  }
}

RC_GTEST_PROP(Column, ADamagedOneIsReadOrRefused, ()) {
  std::string column =
      *FromHex(kColumns[*rc::gen::inRange<std::size_t>(0, std::size(kColumns))].hex);
  const auto place = *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, column.size()));
  RC_ASSERT_THROWS_AS(Decoded(column.substr(0, place)), Error);
  column[place] = *rc::gen::resize(100, rc::gen::arbitrary<char>());
  try {
    RC_ASSERT(Decoded(column).ends_with(']'));
  } catch (const Error& error) {
    RC_ASSERT(error.code() == Code::kBadValue || error.code() == Code::kInvalidBSON);
  }
}

TEST(Scram, FollowsTheExampleOfRfc7677) {
  const ScramKeys keys(kScramSha256, {"user", "pencil"},
                       *FromHex("5b6d99689d12358eeca04b141236fa81"), 4096);
  const std::string own_nonce = "%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0";
  const std::string nonces = "r=rOprNGfwEbeRWgbNEkqO" + own_nonce;
  const std::string last = "c=biws," + nonces + ",p=dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ=";

  const ScramExchange exchange(keys, "n,,n=user,r=rOprNGfwEbeRWgbNEkqO", own_nonce);
  EXPECT_EQ(exchange.server_first(), nonces + ",s=W22ZaJ0SNY7soEsUEjb6gQ==,i=4096");
  EXPECT_EQ(exchange.Finish(last), "v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4=");

  for (std::size_t size = 0; size + 2 < last.size(); ++size) {
    std::string changed = last;
    changed[size] ^= 1;
    EXPECT_THROW(exchange.Finish(changed), Error) << changed;
    EXPECT_THROW(exchange.Finish(last.substr(0, size)), Error) << size;
  }
  EXPECT_THROW(ScramExchange(keys, "n,,n=user,r=rOprNGfwEbeRWgbNEkqO", "other").Finish(last),
               Error);
}

}  // namespace
}  // namespace gemel::document
