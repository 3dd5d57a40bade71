#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "bench/referee.h"
#include "document_layer/bson/text.h"

namespace gemel::bench {
namespace {

using Kind = Operation::Kind;

Dataset Weather() {
  return Dataset({bson::FromJson(R"({"_id": "x", "at": {"km": 1}, "mixed": 1, "tags": ["a"]})"),
                  bson::FromJson(R"({"_id": "y", "at": {"km": 2.5}, "mixed": "one"})")});
}

TEST(Dataset, GivesAColumnToEachFieldOfOnePlainType) {
  const Dataset dataset = Weather();
  ASSERT_EQ(dataset.columns().size(), 2);
  EXPECT_EQ(dataset.columns()[0].path, "__id");
  EXPECT_EQ(dataset.columns()[1].type, bson::Type::kDouble);
  EXPECT_EQ(dataset.SummedPath(), "at.km");
}

TEST(Referee, CatchesEachKindOfWrongAnswer) {
  const Dataset dataset = Weather();
  Referee referee(dataset);
  referee.Judge({Kind::kUpdate, 1}, {});
  const std::uint64_t digest = DigestRecord(dataset.record(1));

  EXPECT_NO_THROW(referee.Judge({Kind::kAudit, 1}, {.records = {{1, 1, digest}}}));
  EXPECT_THROW(referee.Judge({Kind::kAudit, 1}, {.records = {{1, 1, digest + 1}}}), WrongAnswer);
  EXPECT_THROW(referee.Judge({Kind::kRead, 1}, {.records = {{1, 0}}}), WrongAnswer);
  EXPECT_THROW(referee.Judge({Kind::kRead, 0}, {}), WrongAnswer);
  EXPECT_THROW(referee.Judge({Kind::kScan, 0, 2}, {.records = {{1, 1}, {0, 0}}}), WrongAnswer);

  EXPECT_NO_THROW(referee.Judge({Kind::kAggregate}, {.buckets = {{0, 2, 3.5}}}));
  EXPECT_THROW(referee.Judge({Kind::kAggregate}, {.buckets = {{0, 2, 3.4}}}), WrongAnswer);
  EXPECT_THROW(referee.Judge({Kind::kAggregate}, {.buckets = {{0, 1, 3.5}}}), WrongAnswer);
}

}  // namespace
}  // namespace gemel::bench
