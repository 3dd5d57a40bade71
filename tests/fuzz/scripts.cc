// What people type: statements of the shell, and scenarios.
#include <algorithm>

#include "base/strings.h"
#include "base/text.h"
#include "base/wording.h"
#include "cluster_sim/scenario/scenario.h"
#include "cluster_sim/scenario/venue.h"
#include "fuzz/transcript_seeds.h"
#include "shell/interpreter.h"
#include "shell/terminal/layout.h"
#include "validate/transcript.h"
#include "wide_column_layer/types/strings.h"

namespace gemel::fuzz {
namespace {

/// The languages that the transcript of mongosh does not have. A blank line parts the seeds.
constexpr std::string_view kOtherStatements = R"end(create 't', {NAME => 'f', VERSIONS => 3}, "g"
put 't', 'r', 'f:a', "\x00v", 10
get 't', 'r', {COLUMN => ['f:a'], VERSIONS => 2}
incr 't', 'r', 'g:n', 5

hbase(main):001:0> create 't', 'f'
scan 't', {STARTROW => 'a', LIMIT => 2, FILTER => "PrefixFilter('a')", REVERSED => true}
deleteall 't', 'r'; count 't'
describe 't' # A comment.

CREATE KEYSPACE k WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1};
cqlsh> USE k; -- A comment.
CREATE TABLE t (k int PRIMARY KEY,
   ... v map<text, blob>);
TRACING ON
BEGIN BATCH INSERT INTO t (k, v) VALUES (1, {$$a;$$: 0x00}); APPLY BATCH;
SELECT * FROM t; /* Another. */ DESCRIBE TABLE t

use shop
show dbs
show collections
CONSISTENCY QUORUM;
help controls
inspect t
stop node1,node2 key='a b'
it

TRACING ON
db.c.insertMany([{a: 1}, {a: “b”}, {a: new Date("2024-01-31")}]) // A comment.
db.c.createIndex({a: 1})
db.getCollection('c').find({a: /^x/i})
  .sort({a: -1}).explain("executionStats")
rs.status(); sh.status())end";

class ShellTarget final : public Target {
 public:
  Inputs Seeds() const override {
    Inputs seeds;
    for (const std::string_view seed : Split(kOtherStatements, "\n\n")) seeds.emplace_back(seed);
    std::string last_insert;
    for (const std::string& text : ProjectFiles("tests/shell", "mongosh.txt")) {
      for (const validate::Step& step : validate::ParseTranscript(text).steps) {
        seeds.push_back(last_insert + step.request);
        if (step.request.find(".insert") != std::string::npos) last_insert = step.request + '\n';
      }
    }
    // The Python tests' statements are whole lines, or in quotes.
    for (const std::string& text : ProjectFiles("tests", ".py")) {
      for (const std::string_view line : Split(text, "\n")) {
        const std::size_t start = line.find("\"db.");
        if (start == line.npos) continue;
        seeds.emplace_back(line.substr(start + 1, line.rfind('"') - start - 1));
      }
    }
    return seeds;
  }

  void Run(std::string_view input) const override {
    Sandbox documents(Protocol::kMongodb, {});
    Sandbox columns(Protocol::kCql, {});
    Sandbox hbase(Protocol::kHbase, {});
    shell::Interpreter interpreter({.documents = [&] { return documents.Connect(); },
                                    .columns = [&] { return columns.Connect(); },
                                    .hbase = [&] { return hbase.Connect(); }});
    for (const shell::Statement& statement : shell::SplitStatements(input)) {
      const shell::Outcome outcome = interpreter.Run(statement.text);
      LayOutResults(outcome);
      if (!outcome.failure) continue;
      LayOutFailure(*outcome.failure, statement, "script");
      // That is the interpreter's name for an exception that is not its own.
      if (outcome.failure->name == "Error") throw Finding{outcome.failure->message};
    }
    const std::size_t last_word = input.find_last_of(". ") + 1;
    interpreter.Complete(input.substr(0, last_word), input.substr(last_word, 1));
  }
};

class ScenarioTarget final : public Target {
 public:
  /// A whole scenario takes too long, so a seed is its first paragraph and one other.
  Inputs Seeds() const override {
    Inputs seeds;
    for (const char* folder : {"tests/scenarios", "lessons"}) {
      for (const std::string& text : ProjectFiles(folder, ".txt")) {
        std::string opening;
        for (const std::string_view paragraph : Split(text, "\n\n")) {
          const std::string commands = CommandsIn(paragraph);
          if (commands.empty()) continue;
          seeds.push_back(opening + commands);
          if (opening.empty()) opening = commands;
        }
      }
    }
    return seeds;
  }

  void Run(std::string_view input) const override {
    constexpr int kMostEvents = 2000;
    constexpr std::size_t kMostNodes = 16;
    int events = 0;
    const auto cause_to_stop = [&](sim::Venue& venue) -> std::optional<std::string> {
      if (++events < kMostEvents && venue.kernel().size() <= kMostNodes) return std::nullopt;
      return "the input has had its turns";
    };
    try {
      sim::RunScenario(input, std::nullopt, [](std::string_view) {},
                       {.cause_to_stop = cause_to_stop});
    } catch (const sim::LineError&) {  // NOLINT(bugprone-empty-catch): a proper refusal.
    }
  }

 private:
  /// Without the expectations that would end a changed scenario early, but for the last.
  static std::string CommandsIn(std::string_view paragraph) {
    std::string commands;
    while (!paragraph.empty()) {
      const std::string_view line = TakeLine(paragraph);
      if (line.starts_with('#') || (line.starts_with("expect") && !paragraph.empty())) continue;
      commands.append(line).push_back('\n');
    }
    return commands;
  }
};

}  // namespace

std::unique_ptr<Target> MakeShellTarget() { return std::make_unique<ShellTarget>(); }
std::unique_ptr<Target> MakeScenarioTarget() { return std::make_unique<ScenarioTarget>(); }

}  // namespace gemel::fuzz
