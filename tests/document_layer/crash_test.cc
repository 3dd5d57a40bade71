// What a start finds when a crash has come between two batches of one command.
#include <gmock/gmock.h>

#include "../storage/recording_engine.h"
#include "document_layer/check_data.h"
#include "test_database.h"

namespace gemel::document {
namespace {

constexpr std::string_view kCommands[] = {
    R"(createIndexes: "c", indexes: [{key: {a: 1}, name: "a", unique: true}])",
    R"(insert: "c", documents: [{_id: 1, a: 1, b: 1}, {_id: 2, a: [2, 3], b: [1, 2]}])",
    R"(createIndexes: "c", indexes: [{key: {b: 1}, name: "b"}, {key: {b: -1}, name: "down"}])",
    R"(update: "c", updates: [{q: {}, u: {$set: {b: [5, 6]}}, multi: true}])",
    R"(aggregate: "c", cursor: {}, pipeline: [{$out: "copy"}])",
    R"(aggregate: "copy", cursor: {}, pipeline: [{$out: "c"}])",
    R"(aggregate: "c", cursor: {}, pipeline: [{$merge: "merged"}])",
    R"(create: "capped", capped: true, size: 4096, max: 1)",
    R"(insert: "capped", documents: [{_id: 1}, {_id: 2}])",
    R"(create: "series", timeseries: {timeField: "at", metaField: "sensor"})",
    R"(create: "view", viewOn: "c", pipeline: [])",
    R"(dropIndexes: "c", index: "*")",
    R"(delete: "c", deletes: [{q: {}, limit: 0}])",
    R"(dropDatabase: 1)",
};

using CrashTest = DatabaseTest;

TEST_F(CrashTest, AStartAfterAnyBatchFindsWholeIndexesAndNoDraft) {
  storage::RecordingEngine engine;
  Database database(engine, clock_, random_);
  const std::string list = Parse("listCollections: 1");
  for (const std::string_view command : kCommands) {
    const std::size_t before = engine.CountBatches();
    const std::string bytes = Parse(command);
    ASSERT_EQ(At(database.Run("test", bson::Document(bytes)), "ok"), "1.0") << command;
    ASSERT_GT(engine.CountBatches(), before) << command;

    for (std::size_t count = before + 1; count <= engine.CountBatches(); ++count) {
      SCOPED_TRACE(fmt::format("after batch {} of {}", count - before, command));
      const std::unique_ptr<storage::Engine> crashed = engine.AsItWasAfter(count);
      EXPECT_THAT(CheckData(*crashed).faults, testing::IsEmpty());
      Database restarted(*crashed, clock_, random_);
      EXPECT_THAT(At(restarted.Run("test", bson::Document(list)), "cursor.firstBatch"),
                  testing::Not(testing::HasSubstr("tmp.")));
      EXPECT_THAT(CheckData(*crashed).faults, testing::IsEmpty());
    }
  }
}

}  // namespace
}  // namespace gemel::document
