// Faults are planted through the engine, below the layers, so the files themselves stay sound.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "../wide_column_layer/run_statement.h"
#include "document_layer/bson/text.h"
#include "document_layer/database.h"
#include "document_layer/store/layout.h"
#include "instance/layers.h"
#include "server/check_folder.h"
#include "storage/data_folder.h"
#include "wide_column_layer/hbase/database.h"

namespace gemel::server {
namespace {

using storage::EngineKind;
using storage::kDefaultSpace;
using storage::KeyRange;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

struct Entry {
  std::string key;
  std::string value;
};

class CheckTest : public testing::TestWithParam<EngineKind> {
 protected:
  void Open(const Layer& layer) {
    const std::vector<storage::EngineChoice> choices{{kDocumentLayer.name, {}, GetParam()},
                                                     {kWideColumnLayer.name, {}, GetParam()}};
    const storage::DataFolder folder(scratch.path(), choices);
    const storage::EngineOptions options{
        .kind = GetParam(), .folder = folder.FolderOf(layer.name), .merge = layer.merge};
    engine = storage::OpenEngine(options);
    storage::ListInManifest(scratch.path(), options);
  }

  Entry FirstUnder(std::string_view prefix) const {
    const auto cursor = engine->Scan(kDefaultSpace, KeyRange::WithPrefix(prefix));
    cursor->SeekToFirst();
    EXPECT_TRUE(cursor->valid());
    return {std::string(cursor->key()), std::string(cursor->value())};
  }

  void Put(const Entry& entry) {
    storage::WriteBatch batch;
    batch.Put(kDefaultSpace, entry.key, entry.value);
    engine->Write(batch);
  }

  void Erase(const Entry& entry) {
    storage::WriteBatch batch;
    batch.Erase(kDefaultSpace, entry.key);
    engine->Write(batch);
  }

  std::vector<std::string> Faults() {
    engine->Commit();
    std::vector<std::string> faults;
    CheckFolder(scratch.path(), [&](const CheckedPart& part) { faults = part.findings.faults; });
    return faults;
  }

  TemporaryFolder scratch;
  SystemClock clock;
  SeededRandom random{1};
  std::unique_ptr<storage::Engine> engine;
};

TEST_P(CheckTest, FindsFaultsOfDocuments) {
  using namespace document;
  Open(kDocumentLayer);
  Database database(*engine, clock, random);
  for (const char* command :
       {R"({createIndexes: "c", indexes: [{key: {a: 1}, name: "by_a"}]})",
        R"({insert: "c", documents: [{_id: "first", a: [1, 2]}, {_id: "second", a: 3}]})"}) {
    const std::string bytes = bson::FromText(command);
    database.Run("db", bson::Document(bytes));
  }
  EXPECT_THAT(Faults(), IsEmpty());

  // Ids count up from the collection's, through that of its _id index.
  const Entry entry = FirstUnder(IndexPrefix(3));
  Erase(entry);
  EXPECT_THAT(Faults(), ElementsAre(R"(db.c: the index by_a lacks an entry for _id "first")"));
  Put(entry);

  const Entry stray{entry.key + "x", entry.value};
  Put(stray);
  EXPECT_THAT(Faults(), ElementsAre(HasSubstr("by_a has an entry that no document calls for")));
  Erase(stray);

  const Entry cut_short{RecordKey(1, 9), FirstUnder(RecordPrefix(1)).value.substr(0, 9)};
  Put(cut_short);
  EXPECT_THAT(Faults(), ElementsAre(HasSubstr("cannot be read: invalid BSON")));
  Erase(cut_short);

  Put({IndexPrefix(9) + "x", entry.value});
  EXPECT_THAT(Faults(), ElementsAre(HasSubstr("belong to no index")));
}

TEST_P(CheckTest, FindsFaultsOfRows) {
  using namespace wide_column;
  Open(kWideColumnLayer);
  Database database(*engine, clock, random);
  const auto run = [&](const std::string& statement) {
    int pauses = 0;
    RunStatement(database, statement, /*page_size=*/100, pauses);
  };
  run("CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}");
  run("CREATE TABLE t (k int PRIMARY KEY, a text, b text)");
  run("CREATE INDEX by_a ON t (a)");
  run("CREATE MATERIALIZED VIEW v AS SELECT * FROM t WHERE a IS NOT NULL AND k IS NOT NULL "
      "PRIMARY KEY (a, k)");
  run("INSERT INTO t (k, a, b) VALUES (1, 'old', 'one')");
  const TablePtr table = database.node().catalog().GetTable("ks", "t");
  const std::string view = Serialize(database.node().catalog().GetTable("ks", "v")->id);
  const Entry old_view_row = FirstUnder(view);
  // It leaves an index entry for 'old', as Cassandra does.
  run("UPDATE t SET a = 'new' WHERE k = 1");
  const Entry view_row_with_old_value = FirstUnder(view);
  run("UPDATE t SET b = 'two' WHERE k = 1");
  EXPECT_THAT(Faults(), IsEmpty());

  const Entry entry = FirstUnder(Serialize(table->indexes.at("by_a").id));
  Erase(entry);
  EXPECT_THAT(Faults(), ElementsAre("ks.t: the index by_a lacks an entry for (1)"));
  Put(entry);

  const Entry stray{entry.key + "x", entry.value};
  Put(stray);
  EXPECT_THAT(Faults(), ElementsAre(HasSubstr("by_a has an entry that no row can have made")));
  Erase(stray);

  const Entry view_row = FirstUnder(view);
  Erase(view_row);
  EXPECT_THAT(Faults(), ElementsAre("ks.v: the view lacks the row (1) of its table"));
  Put(view_row_with_old_value);
  EXPECT_THAT(Faults(), ElementsAre("ks.v: the view has another b than its table in ('new', 1)"));
  Put(view_row);

  Put(old_view_row);
  EXPECT_THAT(Faults(),
              ElementsAre("ks.v: the view has the row ('old', 1), which its table does not"));
  Erase(old_view_row);

  Entry row = FirstUnder(Serialize(table->id));
  row.value.pop_back();
  Put(row);
  EXPECT_THAT(Faults(), ElementsAre(HasSubstr("ks.t: the row under")));
}

TEST_P(CheckTest, FindsFaultsOfHbaseCells) {
  Open(kHbaseLayer);
  hbase::Database database(*engine, clock);
  database.CreateTable("t", {{.name = "f"}});
  const hbase::Store& store = database.GetTable("t").stores.front();
  storage::WriteBatch cells;
  hbase::AddEntry(cells, store.PrefixOf("row"), "column", 1, 1, "value");
  hbase::AddEntry(cells, store.PrefixOf("row"), std::nullopt, 2, 2, std::nullopt);
  engine->Write(cells);
  EXPECT_THAT(Faults(), IsEmpty());

  Put({store.PrefixOf("row") + "x", ""});
  Put({hbase::Store{.id = store.id + 1}.PrefixOf("row"), ""});
  EXPECT_THAT(Faults(), ElementsAre(HasSubstr("t: the cell under"), HasSubstr("to no table")));
}

INSTANTIATE_TEST_SUITE_P(Engines, CheckTest,
                         testing::Values(EngineKind::kLmdb, EngineKind::kRocksdb),
                         [](const auto& engine) { return std::string(EngineName(engine.param)); });

}  // namespace
}  // namespace gemel::server
