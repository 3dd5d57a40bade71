// Files as people save them.
#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/files.h"
#include "base/random.h"
#include "document_layer/bson/text.h"
#include "document_layer/bson/validate.h"
#include "transfer/read/record_file.h"

namespace gemel::transfer {
namespace {

using namespace std::string_view_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

struct Outcome {
  /// In shell notation.
  std::vector<std::string> records;
  std::vector<std::string> complaints;
  std::vector<std::string> notes;
};

class Read : public testing::Test {
 protected:
  Outcome File(const std::string& name, std::string_view content) {
    const std::string path = folder_.path() / name;
    std::filesystem::remove(path);
    FileHandle(path, O_WRONLY | O_CREAT).Write(content);
    Outcome outcome;
    RecordFile file(
        path, options, [&](const auto& note) { outcome.notes.push_back(note); }, [](double) {});
    const auto take = [&](bson::Document record, std::size_t) {
      outcome.records.push_back(bson::ToText(bson::Validate(record.bytes())));
    };
    const auto reject = [&](std::size_t line, std::string_view cause) {
      outcome.complaints.emplace_back(BadFile(line, cause).what());
    };
    try {
      file.Read({take, reject}, true);
    } catch (const BadFile& error) {
      outcome.complaints.emplace_back(error.what());
    }
    return outcome;
  }

  /// The records of a file that has no fault.
  std::vector<std::string> Clean(std::string_view content, const std::string& name = "data") {
    const Outcome outcome = File(name, content);
    EXPECT_THAT(outcome.complaints, IsEmpty()) << content;
    return outcome.records;
  }

  void ExpectRefusal(std::string_view content, const std::string& cause) {
    const Outcome outcome = File("data", content);
    EXPECT_THAT(outcome.complaints, ElementsAre(HasSubstr(cause))) << content;
    EXPECT_THAT(outcome.records, IsEmpty()) << content;
  }

  ReadOptions options;

 private:
  TemporaryFolder folder_;
};

TEST_F(Read, JsonAlikeHoweverItIsLaidOut) {
  for (const char* content :
       {"{\"a\": 1}\n{\"a\": \"}\\\"\"}\n", "\xef\xbb\xbf{\"a\": 1}\r\n\r\n{\"a\": \"}\\\"\"}",
        "[\n  {\n    \"a\": 1\n  },\n  {\"a\": \"}\\\"\",},\n]\n",
        "/* 1 */\n{\"a\": NumberInt(1)}\n// two\n{\"a\": \"}\\\"\"}",
        "[{\"a\": /* } */ 1 // 5\" {\n}, {\"a\": \"}\\\"\"}]",
        R"({"type": "FeatureCollection", "features": [{"a": 1}, {"a": "}\""}], "bbox": [1]})"}) {
    EXPECT_THAT(Clean(content), ElementsAre("{a: 1}", R"({a: "}\""})")) << content;
  }
}

TEST_F(Read, JsonListsInsideAnObject) {
  EXPECT_THAT(Clean(R"({"features": [{"type": "Feature"}], "type": "FeatureCollection"})"),
              ElementsAre(R"({type: "Feature"})"));
  EXPECT_THAT(Clean(R"({"features": ["abs"]})"), ElementsAre(R"({features: ["abs"]})"));
  EXPECT_THAT(File("a", R"({"no": [], "data": [{"a": 1}]})").notes,
              ElementsAre(HasSubstr(R"(--records "data")")));
  options.records = "data";
  EXPECT_THAT(Clean(R"({"page": {"data": [0]}, "data": [{"a": 1}]})"), ElementsAre("{a: 1}"));
  ExpectRefusal(R"({"rows": []})", "no array named \"data\"");
}

TEST_F(Read, EachFormOfExtendedJson) {
  for (const char* content : {
           R"({"d": {"$date": {"$numberLong": "1000"}}, "n": {"$numberLong": "5"},
               "b": {"$binary": {"base64": "AP8=", "subType": "00"}},
               "r": {"$regularExpression": {"pattern": "^a", "options": "i"}}})",
           R"({"d": {"$date": "1970-01-01T01:00:01+01:00"}, "n": {"$numberLong": "5"},
               "b": {"$type": "00", "$binary": "AP8="}, "r": {"$options": "i", "$regex": "^a"}})",
           R"({"d": {"$date": 1000}, "n": NumberLong(5), "b": {"$binary": "AP8=", "$type": "00"},
               "r": {"$regex": "^a", "$options": "i"}})",
       }) {
    EXPECT_THAT(Clean(content), ElementsAre(R"({d: Date("1970-01-01T00:00:01Z"), n: Long(5), )"
                                            R"(b: Binary(0, "00ff"), r: /^a/i})"));
  }
  ExpectRefusal(R"({"_id": {"$oid": "12"}})", "\"12\" is not a valid $oid");
  ExpectRefusal(R"({"d": {"$date": "2023-02-30T00:00:00Z"}})", "not a valid $date");
}

TEST_F(Read, JsonNumbersKeepTheirDigits) {
  EXPECT_THAT(
      Clean(R"({"n": [2147483648, 18446744073709551616, 1.0, -1e3, NaN, -Infinity,
                              12345678901234567890123456789012345678901]})"),
      ElementsAre(R"({n: [Long(2147483648), Decimal("18446744073709551616"), 1.0, -1000.0, )"
                  R"(NaN, -Infinity, "12345678901234567890123456789012345678901"]})"));
}

TEST_F(Read, ABadJsonRecordCostsNoOther) {
  for (const std::string bad :
       {R"({"a": oops})", R"({"a": "cut)", R"({"a":)", R"({"a": 1)", R"({"a": [1,)", "7",
        R"({"a": 1, "a": 2})", "{\"a\": \"\xff\"}", R"({"a": "\udc00"})", R"({"\u0000": 1})"}) {
    for (const std::string& content : {"{\"n\": 1}\n" + bad + "\n{\"n\": 3}\n{\"n\": 4}",
                                       "[{\"n\": 1},\n " + bad + ",\n {\"n\": 3},\n {\"n\": 4}]"}) {
      const Outcome outcome = File("a.json", content);
      EXPECT_THAT(outcome.records, ElementsAre("{n: 1}", "{n: 3}", "{n: 4}")) << content;
      EXPECT_THAT(outcome.complaints, ElementsAre(HasSubstr("line 2: "))) << content;
    }
  }
  EXPECT_THAT(File("a", "[{\"a\": 1}").complaints, ElementsAre(HasSubstr("array is closed")));
  ExpectRefusal("{\"a\":" + std::string(300, '[') + std::string(300, ']') + '}',
                "nested more than");
}

TEST_F(Read, CsvAlikeAsSpreadsheetsSaveIt) {
  for (const char* content :
       {"city,rain,code\nOslo,2.5,007\n\"Bo,; x\",3,8\n",
        "\xef\xbb\xbf\"city\",\"rain\",\"code\"\r\nOslo, \"2.5\" ,007\r\n\r\n\"Bo,; x\",3,8",
        "city,rain,code\n\"Oslo\",\"2.5\",\"007\"\n\"Bo,; x\",\"3\",\"8\"\n",
        "city;rain;code\nOslo;2,5;007\n\"Bo,; x\";3;8\n;;\n",
        "city,rain,code\nOslo,\"2,5\",007\n\"Bo,; x\",3,8\n",
        "sep=|\ncity|rain|code\nOslo|2.5|007\nBo,; x|3|8\n",
        "city\train\tcode\rOslo\t2.5\t007\rBo,; x\t3\t8\r",
        "Rainfall,,\n\ncity,rain,code\nOslo,2.5,007,\n\"Bo,; x\",3,8\n",
        "Rain\nSaved,today\ncity,rain,code,\nOslo,2.5,007\n\"Bo,; x\",3,8\n",
        "city,rain,code\nOslo,2.5,007\n\"Bo,; x\",3,8\nTotal,5.5,\n"}) {
    EXPECT_THAT(Clean(content), ElementsAre(R"({city: "Oslo", rain: 2.5, code: "007"})",
                                            R"({city: "Bo,; x", rain: 3.0, code: "8"})"))
        << content;
  }
}

TEST_F(Read, WhatStandsAroundATableIsLeftOutWithANote) {
  for (const char* content : {
           "# Saved, by hand, today\n# Second, line\nname,n\nA,1\nB,2\n",
           "Stock,2024\n\nname,n\nA,1\nB,2\n",
           "name,n\nA,1\nB,2\n,\nAll figures are rounded,\nCounted in May,\n",
           "name,n\nA,1\nB,2\nSource: the census\n",
           "name,n\nA,1\nB,2\nTotal,3\n\nAll figures are rounded\n",
           "name,n\nA,1\n\xef\xbb\xbfname,n\nB,2\n",
       }) {
    EXPECT_THAT(Clean(content), ElementsAre(R"({name: "A", n: 1})", R"({name: "B", n: 2})"));
    EXPECT_THAT(File("data", content).notes, testing::Contains(HasSubstr("left out")));
  }
}

TEST_F(Read, SparseRecordsAreNoNotes) {
  for (const char* content :
       {"name,n\nA,1\nB,2\nC c,\n", "name,n\nA,1\nB,2\n\nC,\n", "name,n\nA,1\n\nB,\nC,3\n",
        "name,n\n\nA,1\n\nB,2\n\nC c,\n", "name,n\nA,unknown\nB,2\nC,3\n"}) {
    EXPECT_EQ(Clean(content).size(), 3) << content;
  }
  EXPECT_THAT(File("a", "name,n\nA,1\nB,2\nCut").complaints, ElementsAre(HasSubstr("line 4: ")));
}

TEST_F(Read, NoRecordIsTakenForTheHeader) {
  for (const char* content : {"Ann,30,Oslo\nBob,41,Rome\n", "Ann,2024-01-02\nBob,2024-01-03\n",
                              "Ann,1990\nBob,1985\n", "7,Ann,3\n8,Bob,5\n", "a,true\nb,false\n"}) {
    ExpectRefusal(content, "line 1: this looks like data");
  }
  ExpectRefusal("Title,,\n,,\nAnn,30,Oslo\nBob,41,Rome\n", "line 3: this looks like data");
  ExpectRefusal("Who,Size,Size\nname,kg,cm\nA,1,2\nB,3,4\n", "--header 1 or --header 2");
  for (const char* content :
       {"land,2023,2024\nA,5,6\n", "land,1,2,3\nA,5,6,9\n", "land,\"7\"\nA,5\n", "land,,\nA,5,6\n",
        "land,2024-01-01,2024-01-02\nA,5,6\n"}) {
    EXPECT_EQ(Clean(content).size(), 1) << content;
  }
}

TEST_F(Read, MarksOfTextHoldForTheWholeColumn) {
  for (const char* content :
       {"zip,n\n\"02134\",\"1\"\n90210,2\n", "zip,n\n=\"02134\",1\n90210,2\n"}) {
    EXPECT_THAT(Clean(content), ElementsAre(R"({zip: "02134", n: 1})", R"({zip: "90210", n: 2})"));
  }
  EXPECT_THAT(Clean("zip,n\n\"90210\",1\n"), ElementsAre(R"({zip: "90210", n: 1})"));
}

TEST_F(Read, GroupedDigitsAndCodes) {
  EXPECT_THAT(Clean("fr;ch;phone;part\n1 234,5;1'234.5;912 345 678;12E3\n"),
              ElementsAre(R"({fr: 1234.5, ch: 1234.5, phone: "912 345 678", part: "12E3"})"));
}

TEST_F(Read, Encodings) {
  const auto malmo = ElementsAre(R"({c: "ö€"})");
  EXPECT_THAT(Clean("\xff\xfe\x63\0\n\0\xf6\0\xac\x20"sv), malmo);
  EXPECT_THAT(Clean("\xfe\xff\0\x63\0\n\0\xf6\x20\xac"sv), malmo);
  EXPECT_THAT(Clean("<?xml version='1.0' encoding='windows-1252'?><l><r><c>\xf6\x80</c></r></l>"),
              malmo);
  ExpectRefusal("c\nx\n\xf6\x80", "line 3: this is not UTF-8");
  ExpectRefusal("c\0\n\0"sv, "utf-16le");
  ExpectRefusal("PK\3\4", "zip archive");
  options.encoding = "windows-1252";
  EXPECT_THAT(Clean("c\n\xf6\x80"), malmo);
}

TEST_F(Read, DatesHoweverTheyAreSpelt) {
  for (const std::string date :
       {"2024-01-31", "2024/1/31", "31/01/2024", "1/31/2024", "31.01.2024", "31 Jan 2024",
        "31-JAN-2024", "January 31, 2024", "1/31/2024 12:00 AM", "2024-01-30T19:00:00-05:00"}) {
    EXPECT_THAT(Clean("n;d\n1;" + date), ElementsAre(R"({n: 1, d: Date("2024-01-31T00:00:00Z")})"));
  }
  EXPECT_THAT(Clean("d\n2023-02-30"), ElementsAre(R"({d: "2023-02-30"})"));
}

TEST_F(Read, WhatHasTwoReadingsIsSettledByTheFileOrTheUser) {
  ExpectRefusal("d\n01/01/2024\n01/02/2024", "line 3: \"01/02/2024\" in column \"d\" may have");
  ExpectRefusal("a,n\nx,\"1,234\"", "--decimal");
  ExpectRefusal("a;n\nx;1.234", "--decimal");
  EXPECT_THAT(Clean("a,b\n01/02/2024,13/02/2024").front(), HasSubstr("a: Date(\"2024-02-01"));
  EXPECT_THAT(Clean("a;b\n1.234;0,5"), ElementsAre("{a: 1234, b: 0.5}"));
  EXPECT_THAT(Clean("a,b\n\"1,234\",\"1,234.5\""), ElementsAre("{a: 1234, b: 1234.5}"));

  options.date_order = DateOrder::kMonthFirst;
  options.decimal_mark = DecimalMark::kComma;
  EXPECT_THAT(Clean("d,n\n01/02/24,\"1,234\""),
              ElementsAre(R"({d: Date("2024-01-02T00:00:00Z"), n: 1.234})"));
}

TEST_F(Read, AColumnIsJudgedByAllOfItsCells) {
  std::string zips = "zip\n";
  for (int i = 0; i < 200'000; ++i) zips += "90210\n";
  const std::vector<std::string> records = Clean(zips + "02134");
  EXPECT_EQ(records.front(), R"({zip: "90210"})");
  EXPECT_EQ(records.back(), R"({zip: "02134"})");

  EXPECT_THAT(Clean("big,phone,ip\n18446744073709551616,+4712345678,192.168.100.200"),
              ElementsAre(R"({big: Decimal("18446744073709551616"), phone: "+4712345678", )"
                          R"(ip: "192.168.100.200"})"));
}

TEST_F(Read, CsvKeepsEveryColumnAndTellsOfWhatItDecided) {
  const Outcome outcome =
      File("a.csv", "Title\n,n,n,a.b,No.\nx,1,NA,TRUE,1\nNA,,2,false,2\nTotal,,7,,(3)\n");
  EXPECT_THAT(outcome.records, ElementsAre(R"({column_1: "x", n: 1, a: {b: true}, "No.": "1"})",
                                           R"({column_1: "NA", n_3: 2, a: {b: false}, "No.": "2"})",
                                           R"x({column_1: "Total", n_3: 7, "No.": "(3)"})x"));
  EXPECT_THAT(
      outcome.notes,
      ElementsAre(HasSubstr("took line 2 as the header"), HasSubstr("a second column \"n\""),
                  HasSubstr("adds up no column"), HasSubstr("line 3: \"NA\""),
                  HasSubstr("line 5: \"(3)\" in column \"No.\" is not a plain number")));
}

TEST_F(Read, NumbersThatMeanSomethingElseArePointedOut) {
  constexpr std::string_view kSheet = "Start date,price\n45322.5,$1.50\n45323,$20";
  EXPECT_THAT(File("a.csv", kSheet).notes,
              ElementsAre(HasSubstr("serial-date"), HasSubstr("unit")));
  options.type_of = [](const std::string& name) {
    return name == "price" ? CellType::kText : CellType::kSerialDate;
  };
  EXPECT_THAT(Clean(kSheet).front(), HasSubstr("2024-01-31T12:00:00Z"));
}

TEST_F(Read, ABadCsvRowCostsNoOther) {
  options.type_of = [](const std::string& name) {
    return name == "n" ? std::optional(CellType::kInteger) : std::nullopt;
  };
  for (const std::string bad : {"x,2,3", "x", "\"x,2", "x,two"}) {
    const Outcome outcome =
        File("a.csv", "a,n\r\n\"y\r\ny\",01\r\n" + bad + "\r\n5\" nail,3\r\n\"z\",4");
    EXPECT_THAT(outcome.records, ElementsAre(R"({a: "y\x0d\ny", n: 1})", R"({a: "5\" nail", n: 3})",
                                             R"({a: "z", n: 4})"));
    EXPECT_THAT(outcome.complaints, ElementsAre(HasSubstr("line 4: "))) << bad;
  }
}

TEST_F(Read, CsvWithNoHeader) {
  ExpectRefusal("Oslo,2.5\nBergen,9.5\n", "line 1: this looks like data");
  options.columns = {"city", "rain"};
  EXPECT_THAT(Clean("Oslo,2.5\n"), ElementsAre(R"({city: "Oslo", rain: 2.5})"));
}

TEST_F(Read, Xml) {
  const std::string books = R"(<book id="7"><tag>a</tag><zip>90210</zip><tag>&lt;b</tag></book>
      <book><tag><![CDATA[c]]></tag><zip>02134</zip><price unit="kr">9.5</price></book>)";
  const auto records =
      ElementsAre(R"({"@id": 7, tag: ["a", "<b"], zip: "90210"})",
                  R"({tag: ["c"], zip: "02134", price: {"@unit": "kr", "#text": 9.5}})");
  EXPECT_THAT(Clean("<books>" + books + "</books>"), records);
  EXPECT_THAT(Clean("<a><b>1</b><c/></a>"), ElementsAre("{b: 1, c: null}"));
  options.records = "book";
  EXPECT_THAT(Clean("<shop><name/><shelf>" + books + "</shelf></shop>"), records);
}

TEST_F(Read, XmlOpensNothingElse) {
  EXPECT_THAT(Clean("<!DOCTYPE a SYSTEM 'absent.dtd' [<!ENTITY e 'x'>]><a><b>&e;</b></a>"),
              ElementsAre(R"({b: "x"})"));
  ExpectRefusal("<!DOCTYPE a [<!ENTITY e SYSTEM 'data'>]><a><b>&e;</b></a>", "another file");
  ExpectRefusal("<!DOCTYPE a SYSTEM 'absent.dtd'><a><b>&nbsp;</b></a>", "needs a DTD");
  ExpectRefusal("<a><b><c>1</c></b>\n<b></a>", "line 2: invalid XML");

  std::string bomb = "<!DOCTYPE a [<!ENTITY e0 'ha'>";
  for (int i = 0; i < 40; ++i) bomb += fmt::format("<!ENTITY e{0} '&e{1};&e{1};'>", i + 1, i);
  ExpectRefusal(bomb + "]><a>&e40;</a>", "amplification");
}

TEST_F(Read, DamagedFilesAreReadOrRefused) {
  constexpr std::string_view kDamage = "{}[]<>/\",\\;\n1'$";
  constexpr int kRounds = 3000;
  const std::array<std::string, 3> samples{
      R"([{"a": {"b": [1, "x"]}}, {"a": {"$date": 5}}, {"features": [{"type": "Feature"}]}])",
      "a,b.c\n1,\"x\"\n2.5,[1]\nTotal,3.5\n", "<l><r a='1'><b>2</b></r><r><b>x</b><b/></r></l>"};
  SeededRandom random(1);
  int refused = 0;
  for (int round = 0; round < kRounds; ++round) {
    std::string text = samples[random.Below(samples.size())];
    for (int i = 0; i < 2; ++i)
      text[random.Below(text.size())] = kDamage[random.Below(kDamage.size())];
    refused += File("data", text).complaints.empty() ? 0 : 1;
  }
  EXPECT_GT(refused, 0);
  EXPECT_LT(refused, kRounds);
}

}  // namespace
}  // namespace gemel::transfer
