#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/files.h"
#include "base/random.h"
#include "bench/referee.h"
#include "document_layer/bson/text.h"

namespace gemel::bench {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using Kind = Operation::Kind;

std::vector<std::string> Read(const std::string& name, std::string_view content) {
  const TemporaryFolder folder;
  WriteFileDurably(folder.path() / name, content);
  std::vector<std::string> texts;
  for (const std::string& record : ReadRecords(folder.path() / name, [](const auto&) {})) {
    texts.push_back(bson::ToText(bson::Document(record)));
  }
  return texts;
}

void ExpectRefusal(const std::string& name, std::string_view content, const std::string& cause) {
  EXPECT_THAT([&] { Read(name, content); }, ThrowsMessage<std::runtime_error>(HasSubstr(cause)));
}

TEST(Input, JsonReadsAlikeHoweverItIsLaidOut) {
  for (const char* content :
       {"{\"a\": 1}\n{\"a\": \"}\\\"\"}\n", "\xef\xbb\xbf{\"a\": 1}\r\n\r\n{\"a\": \"}\\\"\"}",
        "[\n  {\n    \"a\": 1\n  },\n  {\"a\": \"}\\\"\"}\n]\n",
        R"({"type": "FeatureCollection", "features": [{"a": 1}, {"a": "}\""}]})"}) {
    EXPECT_THAT(Read("data.json", content), ElementsAre("{a: 1}", R"({a: "}\""})")) << content;
  }
}

TEST(Input, BadJsonNamesItsLine) {
  ExpectRefusal("a.json", "{\"a\": 1}\n{\"a\": oops}\n", "a.json: line 2: ");
  ExpectRefusal("a.json", "[{\"a\": 1},\n 7]", "line 2: expected a JSON object");
  ExpectRefusal("a.json", "[{\"a\": 1}", "before its array is closed");
  ExpectRefusal("a.json", "{\"a\": 1}\n\n{\"a\": 1",
                "line 3: the object that starts here is never");
  ExpectRefusal("a.json", R"({"a": 1, "a": 2})", "'a' appears twice");
  ExpectRefusal("a.json", "[]", "holds no records");
}

TEST(Input, CsvReadsAlikeAsSpreadsheetsSaveIt) {
  for (const char* content :
       {"city,rain,code\nOslo,2.5,007\n\"Bo,; x\",3,8\n",
        "\xef\xbb\xbf\"city\",\"rain\",\"code\"\r\nOslo, 2.5 ,007\r\n\r\n\"Bo,; x\",3,8",
        "city;rain;code\nOslo;2,5;007\n\"Bo,; x\";3;8\n;;\n",
        "sep=|\ncity|rain|code\nOslo|2.5|007\nBo,; x|3|8\n",
        "city\train\tcode\rOslo\t2.5\t007\rBo,; x\t3\t8\r",
        "Rainfall,,\n\ncity,rain,code\nOslo,2.5,007,\n\"Bo,; x\",3,8\n"}) {
    EXPECT_THAT(Read("data.csv", content), ElementsAre(R"({city: "Oslo", rain: 2.5, code: "007"})",
                                                       R"({city: "Bo,; x", rain: 3.0, code: "8"})"))
        << content;
  }
}

TEST(Input, CsvKeepsEveryColumnAndLeavesOutMissingNumbers) {
  EXPECT_THAT(Read("data.csv", ",n,n,ok\nx,1,NA,TRUE\nNA,,2,false\n"),
              ElementsAre(R"({column_1: "x", n: Long(1), ok: true})",
                          R"({column_1: "NA", n_3: Long(2), ok: false})"));
}

TEST(Input, CsvTellsOfWhatItDecided) {
  std::vector<std::string> notes;
  ParseCsv("Title\nn,m\n1,1\n2,2\n(3)\n", [&](const auto& note) { notes.push_back(note); });
  EXPECT_THAT(notes, ElementsAre(HasSubstr("took line 2 as the header"),
                                 HasSubstr("line 5: a row with fewer cells"),
                                 HasSubstr("line 5: \"(3)\" is not a plain number")));
}

TEST(Input, BadCsvNamesItsLine) {
  ExpectRefusal("a.csv", "a,b\n\"x\ny\",1\n1,2,3\n", "line 4: this row has 3 cells");
  ExpectRefusal("a.csv", "a,b\n1,2\n\"3,4\n5,6\n", "line 3: a quote is never closed");
  ExpectRefusal("a.csv", "Oslo,2.5\nBergen,9.5\n", "line 1: this looks like data");
  ExpectRefusal("a.csv", "city\nMalm\xf6\n", "line 2: this is not UTF-8");
}

TEST(Input, DamagedFilesAreReadOrRefused) {
  SeededRandom random(1);
  int refused = 0;
  for (int round = 0; round < 2000; ++round) {
    const bool is_json = random.OneIn(2);
    std::string text =
        is_json ? R"([{"a": {"b": [1, "x"]}}, {"a": 2.5}])" : "a,b\n1,\"x\"\n2.5,y\n";
    for (int i = 0; i < 2; ++i) text[random.Below(text.size())] = "{}[]\",\\;\n1"[random.Below(10)];
    try {
      const Records records = is_json ? ParseJson(text) : ParseCsv(text, [](const auto&) {});
      EXPECT_LE(records.size(), text.size());
    } catch (const InputError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 0);
  EXPECT_LT(refused, 2000);
}

Dataset Weather() {
  return Dataset(ParseJson(R"({"_id": "x", "at": {"km": 1}, "mixed": 1, "tags": ["a"]}
                              {"_id": "y", "at": {"km": 2.5}, "mixed": "one"})"));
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
