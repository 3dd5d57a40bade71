#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <rapidcheck/gtest.h>

#include "base/wording.h"
#include "server/server.h"
#include "shell/interpreter.h"
#include "shell/statements.h"
#include "shell/terminal/layout.h"
#include "wide_column_layer/types/values.h"

namespace gemel::shell {
namespace {

using testing::HasSubstr;

server::ServeOptions InMemory() {
  return {.temporary = true,
          .documents = {.engine = "memory"},
          .columns = {.engine = "memory"},
          .listens = false};
}

struct Shell {
  server::Server server{InMemory()};
  Interpreter interpreter{ServersOf(server)};
};

template <class... Texts>
std::string AnyOf(Texts... texts) {
  return *rc::gen::element<std::string>(texts...);
}

bool IsHarmless(std::string_view text) {
  const auto is_control = [](unsigned char byte) {
    return byte != '\n' && std::iscntrl(byte) != 0;
  };
  return wide_column::IsUtf8(text) && std::ranges::none_of(text, is_control);
}

RC_GTEST_PROP(Printable, LeavesNothingToObeyAndNothingMoreToEscape, (const std::string& bytes)) {
  const std::string shown = Printable(bytes);
  RC_ASSERT(IsHarmless(shown));
  RC_ASSERT(shown.find('\n') == std::string::npos);
  RC_ASSERT(Printable(shown) == shown);
}

RC_GTEST_PROP(SplitStatements, FindsThemWhateverStandsBetween, ()) {
  std::vector<std::string> written;
  std::string script = AnyOf("", "\xef\xbb\xbf");
  for (int left = *rc::gen::inRange(0, 8); left > 0; --left) {
    written.push_back(AnyOf("db.c.find({a: /[/;']/, b: 6 / 3})", "db.c.find(\n{a: '//'},\n)",
                            "db.c.find()\n  .limit(1)", "SELECT ';', \"a;\" -- it's\nFROM t;",
                            "BEGIN BATCH DELETE FROM t; APPLY BATCH;", "put 't', \"#\\\"\",\n 'v'",
                            "list", "DESCRIBE TABLES", "stop node1,node2", "use shop"));
    script += AnyOf("", "\n", "// it's\n", "-- a > b\n", "# (\n", "/* '\n */");
    script +=
        AnyOf("", "  ", "> ", "cqlsh:k> ", "hbase(main):001:0> ", "rs0 [direct: primary] test> ");
    script += written.back() + AnyOf("\n", " \r\n", "\r");
  }
  std::vector<std::string> found;
  for (const Statement& statement : SplitStatements(script)) found.push_back(statement.text);
  RC_ASSERT(found == written);
}

std::string AnyValue(int depth) {
  if (depth == 0 || *rc::gen::inRange(0, 3) == 0) {
    return AnyOf("1", "-2.5e-9", "1e300", "-0", "NaN", "null", "true", "Long('9007199254740993')",
                 "Decimal128('1.50')", R"("'\"\\\n\x1b\u202e é")", "/a\\/b/i", "new Date(-1)",
                 "new Date(8e15)", "ObjectId()", "UUID()", "BinData(5, 'AQI=')", "Timestamp(1, 2)",
                 "MinKey", "x => x / 2");
  }
  const bool is_array = *rc::gen::arbitrary<bool>();
  std::string parts;
  for (int left = *rc::gen::inRange(0, 5); left > 0; --left) {
    parts += (is_array ? "" : AnyOf("a", "$b", "'c d'", "7", "''", "é") + ": ") +
             AnyValue(depth - 1) + ',';
  }
  return is_array ? '[' + parts + ']' : '{' + parts + '}';
}

TEST(Interpreter, ReadsBackWhatItPrints) {
  Shell shell;
  EXPECT_TRUE(rc::check([&] {
    const Outcome first = shell.interpreter.Run('[' + AnyValue(3) + ']');
    RC_ASSERT(first.documents.size() == 1U);
    RC_ASSERT(shell.interpreter.Run(first.documents.front()).documents == first.documents);
  }));
}

TEST(Interpreter, AnswersAnyJumbleWithHarmlessText) {
  Shell shell;
  shell.interpreter.set_tracing(true);
  EXPECT_TRUE(rc::check([&] {
    for (int statements = 0; statements < 20; ++statements) {
      std::string text = AnyOf("", "db.c.find(", "db.c.updateOne({}, ", "x = ", "SELECT ",
                               "put 't', ", "scan 't', ", "use ", "inspect ");
      for (int left = *rc::gen::inRange(0, 8); left > 0; --left) {
        text += AnyOf("(", ")", "{", "}", "[", "]", ",", ":", ".", ";", "'", "\"", "/", "\\", "\n",
                      " ", "=>", "=", "-", "/*", "1", "0x", "e", "a", "new ", "db", "\\u", "\x1b",
                      "\xff", "“", "function");
      }
      const Outcome outcome = shell.interpreter.Run(text);
      RC_ASSERT(IsHarmless(LayOutResults(outcome)));
      if (outcome.failure) RC_ASSERT(IsHarmless(LayOutFailure(*outcome.failure, {text}, "")));
      SplitStatements(text);
    }
  }));
}

TEST(Interpreter, RefusesNestingBeforeTheStackEnds) {
  Shell shell;
  const auto repeated = [](std::string_view part) {
    std::string text;
    for (int i = 0; i < 100'000; ++i) text += part;
    return text;
  };
  for (const std::string& text :
       {repeated("["), repeated("{a:"), repeated("-"), "1" + repeated("+1"), "db" + repeated(".a"),
        "scan 't', " + repeated("[")}) {
    const Outcome outcome = shell.interpreter.Run(text);
    ASSERT_TRUE(outcome.failure);
    EXPECT_THAT(outcome.failure->message, HasSubstr("too deeply"));
  }
}

}  // namespace
}  // namespace gemel::shell
