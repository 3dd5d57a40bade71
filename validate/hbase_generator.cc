// Random requests for HBase. Rows, columns, values and times are few, so that writes meet: versions
// pile up, markers hide later puts, and flushes and compactions have something to drop.
#include <array>

#include "validate/grammar.h"
#include "validate/hbase_dialect.h"

namespace gemel::validate {
namespace {

constexpr int kRequestsPerCase = 600;

Grammar MakeGrammar() {
  return {
      {"create", {"create t e:versions=<count>,ttl=1000 f:versions=<count> g:versions=<count>"}},
      {"request", {"<write>", "<write>", "<write>", "<read>", "<scan>", "<scan>", "<rare>"}},
      {"rare", {"<read>", "<update>", "<update>", "<delete>", "<delete>", "<delete>", "<upkeep>"}},
      {"upkeep", {"<read>", "<read>", "flush t", "flush t", "major_compact t"}},
      {"write",
       {"put t <row> <puts> <time>", "put t <row> <puts> <time>", "put t <row> <puts> <time>",
        "put t <row> <puts> <time>", "batch t <row> <puts> ; <row> <puts> <column> <early>",
        "mutate t <row> <put> <column> <early>", "<update>", "<read>"}},
      {"delete",
       {"delete t <row> <column> <time>", "delete t <row> <column> <early>",
        "delete t <row> <family> <early>", "delete t <row> <early>", "delete t <row> e:n e:a"}},
      {"update",
       {"increment t <row> e:n <count>", "increment t <row> e:a -1", "put t <row> e:a=<value>",
        "append t <row> e:a=<value>", "check_and_put t <row> <column>=<value> e:a=<value>",
        "put t <row> e:a=old <time>"}},
      {"read",
       {"get t <row> <selection>", "get t <row>,<row>,<row> <selection>",
        "versions t <row> <column> <count> <before>", "versions t <row> <family> 9 <before>"}},
      {"scan",
       {"scan t <selection> <range> <cut>", "scan t <selection> <back> <cut>",
        "scan t <selection> <range> --filter=<filter>", "scan t <range> --filter=<filter>",
        "scan t --filter=<filter>", "scan t --filter=<filter>", "scan t <back> --filter=<simple>",
        "scan t <back> --filter=<prefix>", "scan t <range> --filter=<by_prefix>"}},

      {"row", {"a", "ab", "b", "b\\x00", "b1", "c", "\\xFF"}},
      {"family", {"f", "f", "g"}},
      {"qualifier", {"a", "ab", "b", "c", "\\x00"}},
      {"column", {"<family>:<qualifier>"}},
      {"value", {"1", "2", "10", "x", "Xy", "", "\\xFE"}},
      {"put", {"<column>=<value>"}},
      {"puts", {"<put>", "<put> <put>", "<put> <put> <put>"}},
      {"count", {"1", "2", "3"}},
      {"digit", {"0", "1", "2", "3", "4", "5", "6", "7", "8", "9"}},
      {"early", {"@<digit>", "@1<digit>"}},
      {"time", {"<early>", "@1<digit>", "@2<digit>"}},
      {"before", {"", "", "<time>"}},
      {"selection", {"<before>", "<before>", "<wanted> <before>", "<wanted> <wanted> <before>"}},
      {"wanted", {"<family>", "<column>", "<column>", "e"}},
      {"range", {"", "--start=<row>", "--stop=<row>", "--start=<row> --stop=<row>"}},
      {"back", {"--reversed <range>"}},
      {"cut", {"", "--limit=<count>", "--batch=<count>"}},

      {"filter",
       {"<one>", "<one>", "<one> AND <one>", "<one> OR <one>", "(<one> OR <one>) AND <one>",
        "<one> AND <one> OR <one>", "SKIP <of_cells>", "WHILE <one>", "<of_one_cell> AND <simple>",
        "<simple> AND <of_one_cell>"}},
      // Elsewhere it can show that HBase reads this filter's family before the others.
      {"of_one_cell", {"ColumnValueFilter(<named>, <test>)"}},
      // In a list, HBase 2.6.4 gets this one wrong if the scan is reversed or names columns, or if
      // the prefix ends in a zero byte.
      {"prefix", {"PrefixFilter('<stem>')"}},
      {"stem", {"a", "ab", "b", "c", "\\xFF"}},
      {"by_prefix", {"<prefix>", "<prefix> AND <one>", "<one> AND <prefix>", "<prefix> OR <one>"}},
      {"one", {"<simple>", "<simple>", "<simple>", "<of_one_column>"}},
      {"simple", {"<of_cells>", "<of_cells>", "<of_rows>"}},
      {"of_rows",
       {"RowFilter(<order>, 'binary:<row>')", "RowFilter(<order>, 'binaryprefix:<row>')",
        "InclusiveStopFilter('<row>')", "PageFilter(<count>)"}},
      // HBase refuses some of these in a reversed scan.
      {"of_one_column",
       {"SingleColumnValueFilter(<named>, <test>)",
        "SingleColumnValueFilter(<named>, <test>, <flag>, <flag>)",
        "SingleColumnValueExcludeFilter(<named>, <test>)", "DependentColumnFilter(<named>)",
        "DependentColumnFilter(<named>, <flag>, <test>)"}},
      {"of_cells",
       {"ValueFilter(<test>)", "ValueFilter(<test>)", "KeyOnlyFilter()", "FirstKeyOnlyFilter()",
        "FamilyFilter(<order>, 'binary:<family>')",
        "QualifierFilter(<order>, 'binary:<qualifier>')", "ColumnPrefixFilter('<qualifier>')",
        "MultipleColumnPrefixFilter('<qualifier>', 'b1')",
        "ColumnRangeFilter('<qualifier>', <flag>, '<qualifier>', <flag>)",
        "ColumnPaginationFilter(<count>, <count>)", "ColumnCountGetFilter(<digit>)",
        "TimestampsFilter(<digit>, 1<digit>, 2<digit>)"}},
      {"named", {"'<family>', '<qualifier>'"}},
      {"test",
       {"<order>, 'binary:<value>'", "<order>, 'binaryprefix:<value>'",
        "<equality>, 'substring:<value>'", "<equality>, 'regexstring:^[1x].?$'"}},
      {"equality", {"=", "!="}},
      {"order", {"=", "!=", "\\x3C", "\\x3C=", ">", ">="}},  // A rule cannot spell "less".
      {"flag", {"true", "false"}},
  };
}

constexpr auto kFeatures = std::to_array<std::string_view>({"put t",
                                                            "delete t",
                                                            "batch t",
                                                            "mutate t",
                                                            "increment t",
                                                            "append t",
                                                            "check_and_put t",
                                                            "get t",
                                                            "versions t",
                                                            "scan t",
                                                            "flush t",
                                                            "major_compact t",
                                                            "--reversed",
                                                            "--limit",
                                                            "--batch",
                                                            "--filter",
                                                            "AND",
                                                            "OR",
                                                            "SKIP",
                                                            "WHILE"});

class HbaseGenerator final : public Generator {
 public:
  HbaseGenerator() {
    for (const std::string_view feature : kFeatures) counts_.emplace(feature, 0);
    for (const std::string_view rule :
         {"prefix", "of_rows", "of_cells", "of_one_column", "of_one_cell"}) {
      for (const std::string_view call : grammar_.at(rule)) {
        counts_.emplace(call.substr(0, call.find('(')), 0);
      }
    }
  }

  std::vector<std::string> NextCase(Random& random) override {
    std::vector<std::string> requests{Expand(grammar_, "<create>", random)};
    for (int i = 0; i < kRequestsPerCase; ++i) {
      const std::string& request = requests.emplace_back(Expand(grammar_, "<request>", random));
      for (auto& [feature, count] : counts_) count += request.find(feature) != std::string::npos;
    }
    return requests;
  }

  FeatureCounts Counts() const override { return counts_; }

  Outcome Classify(std::string_view answer) const override {
    if (answer.starts_with("error ")) return Outcome::kError;
    return answer.starts_with("nothing") ? Outcome::kEmpty : Outcome::kResult;
  }

 private:
  Grammar grammar_ = MakeGrammar();
  FeatureCounts counts_;
};

}  // namespace

std::unique_ptr<Generator> MakeHbaseGenerator() { return std::make_unique<HbaseGenerator>(); }

}  // namespace gemel::validate
