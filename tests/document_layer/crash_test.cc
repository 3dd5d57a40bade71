// Only a batch is atomic: on RocksDB, a crash can keep the first batches of a turn and lose the
// rest. A kill seldom lands there, so this tries every such place in each command.
#include <gmock/gmock.h>

#include "document_layer/check_data.h"
#include "test_database.h"

namespace gemel::document {
namespace {

using storage::KeyRange;
using storage::Space;

/// An engine in memory that keeps a copy of each batch.
class RecordingEngine final : public storage::Engine {
 public:
  std::optional<std::string_view> Get(Space space, std::string_view key) const override {
    return real_->Get(space, key);
  }
  std::unique_ptr<storage::Cursor> Scan(Space space, KeyRange range) const override {
    return real_->Scan(space, std::move(range));
  }
  void Write(const storage::WriteBatch& batch) override {
    real_->Write(batches_.emplace_back(batch));
  }

  Space OpenSpace(std::string_view name) override { return real_->OpenSpace(name); }
  bool Tune(Space, const KeyRange&, const storage::Tuning&) override { return true; }
  void NoteGarbage(Space, std::string_view, std::uint64_t) override {}
  bool HasUncommittedWrites() const override { return real_->HasUncommittedWrites(); }
  void Commit() override { real_->Commit(); }
  std::unique_ptr<storage::Reader> TakeSnapshot() override { return real_->TakeSnapshot(); }
  void Flush() override {}
  void Compact() override {}
  std::vector<storage::Statistic> Statistics() const override { return {}; }

  std::size_t CountBatches() const { return batches_.size(); }

  std::unique_ptr<storage::Engine> AsItWasAfter(std::size_t count) const {
    std::unique_ptr<storage::Engine> earlier = storage::OpenEngine({});
    for (std::size_t i = 0; i < count; ++i) earlier->Write(batches_[i]);
    earlier->Commit();
    return earlier;
  }

 private:
  std::unique_ptr<storage::Engine> real_ = storage::OpenEngine({});
  std::vector<storage::WriteBatch> batches_;
};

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
  RecordingEngine engine;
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
