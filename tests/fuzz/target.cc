#include "fuzz/target.h"

#include <filesystem>
#include <set>

#include "base/files.h"

namespace gemel::fuzz {
namespace {

// clang-format off
constexpr std::string_view kBsonExtremes[] = {
    "null", "undefined", "true", "MinKey", "MaxKey", "NaN", "Infinity", "-Infinity",
    "Long(-9223372036854775808)", "Long(9223372036854775807)", "Long(-1)", "Long(0)",
    R"(Decimal("NaN"))", R"(Decimal("-Infinity"))", R"(Decimal("9.999E+6144"))",
    R"(Decimal("1E-6176"))", R"(Decimal("-0"))", R"(Decimal("9223372036854775808"))",
    "Date(9223372036854775807)", "Date(-9223372036854775808)", "Date(0)", "Date(253402300800000)",
    "Timestamp(0, 0)", "Timestamp(4294967295, 4294967295)", R"(Binary(0, ""))",
    R"(Binary(4, "00"))", R"(Binary(2, "ff"))", R"(Symbol("s"))", R"(Code("f", {a: 1}))", "/(/",
    "/(a*)*b/x", "[]", "{}", "[[]]", "[{}]", "[null]", R"({"": 1})", R"("")", R"("$")", R"(".")",
    R"("a..b")", R"("\u0000")", R"("$$ROOT")", R"("$$REMOVE")", R"("$none")", R"("t.$")",
    R"("t.$[]")", R"("t.99999999999999999999")", R"("İß😀")"};

constexpr std::string_view kCqlExtremes[] = {
    "null", "?", ":name", "NaN", "-Infinity", "true", "''", "'İß😀'", "0x", "0x00", "0xffffffff",
    "0x7fffffff", "0x8000000000000000", "0x7fffffffffffffff", "0x8000000001", "0x7fffffff01", "[]",
    "{}", "(null)", "[null]", "{1: null}", "2147483647mo", "-2147483647d", "9223372036854775807ns",
    "-9223372036854775807ns", "P999999999Y", "'5881580-07-11'", "'-5877641-06-23'",
    "'23:59:59.999999999'", "'::'", "now()", "blobAsInt(0x)", "blobAsDecimal(0x8000000001)",
    "blobAsTimeuuid(0x)", "blobAsDuration(0xff)", "ffffffff-ffff-1fff-bfff-ffffffffffff"};

constexpr std::string_view kShellExtremes[] = {
    "null", "undefined", "NaN", "-Infinity", "[]", "{}", "''", R"("\u{10ffff}")", R"("\ud800")",
    R"("\x")", "`a`", "/(/", "new Date(1e300)", "NumberLong(1e19)", "NumberInt(NaN)", "0x",
    "1 / 0", "1 % 0", "Timestamp(-1, 1e30)", "ObjectId('')", "BinData(256, '=')", "x => x"};

constexpr std::string_view kScenarioExtremes[] = {
    "0s", "0.1us", "99999999d", "1e300s", "nans", "0%", "100%", "nan%", "''", "{}", "[]", "null",
    "node1", "node0", "node1,node1", "member1", "config1", "shard1a", "MinKey", "MaxKey"};

constexpr std::string_view kFileExtremes[] = {
    "''", R"("")", "'nan'", "'inf -inf inf'", "'0 0 0'", "'0 0 0 0'", "'-1'", "'1e308 1e308 1e308'",
    "'&#0;'", "'&#x110000;'", "'#'", "nan", "inf", "[]", "{}", "null", R"("\u0000")", R"("\ud800")"};
// clang-format on

constexpr TargetKind kTargetKinds[] = {
    {"mongo_wire", MakeMongoWireTarget, Form::kFrames},
    {"cql_wire", MakeCqlWireTarget, Form::kFrames},
    {"thrift", MakeThriftTarget, Form::kFrames},
    {"queries", MakeQueryTarget, Form::kText, kBsonExtremes},
    {"cql", MakeCqlTarget, Form::kText, kCqlExtremes},
    {"hbase", MakeHbaseTarget, Form::kText, kFileExtremes},
    {"shell", MakeShellTarget, Form::kText, kShellExtremes},
    {"scenarios", MakeScenarioTarget, Form::kText, kScenarioExtremes},
    {"x3d", MakeX3dTarget, Form::kText, kFileExtremes},
    {"mpeg7", MakeMpeg7Target, Form::kText, kFileExtremes},
    {"import", MakeImportTarget, Form::kText, kFileExtremes},
    {"workload", MakeWorkloadTarget, Form::kText, kFileExtremes},
};

}  // namespace

std::span<const TargetKind> TargetKinds() { return kTargetKinds; }

std::string ProjectPath(std::string_view relative_path) {
  return std::filesystem::path(GEMEL_SOURCE_FOLDER) / relative_path;
}

Inputs ProjectFiles(std::string_view folder, std::string_view ending) {
  std::set<std::string> paths;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(ProjectPath(folder))) {
    if (entry.path().native().ends_with(ending)) paths.insert(entry.path());
  }
  Inputs texts;
  texts.reserve(paths.size());
  for (const std::string& path : paths) texts.push_back(ReadFile(path));
  return texts;
}

}  // namespace gemel::fuzz
