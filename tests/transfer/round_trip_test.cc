// Seeded properties: what is exported and imported again is what there was, byte for byte.
#include <gtest/gtest.h>

#include <array>
#include <cmath>

#include "base/files.h"
#include "document_layer/bson/builder.h"
#include "document_layer/bson/decimal.h"
#include "instance/layers.h"
#include "transfer/export.h"
#include "transfer/import.h"
#include "wide_column_layer/types/notation.h"

namespace gemel::transfer {
namespace {

using bson::Value;

constexpr std::uint64_t kSeeds = 25;

/// Values that formats are apt to mistake.
class Generator {
 public:
  explicit Generator(std::uint64_t seed) : random_(seed) {}

  std::string_view Text() {
    constexpr auto kPieces = std::to_array<std::string_view>(
        {"a",          " ",        ",",   ";",  "\t",  "|",   "\"",  "'",     "\n",   "\r\n",
         "=",          "-",        "+",   "@",  "007", "12",  "1,5", ".",     "true", "NA",
         "2024-01-31", "1/2/2024", "[1]", "{}", "<&>", "é😀", "\\",  "Total", "\x01"});
    std::string& text = arena_.NewBuffer();
    for (auto left = random_.Below(4); left > 0; --left)
      text += kPieces[random_.Below(kPieces.size())];
    return text;
  }

  std::int64_t Long() { return static_cast<std::int64_t>(random_.Next()) >> random_.Below(64); }
  double Double() {
    const auto number =
        random_.OneIn(2) ? std::bit_cast<double>(random_.Next()) : Long() % 9999 / 8.0;
    return std::isnan(number) ? -std::numeric_limits<double>::infinity() : number;
  }

  static constexpr int kPlainKinds = 7;

  /// Those from kPlainKinds on are the ones that CSV does not keep.
  Value OfKind(std::uint64_t kind, int depth) {
    switch (kind) {
      case 0:
        return Text();
      case 1:
        return Value::Integer(Long());
      case 2:
        return Double();
      case 3:
        return random_.OneIn(2);
      case 4:
        return Value::Date(Long() >> 12);
      case 5:
        return arena_.Keep(Value(bson::Type::kObjectId, random_.Bytes(bson::kObjectIdSize)));
      case 6:
        return Parts(true, depth);
      case 7:
        return Parts(false, depth);
      case 8:
        return arena_.Keep(*bson::Decimal::Parse(fmt::format("{}E{}", Long(), Long() % 40)));
      case 9:
        return arena_.MakeBinary({0, random_.Bytes(random_.Below(5))});
      case 10:
        return arena_.MakeRegex({"^a\"", "im"});
      case 11:
        return Value::Timestamp(1 + random_.Below(9), 2);
      default:
        return random_.OneIn(2) ? Value::Null() : Value::MinKey();
    }
  }

  Value Any(int depth = 0) { return OfKind(random_.Below(13), depth); }

 private:
  Value Parts(bool is_array, int depth) {
    bson::Builder parts(arena_.NewBuffer());
    for (auto left = depth < 3 ? random_.Below(4) : 0; left > 0; --left) {
      is_array ? parts.Push(Any(depth + 1))
               : parts.Add(fmt::format("{}{}", Text(), left), Any(depth + 1));
    }
    return is_array ? parts.FinishArray() : parts.Finish();
  }

  SeededRandom random_;
  bson::Arena arena_;
};

template <Protocol Spoken>
class RoundTrip : public testing::Test {
 protected:
  /// Copies `from` to `to` by way of a file.
  void Copy(const std::string& from, const std::string& to, const std::string& file,
            std::optional<Format> format = {}) {
    const std::string path = folder_.path() / file;
    const auto ignore = [](const auto&...) {};
    const std::size_t count = Export(
        target, {.path = path, .overwrites = true, .place = {"test", from}, .format = format},
        ignore, ignore);
    ImportResult result;
    const auto complain = [](const std::string& text) { ADD_FAILURE() << text; };
    Import(target, {.paths = {path}, .place = {"test", to}}, {ignore, complain, ignore}, clock_,
           random_, result);
    EXPECT_EQ(result.loaded, count);
  }

 private:
  TemporaryFolder folder_;
  SystemClock clock_;
  SeededRandom random_{1};
  LayerInstance instance_{LayerSpeaking(Spoken), {}, clock_};

 protected:
  client::Target target{Spoken, [this] { return client::ConnectInProcess(instance_.service()); }};
};

class DocumentRoundTrip : public RoundTrip<Protocol::kMongodb> {
 protected:
  /// Stores documents whose fields `field_of(i)` gives.
  template <class FieldOf>
  void Fill(const std::string& name, const FieldOf& field_of) {
    std::string bytes;
    bson::Builder insert(bytes);
    insert.Add("insert", name);
    bson::Builder documents = insert.OpenArray("documents");
    for (int id = 0; id < 40; ++id) {
      bson::Builder record = documents.PushDocument();
      record.Add("_id", id);
      for (int i = 0; i < Generator::kPlainKinds; ++i)
        record.Add(fmt::format("={}", i), field_of(i));
      record.OpenDocument("inner").Add("a b", field_of(0));
    }
    documents.Finish();
    target.Mongo().Run("test", insert.Finish());
  }

  std::vector<std::string> Texts(const std::string& name) {
    std::vector<std::string> texts;
    ScanCollection(target, {"test", name}, {}, {},
                   [&](bson::Document record) { texts.push_back(bson::ToText(record)); });
    return texts;
  }

  void ExpectKept(const std::string& name, const std::string& file,
                  std::optional<Format> format = {}) {
    Copy(name, name + file, file, format);
    const std::vector<std::string> before = Texts(name);
    const std::vector<std::string> after = Texts(name + file);
    ASSERT_EQ(after.size(), before.size());
    for (std::size_t i = 0; i < before.size(); ++i) ASSERT_EQ(after[i], before[i]) << name << file;
  }
};

TEST_F(DocumentRoundTrip, JsonAndXmlKeepAnyDocument) {
  for (std::uint64_t seed = 0; seed < kSeeds; ++seed) {
    const std::string name = fmt::format("seed{}", seed);
    Generator generator(seed);
    Fill(name, [&](int) { return generator.Any(); });
    ExpectKept(name, "a.jsonl.gz");
    ExpectKept(name, "a.json", Format::kJsonArray);
    ExpectKept(name, "a.xml");
  }
}

TEST_F(DocumentRoundTrip, CsvKeepsColumnsOfOneType) {
  for (std::uint64_t seed = 0; seed < kSeeds; ++seed) {
    const std::string name = fmt::format("seed{}", seed);
    Generator generator(seed);
    Fill(name, [&](int kind) { return generator.OfKind(kind, 0); });
    ExpectKept(name, "a.csv");
    ExpectKept(name, "a.tsv");
  }
}

class TableRoundTrip : public RoundTrip<Protocol::kCql> {
 protected:
  void Create(const std::string& name) {
    client_.Query(
        fmt::format("CREATE TABLE test.{} (k text, c bigint, t text, d double, v varint, "
                    "m decimal, s timestamp, b blob, l frozen<list<text>>, PRIMARY KEY (k, c))",
                    name));
  }

  void Fill(const std::string& name, Generator generator) {
    using wide_column::Serialize;
    for (std::int64_t i = 0; i < 40; ++i) {
      std::string list = Serialize(1);
      wide_column::AppendBytes(list, generator.Text());
      // Its first byte keeps it in the shortest form.
      const auto varint = [&] {
        return "\x91" + Serialize(generator.Long()) + Serialize(generator.Long());
      };
      const std::array<std::string, 9> row{
          fmt::format("{}k", generator.Text()),
          Serialize(i),
          std::string(generator.Text()),
          Serialize(generator.Double()),
          varint(),
          Serialize<std::int32_t>(generator.Long() % 50) + varint().substr(0, 1 + i % 17),
          Serialize(generator.Long() >> 12),
          std::string(generator.Text()),
          list};
      const std::vector<client::CqlValue> values(row.begin(), row.end());
      client_.Query(
          fmt::format(
              "INSERT INTO test.{} (k, c, t, d, v, m, s, b, l) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
              name),
          {.values = values});
    }
  }

  std::vector<std::string> Cells(const std::string& name) {
    client::CqlReply reply = client_.Query("SELECT * FROM test." + name);
    std::vector<std::string> cells(reply.row_count() * reply.column_count());
    for (std::string& cell : cells) cell = reply.NextValue().value_or("null");
    return cells;
  }

  client::CqlClient client_ = target.Cql();
};

TEST_F(TableRoundTrip, EveryFormatKeepsEveryByte) {
  client_.Query(
      "CREATE KEYSPACE test WITH replication = {'class': 'SimpleStrategy', 'replication_factor': "
      "1}");
  for (std::uint64_t seed = 0; seed < kSeeds; ++seed) {
    const std::string name = fmt::format("seed{}", seed);
    Create(name);
    Fill(name, Generator(seed));
    for (const std::string extension : {"jsonl", "csv", "xml"}) {
      Create(name + extension);
      Copy(name, name + extension, "a." + extension);
      const std::vector<std::string> before = Cells(name);
      const std::vector<std::string> after = Cells(name + extension);
      ASSERT_EQ(after.size(), before.size());
      for (std::size_t i = 0; i < before.size(); ++i)
        ASSERT_EQ(after[i], before[i]) << name << extension;
    }
  }
}

}  // namespace
}  // namespace gemel::transfer
