#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <map>
#include <span>
#include <thread>

#include "base/files.h"
#include "client/mongo_client.h"
#include "client/server_uri.h"
#include "gemel/gtest.h"

namespace gemel {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

constexpr int kDuplicateKey = 11000;
constexpr int kMaxTimeExpired = 50;
constexpr int kUnavailable = 0x1000;
constexpr int kWriteTimeout = 0x1100;
constexpr int kReadTimeout = 0x1200;
constexpr int kInvalid = 0x2200;

auto FailsWith(int code) { return testing::Throws<Error>(testing::Property(&Error::code, code)); }

Cql MakeCarts(const Instance& db, int copies = 1) {
  Cql cql = db.ConnectCql();
  cql.Execute(
      "CREATE KEYSPACE shop WITH replication = {'class': 'SimpleStrategy', 'replication_factor': " +
      std::to_string(copies) + "}");
  cql.Execute("USE shop");
  cql.Execute("CREATE TABLE carts (id int PRIMARY KEY, item text)");
  return cql;
}

struct Documents : Test {
  Collection orders = db.GetCollection("shop", "orders");
};

TEST_F(Documents, KeepEveryKindOfValue) {
  const Value id = Document::FromJson(R"({"v": {"$oid": "65a000000000000000000001"}})")["v"];
  const Document order{{"_id", id},
                       {"n", std::int64_t{1} << 40},
                       {"price", 2.5},
                       {"paid", true},
                       {"note", nullptr},
                       {"at", Date(1234ms)},
                       {"raw", Bytes{std::string("\0\1", 2)}},
                       {"items", List{"milk", Document{{"eggs", 6}}}}};
  orders.Insert(order);
  EXPECT_EQ(orders.FindById(id), order);
  EXPECT_EQ(Document(orders.FindOne()->Fields()), order);
  EXPECT_EQ(order["items"].As<List>()[1].As<Document>()["eggs"].As<short>(), 6);
  EXPECT_THROW(order["n"].As<int>(), Error);
  EXPECT_THROW(Document::FromBson("nonsense"), Error);
  EXPECT_THROW((Document{{"bad", OtherBson{7, "short"}}}), Error);
}

TEST_F(Documents, AreFoundChangedAndDeleted) {
  std::vector<Document> many;
  many.reserve(300);
  for (int id = 0; id < 300; ++id) many.push_back({{"_id", id}, {"even", id % 2 == 0}});
  orders.InsertMany(many);
  EXPECT_EQ(orders.Find().ToVector(), many);
  EXPECT_THAT([&] { orders.Insert(many[0]); }, FailsWith(kDuplicateKey));

  EXPECT_EQ(orders.UpdateMany({{"even", true}}, {{"$set", Document{{"n", 2}}}}).modified, 150);
  EXPECT_EQ(orders.UpdateOne({{"_id", "new"}}, {{"n", 1}}, {{"upsert", true}}).upserted_id, "new");
  const Document total{{"_id", 0}, {"n", Document{{"$sum", "$n"}}}};
  EXPECT_EQ((*orders.Aggregate({{{"$group", total}}}).Next())["n"], 301);
  EXPECT_EQ(orders.DeleteMany({{"even", false}}), 150);
  EXPECT_EQ(orders.Count(), 151);
}

TEST_F(Documents, AnIdIsNeverAQueryEvenThroughAView) {
  orders.Insert({{"_id", 1}});
  db.RunCommand("shop", {{"create", "all"}, {"viewOn", "orders"}, {"pipeline", List()}});
  for (const Collection& source : {orders, db.GetCollection("shop", "all")}) {
    EXPECT_TRUE(source.FindById(1.0));
    EXPECT_FALSE(source.FindById(Document{{"$gt", 0}}));
  }
}

TEST_F(Documents, AStreamIsWokenByAnotherThreadAndEndsAtARestore) {
  Cursor changes = orders.Aggregate({{{"$changeStream", Document()}}});
  const std::jthread writer([&] { orders.Insert({{"_id", 1}}); });
  std::optional<Document> change;
  while (!change) change = changes.Next();
  EXPECT_EQ((*change)["operationType"], "insert");
  db.Reset();
  EXPECT_THROW(changes.Next(), Error);
}

TEST(Scripts, AMissingProgramIsNamed) {
  const Instance db({.engine = Engine::kMemory, .script_program = "/no/gemel-script"});
  const Collection orders = db.GetCollection("shop", "orders");
  orders.Insert({{"n", 1}});
  EXPECT_THAT([&] { orders.Count({{"$where", "this.n > 0"}}); },
              ThrowsMessage<Error>(HasSubstr("/no/gemel-script")));
}

using Tables = Test;

TEST_F(Tables, KeepEveryKindOfValue) {
  const Cql cql = MakeCarts(db);
  cql.Execute("CREATE TYPE place (city text, floor int)");
  cql.Execute(
      "CREATE TABLE kinds (k smallint PRIMARY KEY, a bigint, b boolean, c float, d blob, "
      "e timestamp, f uuid, g decimal, h list<text>, i map<text, int>, j tuple<int, text>, "
      "l place, m vector<float, 2>, n text)");
  const std::vector<Value> values{7,
                                  std::int64_t{1} << 40,
                                  true,
                                  0.5,
                                  Bytes{"\xff"},
                                  Date(99ms),
                                  "123e4567-e89b-42d3-a456-426614174000",
                                  "1.50",
                                  List{"b", "a"},
                                  Map{{"x", 1}, {"y", 2}},
                                  List{1, nullptr},
                                  Map{{"city", "Oslo"}, {"floor", 3}},
                                  List{1.0, 2.0},
                                  nullptr};
  cql.Execute(
      "INSERT INTO kinds (k,a,b,c,d,e,f,g,h,i,j,l,m,n) VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?)",
      values);
  EXPECT_EQ(cql.Execute("SELECT * FROM kinds").at(0).values(), values);
  EXPECT_THROW(cql.Execute("INSERT INTO kinds (k) VALUES (?)", {70'000}), Error);
  EXPECT_THAT([&] { cql.Execute("INSERT INTO kinds (k, n) VALUES (1, ?)", {5}); },
              FailsWith(kInvalid));
}

TEST_F(Tables, AStatementOutlivesAChangeOfSchemaAndOfKeyspace) {
  const Cql cql = MakeCarts(db);
  const Statement all = cql.Prepare("SELECT * FROM carts");
  for (int id = 0; id < 3; ++id) cql.Execute("INSERT INTO carts (id) VALUES (?)", {id});
  cql.Execute("ALTER TABLE carts ADD count int");
  cql.Execute("USE system");
  const Page first = cql.ExecutePage(all, {}, 2);
  EXPECT_THAT(first.rows.at(1).names(), ElementsAre("id", "count", "item"));
  EXPECT_EQ(cql.ExecutePage(all, {}, 2, first.next).rows.size(), 1);
}

TEST(Instances, AreIndependentAndKeepTheirFolder) {
  const TemporaryFolder folder;
  const Options options{.folder = folder.path() / "data"};
  Instance(options).GetCollection("shop", "orders").Insert({{"_id", 1}});
  const Instance again(options);
  EXPECT_EQ(again.GetCollection("shop", "orders").Count(), 1);
  EXPECT_EQ(Instance().GetCollection("shop", "orders").Count(), 0);
  EXPECT_THAT([&] { again.Reset(); }, ThrowsMessage<Error>(HasSubstr("--allow-test-controls")));
  EXPECT_THROW(Instance{options}, Error);
  EXPECT_THROW(again.MongoUri(), Error);
}

TEST(Instances, ShareTheirDataWithDrivers) {
  const Instance db({.listen = true});
  db.GetCollection("shop", "orders").Insert({{"_id", 1}});
  client::MongoClient driver(
      client::ConnectBySocket(client::ParseServerUri(db.MongoUri()).hosts.front()));
  const Document count{{"count", "orders"}};
  EXPECT_EQ(driver.Run("shop", client::MongoClient::Document(count.bson())).Get("n").integer(), 1);
}

struct Shape {
  const char* name;
  Options options;
};

/// The controls behave alike whatever is behind them.
class Controls : public Test, public testing::WithParamInterface<Shape> {
 protected:
  Controls() : Test(GetParam().options) {}

  Collection orders = db.GetCollection("shop", "orders");
  Cql cql = MakeCarts(db, std::max(GetParam().options.nodes, 1));
  Statement put = cql.Prepare("INSERT INTO carts (id, item) VALUES (?, ?)");
  Statement get = cql.Prepare("SELECT item FROM carts WHERE id = ?");
};

INSTANTIATE_TEST_SUITE_P(, Controls,
                         testing::Values(Shape{"lmdb", {.engine = Engine::kLmdb}},
                                         Shape{"rocksdb", {.engine = Engine::kRocksdb}},
                                         Shape{"listening", {.listen = true}},
                                         Shape{"cluster", {.nodes = 3}},
                                         Shape{"replica_set", {.replica_set = 3}},
                                         Shape{"sharded", {.shards = 2}}),
                         [](const auto& shape) { return shape.param.name; });

TEST_P(Controls, ThreadsLoseNoWrite) {
  constexpr int kThreads = 4;
  constexpr int kEach = 50;
  orders.Insert({{"_id", 0}, {"n", 0}});
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (int thread = 0; thread < kThreads; ++thread) {
    threads.emplace_back([&, thread] {
      for (int i = 0; i < kEach; ++i) {
        orders.UpdateOne({{"_id", 0}}, {{"$inc", Document{{"n", 1}}}});
        cql.Execute(put, {thread * kEach + i, "milk"}, Consistency::kAll);
      }
    });
  }
  threads.clear();
  EXPECT_EQ((*orders.FindById(0))["n"], kThreads * kEach);
  EXPECT_EQ(cql.Execute("SELECT count(*) FROM carts").at(0)[0], kThreads * kEach);
}

TEST_P(Controls, RestoreBringsBackSchemaAndData) {
  orders.CreateIndex({{"item", 1}}, {{"unique", true}});
  orders.Insert({{"_id", 1}, {"item", "milk"}});
  cql.Execute(put, {1, "milk"});
  db.Snapshot("seeded");
  for (int round = 0; round < 2; ++round) {
    orders.Drop();
    cql.Execute("DROP TABLE carts");
    cql.Execute("CREATE TABLE other (id int PRIMARY KEY)");
    db.Restore("seeded");
    EXPECT_THAT([&] { orders.Insert({{"item", "milk"}}); }, FailsWith(kDuplicateKey));
    EXPECT_EQ(cql.Execute(get, {1}, Consistency::kAll).at(0)["item"], "milk");
  }
  db.Reset();
  EXPECT_EQ(orders.Count(), 0);
  EXPECT_THAT([&] { cql.Execute(get, {1}); }, FailsWith(kInvalid));
  MakeCarts(db);
  EXPECT_THAT(cql.Execute(get, {1}), IsEmpty());
  EXPECT_THAT([&] { db.Restore("other"); }, ThrowsMessage<Error>(HasSubstr("no snapshot 'other'")));
}

TEST_P(Controls, AnySnapshotCanBeGoneBackTo) {
  db.Snapshot("empty");
  const bool holds = rc::check([&](const std::vector<std::pair<std::uint8_t, bool>>& steps) {
    db.Restore("empty");
    using Model = std::map<int, std::string>;
    Model now;
    std::map<std::string, Model> saved;
    for (const auto& [number, is_write] : std::span(steps).first(std::min<int>(steps.size(), 8))) {
      const std::string name = std::to_string(number % 3);
      const int id = number % 5;
      if (is_write) {
        now[id] = name;
        orders.UpdateOne({{"_id", id}}, {{"item", name}}, {{"upsert", true}});
        cql.Execute(put, {id, name}, Consistency::kAll);
      } else if (saved.try_emplace(name, now).second) {
        db.Snapshot(name);
      } else {
        db.Restore(name);
        now = saved[name];
      }
    }
    Model documents;
    Model rows;
    for (const Document& order : orders.Find()) {
      documents[order["_id"].As<int>()] = order["item"].As<std::string>();
    }
    for (const Row& row : cql.Execute("SELECT * FROM carts", {}, Consistency::kAll)) {
      rows[row["id"].As<int>()] = row["item"].As<std::string>();
    }
    RC_ASSERT(documents == now && rows == now);
  });
  EXPECT_TRUE(holds);
}

TEST_P(Controls, AdvanceExpiresDataUntilTheClockIsPutBack) {
  const auto now = std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
  orders.CreateIndex({{"at", 1}}, {{"expireAfterSeconds", 3600}});
  orders.Insert({{"at", now}});
  cql.Execute("INSERT INTO carts (id, item) VALUES (1, 'milk') USING TTL 3600");
  db.Snapshot("fresh");
  for (int round = 0; round < 2; ++round) {
    db.Advance(59min);
    EXPECT_EQ(orders.Count(), 1);
    EXPECT_EQ(cql.Execute(get, {1}).size(), 1);
    db.Advance(2min);
    EXPECT_EQ(orders.Count(), 0);
    EXPECT_THAT(cql.Execute(get, {1}), IsEmpty());
    db.Restore("fresh");
  }
}

TEST_P(Controls, AdvanceEndsGracePeriodsButMovesNoWriteTimestamp) {
  cql.Execute("DELETE FROM carts WHERE id = 1", {}, Consistency::kAll);
  db.Advance(11 * 24h);
  // With the tombstone purged, nothing hides an older write.
  cql.Execute("INSERT INTO carts (id, item) VALUES (1, 'old') USING TIMESTAMP 1");
  EXPECT_EQ(cql.Execute(get, {1}).size(), 1);

  cql.Execute(put, {2, "stamped by the server"});
  const Row row =
      cql.Execute("SELECT writetime(item), toTimestamp(now()) FROM carts WHERE id = 2")[0];
  const auto now = std::chrono::system_clock::now();
  EXPECT_LE(std::chrono::microseconds(row[0].As<std::int64_t>()), (now + 1s).time_since_epoch());
  EXPECT_GT(row[1].As<Date>(), now + 10 * 24h);
}

TEST_P(Controls, OnlyTheNextMatchingRequestsFail) {
  db.Fail({.verb = "insert", .on = "shop.orders", .times = 2});
  db.GetCollection("shop", "other").Insert({});
  for (int i = 0; i < 2; ++i) EXPECT_THAT([&] { orders.Insert({}); }, FailsWith(kMaxTimeExpired));
  orders.Insert({{"_id", 1}});
  EXPECT_EQ(orders.Count(), 1);
  db.Fail({}, "11600");
  EXPECT_THAT([&] { orders.FindById(1); }, FailsWith(11600));

  db.Fail({.api = Api::kCql, .times = 2});
  cql.Execute("SELECT * FROM system.local");
  EXPECT_THAT([&] { cql.Execute(put, {1, "milk"}); }, FailsWith(kWriteTimeout));
  EXPECT_THAT([&] { cql.Execute(get, {1}); }, FailsWith(kReadTimeout));
  db.Fail({.api = Api::kCql, .verb = "delete"}, "unavailable");
  EXPECT_THAT(cql.Execute(get, {1}), IsEmpty());
  EXPECT_THAT([&] { cql.Execute("DELETE FROM carts WHERE id = 1"); }, FailsWith(kUnavailable));
  EXPECT_THROW(db.Fail({.verb = "isnert"}), Error);
}

TEST_P(Controls, ADisconnectionOrADelayPasses) {
  db.Fail({}, "disconnect");
  db.Fail({.api = Api::kCql}, "disconnect");
  EXPECT_THAT([&] { orders.Insert({}); }, ThrowsMessage<Error>(HasSubstr("closed")));
  EXPECT_THAT([&] { cql.Execute(get, {1}); }, ThrowsMessage<Error>(HasSubstr("closed")));

  db.Delay({}, 30ms);
  db.Delay({.api = Api::kCql}, 30ms);
  const auto began = std::chrono::steady_clock::now();
  orders.Insert({});
  cql.Execute("INSERT INTO carts (id, item) VALUES (1, 'milk')");
  EXPECT_GE(std::chrono::steady_clock::now() - began, 60ms);
  EXPECT_EQ(orders.Count() + cql.Execute(get, {1}).size(), 2);
}

struct Ring : Test {
  Ring() : Test({.nodes = 3}) {}

  Cql cql = MakeCarts(db, 3);
  Statement put = cql.Prepare("INSERT INTO carts (id, item) VALUES (?, 'milk')");

  /// How many rows a node has itself.
  std::size_t CountOnNode3() {
    db.Control("stop node1 node2");
    const std::size_t count = cql.Execute("SELECT * FROM carts").size();
    db.Control("start node1 node2");
    return count;
  }
};

TEST_F(Ring, FailsOverAndResetMendsIt) {
  db.Stop("node1");
  EXPECT_THAT([&] { cql.Execute(put, {1}, Consistency::kAll); }, FailsWith(kUnavailable));
  cql.Execute(put, {1}, Consistency::kQuorum);
  db.Control("set loss 100%");
  db.Reset();
  EXPECT_THAT(MakeCarts(db, 3).Execute("SELECT * FROM carts", {}, Consistency::kAll), IsEmpty());
}

TEST_F(Ring, NoHintIsKeptOnceTheWindowHasPassed) {
  db.Stop("node3");
  cql.Execute(put, {1});
  db.Advance(4h);
  cql.Execute(put, {2});
  db.Start("node3");
  EXPECT_EQ(CountOnNode3(), 1);
}

TEST_F(Ring, AWriteThatWasUnderWayDoesNotOutliveARestore) {
  db.Snapshot("empty");
  db.Control("pause node3");
  cql.Execute(put, {1}, Consistency::kQuorum);
  db.Restore("empty");
  EXPECT_EQ(CountOnNode3(), 0);
  db.Control("add");
  EXPECT_THAT([&] { db.Restore("empty"); }, ThrowsMessage<Error>(HasSubstr("added or removed")));
}

TEST_F(Ring, KeepsSiblingsUntilAWriteHasSeenThem) {
  db.Put("carts", "7", "milk");
  db.Put("carts", "7", "eggs");
  const Siblings seen = db.Get("carts", "7");
  EXPECT_THAT(seen.values, ElementsAre("eggs", "milk"));
  db.Put("carts", "7", "both", {.context = seen.context});
  EXPECT_THAT(db.Get("carts", "7").values, ElementsAre("both"));
  db.Reset();
  EXPECT_THAT(db.Get("carts", "7").values, IsEmpty());
}

TEST(ReplicaSet, ACollectionFollowsThePrimaryAndResetMendsTheSet) {
  const Instance db({.engine = Engine::kMemory, .replica_set = 3});
  const Collection orders = db.GetCollection("shop", "orders");
  const auto primary = [&] { return db.RunCommand("admin", {{"hello", 1}})["me"]; };
  orders.Insert({{"_id", 1}});
  const Value first = primary();
  db.Stop("member1");
  orders.Insert({{"_id", 2}});
  EXPECT_NE(primary(), first);
  EXPECT_EQ(orders.Count(), 2);

  db.Reset();
  db.RunCommand("shop", {{"insert", "orders"},
                         {"documents", List{Document{{"_id", 1}}}},
                         {"writeConcern", Document{{"w", 3}, {"wtimeout", 10'000}}}});
  EXPECT_EQ(orders.Count(), 1);
}

}  // namespace
}  // namespace gemel
