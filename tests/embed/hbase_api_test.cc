#include <gmock/gmock.h>

#include <thread>

#include "client/hbase_client.h"
#include "gemel/gtest.h"

namespace gemel {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Key;
using testing::ThrowsMessage;

struct HbaseTables : Test {
  HbaseTables() { hbase.CreateTable("t", {{"brief", 1, 60}, {"f", 3}}); }

  std::vector<std::string> Keys(const Hbase::ScanOptions& options) const {
    std::vector<std::string> keys;
    for (const Hbase::Row& row : hbase.Scan("t", options)) keys.push_back(row.key);
    return keys;
  }

  Hbase hbase = db.ConnectHbase();
};

TEST_F(HbaseTables, KeepVersionsAndHideThemBehindMarkers) {
  for (const int at : {1, 2, 3}) hbase.Put("t", "r", {{"f:a", std::to_string(at)}}, at);
  EXPECT_EQ(hbase.Get("t", "r", {"f"}, 3).at("f:a"), (Hbase::Cell{"2", 2}));
  hbase.Delete("t", "r", {"f:a"}, 1);
  EXPECT_THAT(hbase.GetVersions("t", "r", "f:a", 9),
              ElementsAre(Hbase::Cell{"3", 3}, Hbase::Cell{"2", 2}));
  hbase.Delete("t", "r");
  EXPECT_THAT(hbase.Scan("t"), IsEmpty());
}

TEST_F(HbaseTables, ScanByPrefixInBothDirections) {
  for (const char* row : {"a", "b'", "b'1", "b(", "c"}) hbase.Put("t", row, {{"f:a", row}});
  EXPECT_THAT(Keys({.prefix = "b'"}), ElementsAre("b'", "b'1"));
  EXPECT_THAT(Keys({.prefix = "b'", .reversed = true}), ElementsAre("b'1", "b'"));
  // WHILE would end the scan if it were shown the row after the prefix.
  EXPECT_THAT(
      Keys({.prefix = "b'", .reversed = true, .filter = "WHILE RowFilter(!=, 'binary:b(')"}),
      ElementsAre("b'1", "b'"));
  EXPECT_THAT(Keys({.start = "b", .filter = "ValueFilter(!=, 'substring:1')", .limit = 2}),
              ElementsAre("b'", "b("));
}

TEST_F(HbaseTables, ScanMoreThanOneReplyHolds) {
  const std::string large(9 << 20, 'x');
  for (int row = 0; row < 10; ++row) hbase.Put("t", std::to_string(row), {{"f:a", large}});
  EXPECT_EQ(Keys({.limit = 9}).size(), 9);
  EXPECT_THAT(Keys({.start = "8", .limit = 9}), ElementsAre("8", "9"));
}

TEST_F(HbaseTables, UpdateAtomicallyFromSeveralThreads) {
  const auto count = [this] {
    const Hbase own = db.ConnectHbase();
    for (int i = 0; i < 50; ++i) own.Increment("t", "r", "f:n");
  };
  {
    const std::jthread one(count);
    const std::jthread other(count);
  }
  EXPECT_EQ(hbase.Increment("t", "r", "f:n", 0), 100);
  EXPECT_TRUE(hbase.CheckAndPut("t", "r", "f:s", "", "f:s", "a"));
  EXPECT_FALSE(hbase.CheckAndPut("t", "r", "f:s", "", "f:s", "z"));
  EXPECT_EQ(hbase.Append("t", "r", "f:s", "b"), "ab");
}

TEST_F(HbaseTables, FollowTheControls) {
  hbase.Put("t", "r", {{"brief:a", "1"}, {"f:a", "1"}});
  db.Snapshot("seeded");
  db.Advance(61s);
  EXPECT_THAT(hbase.Get("t", "r"), ElementsAre(Key("f:a")));
  hbase.Disable("t");
  EXPECT_FALSE(hbase.IsEnabled("t"));
  hbase.Drop("t");
  db.Restore("seeded");
  EXPECT_THAT(hbase.Describe("t"),
              ElementsAre(Hbase::Family{"brief", 1, 60}, Hbase::Family{"f", 3}));
  EXPECT_THAT(hbase.Get("t", "r"), ElementsAre(Key("brief:a"), Key("f:a")));
  db.Reset();
  EXPECT_THAT([&] { hbase.Get("t", "r"); }, ThrowsMessage<Error>(HasSubstr("TableNotFound")));
}

TEST(HbasePort, IsOpenOnlyIfAskedFor) {
  EXPECT_THROW(Instance({.engine = Engine::kMemory, .listen = true}).HbasePort(), Error);
  const Instance db({.engine = Engine::kMemory, .listen = true, .hbase_port = 0});
  client::HbaseClient(client::ConnectBySocket({"127.0.0.1", db.HbasePort()}))
      .CreateTable("t", {{"f"}});
  EXPECT_THAT(db.ConnectHbase().ListTables(), ElementsAre("t"));
}

}  // namespace
}  // namespace gemel
