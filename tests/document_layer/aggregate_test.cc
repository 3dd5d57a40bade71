// What transcripts cannot show: that the fast ways give the answers of the plain ones, and that
// limits hold. The answers themselves are in tests/scripts/documents.
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <map>

#include "document_layer/aggregate/dates/calendar.h"
#include "document_layer/aggregate/dates/date_text.h"
#include "document_layer/aggregate/value_table.h"
#include "document_layer/bson/decimal.h"
#include "test_database.h"

namespace gemel::document {
namespace {

using bson::Value;
using testing::HasSubstr;

RC_GTEST_PROP(CalendarTest, PartsMakeTheDateAgain, (std::int64_t date)) {
  const DateParts parts = DateParts::Of(date);
  RC_ASSERT(AsDate(parts.ToWall()).value() == date);
  const DateParts day =
      DateParts::OfIsoWeek(parts.IsoWeekYear(), parts.IsoWeek(), parts.IsoDayOfWeek());
  RC_ASSERT(day.year == parts.year && day.month == parts.month && day.day == parts.day);
}

RC_GTEST_PROP(CalendarTest, TextMakesTheDateAgainInAnyZone, ()) {
  constexpr std::int64_t kYear2100 = 4'102'444'800'000;
  const std::int64_t date = *rc::gen::resize(100, rc::gen::inRange<std::int64_t>(0, kYear2100));
  const auto zone =
      TimeZone::Named(*rc::gen::element("Europe/London", "America/St_Johns", "+0545"));
  std::string text;
  AppendDate(text, date, "%Y-%m-%dT%H:%M:%S.%L%z", *zone);
  RC_ASSERT(ParseDate(text, TimeZone()) == date);
}

TEST(CalendarTest, AnAmountThatNoDateCanHoldDoesNotWrapAround) {
  for (const char* unit : {"day", "month", "quarter", "year"}) {
    for (const std::int64_t amount : {INT64_MIN, std::int64_t{1} << 62, INT64_MAX}) {
      const Milliseconds sum = AddUnits(0, *TimeUnit::Named(unit), amount, TimeZone());
      EXPECT_TRUE(amount < 0 ? sum < INT64_MIN : sum > INT64_MAX) << amount << ' ' << unit;
    }
  }
}

RC_GTEST_PROP(ValueTableTest, NumbersValuesAsAnOrderedMapDoes, ()) {
  bson::Arena arena;
  ValueTable table(nullptr);
  std::map<Value, std::size_t, bson::Less> model;
  for (int i = 0; i < 200; ++i) {
    const int n = *rc::gen::inRange(-40, 40);
    const Value value = *rc::gen::element<Value>(n, n / 2.0, std::int64_t{n} << 32, Value::Date(n),
                                                 arena.Keep(bson::Decimal(n) / bson::Decimal(2)),
                                                 arena.Keep(std::to_string(n)));
    RC_ASSERT(table.Find(value).has_value() == model.contains(value));
    RC_ASSERT(table.Add(value) == model.emplace(value, model.size()).first->second);
  }
}

class PipelineTest : public DatabaseTest {
 protected:
  /// The first batch, or the error's code.
  std::string Aggregate(std::string_view stages, std::string_view options = "") {
    const std::string reply = Run(fmt::format(
        R"(aggregate: "c", cursor: {{batchSize: 1000}}, pipeline: [{}], {})", stages, options));
    const bool failed = bson::Document(reply).Get("cursor").missing();
    return At(reply, failed ? "code" : "cursor.firstBatch");
  }

  std::string Evaluate(std::string_view expression) {
    return Aggregate(fmt::format("{{$project: {{_id: 0, v: {}}}}}", expression));
  }

  std::string Explain(std::string_view stages) {
    return At(
        Run(fmt::format(R"(explain: {{aggregate: "c", cursor: {{}}, pipeline: [{}]}})", stages)),
        "executionStats");
  }

  /// A stage that gives each document a string of a mebibyte.
  static constexpr std::string_view kInflate = R"({$lookup: {as: "big", pipeline: [{$documents: [
      {text: {$reduce: {input: {$range: [0, 20]}, initialValue: "a",
                        in: {$concat: ["$$value", "$$value"]}}}}]}]}})";
};

TEST_F(PipelineTest, SlidingGivesWhatSummarizingEachWindowDoes) {
  for (int id = 0; id < 60; ++id) {
    const std::string value = random_.OneIn(5) ? "null" : std::to_string(random_.Below(9));
    Run(fmt::format(R"(insert: "c", documents: [{{_id: {}, n: {}}}])", id, value));
  }
  for (const std::string_view function :
       {"$sum: {}", "$avg: {}", "$min: {}", "$max: {}", "$minN: {{input: {}, n: 2}}",
        "$maxN: {{input: {}, n: 3}}", "$firstN: {{input: {}, n: 2}}", "$lastN: {{input: {}, n: 2}}",
        R"($percentile: {{input: {}, p: [0, 0.3, 1], method: "approximate"}})"}) {
    for (int round = 0; round < 6; ++round) {
      const auto lower = static_cast<int>(random_.Below(12)) - 8;
      const auto window =
          fmt::format("window: {{{}: [{}, {}]}}", round % 2 == 0 ? "documents" : "range", lower,
                      lower + static_cast<int>(random_.Below(8)));
      const std::string pipeline = fmt::format(
          R"({{$setWindowFields: {{sortBy: {{_id: 1}}, output: {{
                 slid: {{{0}, {2}}}, all: {{$push: "$n", {2}}}}}}}}},
             {{$match: {{$expr: {{$eq: ["$slid", {{{1}}}]}}}}}}, {{$count: "n"}})",
          fmt::format(fmt::runtime(function), R"("$n")"),
          fmt::format(fmt::runtime(function), R"("$all")"), window);
      EXPECT_EQ(Aggregate(pipeline), "[{n: 60}]") << function << " " << window;
    }
  }
}

TEST_F(PipelineTest, LookupMovesFromItsIndexToAHashTable) {
  Fill(2000);
  const auto join = [](int documents) {
    return fmt::format(R"({{$limit: {}}},
        {{$lookup: {{from: "c", localField: "tens", foreignField: "_id", as: "to"}}}},
        {{$match: {{$expr: {{$eq: ["$to.n", ["$tens"]]}}}}}}, {{$count: "n"}})",
                       documents);
  };
  EXPECT_EQ(Aggregate(join(5)), "[{n: 5}]");
  EXPECT_THAT(Explain(join(5)), HasSubstr("totalDocsExamined: 10,"));
  EXPECT_EQ(Aggregate(join(2000)), "[{n: 2000}]");
  EXPECT_THAT(Explain(join(2000)), HasSubstr("HashJoin"));
}

TEST_F(PipelineTest, AMatchMovesAheadToAnIndexThatCoversIt) {
  Fill(100);
  Run(R"(createIndexes: "c", indexes: [{key: {tens: 1, ones: 1}, name: "i"}])");
  constexpr std::string_view kStages = R"({$set: {twice: {$multiply: ["$ones", 2]}}},
      {$match: {tens: 3}}, {$group: {_id: null, most: {$max: "$twice"}}})";
  EXPECT_EQ(Aggregate(kStages), "[{_id: null, most: 18}]");
  EXPECT_THAT(Explain(kStages), HasSubstr("totalDocsExamined: 0,"));
}

TEST_F(PipelineTest, EveryStageKeepsItsPlaceAcrossTurns) {
  Fill(20'000);
  EXPECT_EQ(Aggregate(R"({$facet: {
      window: [{$setWindowFields: {sortBy: {n: -1}, output: {at: {$rank: {}}}}},
               {$group: {_id: null, most: {$max: "$at"}}}],
      buckets: [{$bucketAuto: {groupBy: "$n", buckets: 2}}, {$unset: "_id"}],
      joined: [{$lookup: {from: "c", localField: "n", foreignField: "tens", as: "to"}},
               {$unwind: "$to"}, {$count: "n"}]}})"),
            "[{window: [{_id: null, most: 20000}], buckets: [{count: 10000}, {count: 10000}], "
            "joined: [{n: 20000}]}]");
}

TEST_F(PipelineTest, AGroupPastItsBudgetSpillsAndKeepsTheOrder) {
  Fill(240);
  // Some groups start before the spill and go on after it, and the last start after it.
  const std::string stages = fmt::format(R"({},
      {{$group: {{_id: {{$mod: ["$n", 120]}}, big: {{$first: "$big"}}, all: {{$push: "$n"}}}}}},
      {{$match: {{$expr: {{$eq: ["$all", ["$_id", {{$add: ["$_id", 120]}}]]}}}}}}, {{$count: "n"}})",
                                         kInflate);
  EXPECT_EQ(Aggregate(stages), "[{n: 120}]");
  EXPECT_EQ(Aggregate(stages, "allowDiskUse: false"), "292");
}

TEST_F(PipelineTest, WhatGrowsWithoutEndIsStopped) {
  Fill(1);
  EXPECT_EQ(Evaluate(R"({$reduce: {input: {$range: [0, 20]}, initialValue: {$range: [0, 99999]},
                                   in: {a: "$$value", b: "$$value"}}})"),
            "10334");
  const std::string levels = R"({$replaceWith: {a: {a: {a: {a: "$$ROOT"}}}}},)";
  std::string stages;
  for (int i = 0; i < 900; ++i) stages += levels;
  EXPECT_EQ(Aggregate(stages + R"({$sort: {a: 1}})"), "15");
}

// The search for a decade meets zero or infinity, which it cannot leave.
TEST_F(PipelineTest, AGranularityEndsAtTheEdgesOfTheNumbers) {
  Fill(1);
  for (const char* number :
       {"5e-324", "1.7e308", R"(Decimal("7E-6176"))", R"(Decimal("9.9E+6144"))"}) {
    for (const char* series : {"R5", "E192", "POWERSOF2"}) {
      const std::string stages = fmt::format(
          R"({{$bucketAuto: {{groupBy: {{$literal: {0}}}, buckets: 1, granularity: "{1}"}}}},
             {{$match: {{"_id.min": {{$lte: {0}}}, "_id.max": {{$gte: {0}}}}}}},
             {{$project: {{_id: 0}}}})",
          number, series);
      EXPECT_EQ(Aggregate(stages), "[{count: 1}]") << number << ' ' << series;
    }
  }
}

// This must never be in a transcript: it takes MongoDB 8.0.23 down.
TEST_F(PipelineTest, AnAccumulatedFieldNeedsAName) {
  EXPECT_EQ(Aggregate(R"({$group: {_id: 1, "": {$sum: 1}}})"), "40352");
}

}  // namespace
}  // namespace gemel::document
