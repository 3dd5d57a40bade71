// The compatibility page lists what the tables in the code hold, no more and no less.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "base/files.h"
#include "document_layer/aggregate/accumulators/accumulator.h"
#include "document_layer/aggregate/pipeline.h"
#include "document_layer/aggregate/windows/functions.h"
#include "document_layer/commands/commands.h"
#include "document_layer/table.h"
#include "document_layer/update/modifiers.h"

namespace gemel::document {
namespace {

std::string TableRow(std::string_view title, std::vector<std::string_view> names) {
  std::ranges::sort(names);
  return fmt::format("| {} | {} | `{}` |\n", title, names.size(), fmt::join(names, "` `"));
}

TEST(CompatibilityPage, HasTheTableThatTheCodeMakes) {
  const auto runs = [](const Command& command) { return command.run != nullptr; };
  const std::string table =
      TableRow("Commands", NamesOf(Commands(), runs)) +
      TableRow("Query operators", QueryOperatorNames()) +
      TableRow("Update operators", NamesOf(Modifiers(), [](const Modifier&) { return true; })) +
      TableRow("Pipeline stages", StageNames()) +
      TableRow("Expression operators", ExpressionOperatorNames()) +
      TableRow("Accumulators", AccumulatorNames()) +
      TableRow("Window functions", WindowFunctionNames()) +
      TableRow("Commands refused by name", NamesOf(Commands(), std::not_fn(runs)));
  const std::string page = ReadFile(GEMEL_TESTS_FOLDER "/../docs/mongodb-compatibility.md");
  EXPECT_NE(page.find(table), std::string::npos) << "the page needs these rows:\n" << table;
}

}  // namespace
}  // namespace gemel::document
