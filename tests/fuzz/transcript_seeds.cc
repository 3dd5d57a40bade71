#include "fuzz/transcript_seeds.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "base/strings.h"
#include "base/text.h"
#include "validate/dialects.h"
#include "validate/recorded.h"
#include "validate/transcript.h"
#include "wide_column_layer/types/strings.h"

namespace gemel::fuzz {
namespace {

using wide_column::IsWordCharacter;
using wide_column::Join;

constexpr std::size_t kRequestsInARun = 3;
constexpr int kMostFillingRequests = 3;

// The fields are those that the generators ask for.
constexpr std::string_view kDocumentFixture =
    R"(insert: "every", documents: [{_id: 1, i: 1, k: "a", n: 2, m: 1.5, s: "red fox", t: [1, 2, "a"], u: [3, 1], d: {x: 1, y: [2]}, p: [{x: 1, y: [1, 2]}, {x: 2}], at: Date(1700000000000), loc: [1, 2]}, {_id: 2, i: 2, k: "a", n: Long(9223372036854775807), m: -1, s: "", t: [[1], []], u: [], d: {}, v: /^a/i, at: Date(-1), loc: {type: "LineString", coordinates: [[0, 0], [3, 4]]}}, {_id: 3, i: 3, k: null, n: Decimal("-1.50"), s: "Éa", t: [null], d: {x: {y: NaN}}, v: [MinKey, MaxKey, undefined, Binary(0, "ff"), Timestamp(1, 2), ObjectId("000000000000000000000001"), Symbol("s"), true]}, {_id: "four", i: 4, n: -2147483648, p: []}]
createIndexes: "every", indexes: [{key: {n: 1}, name: "n"}, {key: {s: -1, t: 1}, name: "st"}, {key: {"p.x": 1}, name: "px", sparse: true}, {key: {"d.$**": 1}, name: "d"}, {key: {k: "hashed"}, name: "k"}, {key: {s: "text"}, name: "words"}, {key: {loc: "2dsphere"}, name: "loc"}])";

/// The commands that no transcript sends, since their answers vary.
constexpr std::string_view kOtherCommands =
    R"(admin hello: 1, compression: ["zstd"], client: {application: {name: "a"}}, saslSupportedMechs: "admin.u"
admin isMaster: 1, topologyVersion: {processId: ObjectId("000000000000000000000001"), counter: Long(0)}, maxAwaitTimeMS: 1
admin saslStart: 1, mechanism: "SCRAM-SHA-256", payload: Binary(0, "6e2c2c6e3d752c723d616263"), options: {skipEmptyExchange: true}
admin saslContinue: 1, conversationId: 1, payload: Binary(0, "633d626977732c723d6162632c703d41414141")
admin configureFailPoint: "failCommand", mode: {times: 1}, data: {failCommands: ["find"], errorCode: 91, blockConnection: true, blockTimeMS: 5, errorLabels: ["a"]}
find: "every", maxTimeMS: 1, readConcern: {level: "snapshot"}, $readPreference: {mode: "primary"}
admin getParameter: 1, transactionLifetimeLimitSeconds: 1
admin setParameter: 1, transactionLifetimeLimitSeconds: 5
admin endSessions: [{id: Binary(4, "00000000000000000000000000000001")}]
admin killAllSessions: []
admin serverStatus: 1
admin getLog: "startupWarnings"
admin connectionStatus: 1, showPrivileges: true
planCacheClear: "every"
explain: {find: "every", filter: {n: {$gt: 1}, s: /^r/}, sort: {s: 1}}, verbosity: "allPlansExecution")";

struct Column {
  std::string_view type;
  std::string_view value;
};

constexpr Column kCqlColumns[] = {
    {"ascii", "'a'"},
    {"bigint", "-9223372036854775808"},
    {"blob", "0x00ff"},
    {"boolean", "true"},
    {"date", "'2024-02-29'"},
    {"decimal", "1.50"},
    {"double", "1e308"},
    {"duration", "1mo2d3h"},
    {"float", "0.5"},
    {"inet", "'::1'"},
    {"int", "2147483647"},
    {"smallint", "-1"},
    {"text", "'Éa'"},
    {"time", "'12:00:00.5'"},
    {"timestamp", "'2024-01-31 12:00+0100'"},
    {"timeuuid", "50554d6e-29bb-11e5-b345-feff819cdc9f"},
    {"tinyint", "127"},
    {"uuid", "00000000-0000-4000-8000-000000000001"},
    {"varint", "18446744073709551616"},
    {"list<int>", "[1, 2]"},
    {"set<text>", "{'a', 'b'}"},
    {"map<int, frozen<list<decimal>>>", "{1: [0.1]}"},
    {"tuple<int, date>", "(1, null)"},
    {"vector<float, 2>", "[1, 2.5]"},
    {"pair", "{a: 1, b: {2.5}}"},
};

/// Each is said of every column, with its name, type and value.
constexpr std::string_view kCqlForEachColumn[] = {
    "SELECT {0}, toJson({0}), writetime({0}) FROM every WHERE {0} >= {2} ALLOW FILTERING",
    "SELECT max({0}), avg({0}) FROM every GROUP BY k",
    "SELECT cast({0} AS text), {0} + {2} FROM every",
    "SELECT cast({0} AS decimal), {0} % ({1}) {2} FROM every",
    "UPDATE every SET {0} = {2} WHERE k = 1 AND c = 1 IF {0} = {2}\nSELECT JSON {0} FROM every",
    ("values [{{\"hex\": \"00000001\"}}] | UPDATE every SET {0} = ? WHERE k = 2 AND c = 1\n"
     "SELECT toJson({0}) FROM every"),
    ("CREATE TABLE keyed (k int, c frozen<tuple<{1}>>, PRIMARY KEY (k, c))\n"
     "INSERT INTO keyed (k, c) VALUES (1, ({2}))\npage 1 | SELECT * FROM keyed"),
};

std::string NameOf(const Column& column) {
  return "a_" + std::string(column.type.substr(0, column.type.find('<')));
}

std::string CqlFixture() {
  const auto declared = [](const Column& c) { return fmt::format("{} {}", NameOf(c), c.type); };
  return fmt::format(
      "CREATE TYPE pair (a int, b frozen<set<double>>)\n"
      "CREATE TABLE every (k int, c int, s int STATIC, {}, PRIMARY KEY (k, c))\n"
      "INSERT INTO every (k, c, s, {}) VALUES (1, 1, 1, {})\n"
      "INSERT INTO every (k, c) VALUES (1, 2) USING TTL 100\n"
      "CREATE INDEX ON every (a_int) USING 'sai'\n"
      "CREATE INDEX ON every (a_set)",
      Join(kCqlColumns, ", ", declared), Join(kCqlColumns, ", ", NameOf),
      Join(kCqlColumns, ", ", &Column::value));
}

bool HasWord(std::string_view text, std::string_view word) {
  for (auto at = text.find(word); at != text.npos; at = text.find(word, at + 1)) {
    const std::size_t end = at + word.size();
    const bool starts = at == 0 || !IsWordCharacter(text[at - 1]);
    if (starts && (end == text.size() || !IsWordCharacter(text[end]))) return true;
  }
  return false;
}

struct Preparation {
  std::string_view request_start;
  /// What stands before the name of the table.
  std::string_view before_name;
  bool only_fills = false;
};

constexpr Preparation kPreparations[] = {
    {"create: ", "\""},           {"createIndexes: ", "\""}, {"insert: ", "\"", true},
    {"CREATE TABLE", "TABLE "},   {"CREATE TYPE", "TYPE "},  {"CREATE MATERIALIZED", "VIEW "},
    {"CREATE ", " ON "},          {"ALTER TABLE", "TABLE "}, {"INSERT ", "INTO ", true},
    {"UPDATE ", "UPDATE ", true}, {"create ", " "},          {"put ", " ", true},
    {"batch ", " ", true},
};

/// `run`, after those of the earlier requests that it needs.
std::string WithPreparations(std::span<const std::string> earlier, std::string run) {
  int fillings = 0;
  for (const std::string& request : earlier | std::views::reverse) {
    const auto* kind = std::ranges::find_if(
        kPreparations, [&](const Preparation& p) { return request.starts_with(p.request_start); });
    if (kind == std::end(kPreparations)) continue;
    const std::size_t before = request.find(kind->before_name);
    if (before == std::string::npos) continue;
    const auto name = request.begin() + before + kind->before_name.size();
    if (!HasWord(run, {name, std::find_if_not(name, request.end(), IsWordCharacter)})) continue;
    if (!kind->only_fills || ++fillings <= kMostFillingRequests) run.insert(0, request + '\n');
  }
  return run;
}

/// Cuts requests into seeds as they are added. One that failed prepares nothing.
class Cutter {
 public:
  explicit Cutter(Inputs& seeds) : seeds_(seeds) {}
  Cutter(const Cutter&) = delete;
  ~Cutter() { EndRun(); }

  void Add(std::string request, bool has_succeeded) {
    std::ranges::replace(request, '\n', ' ');
    run_.push_back(request);
    if (has_succeeded) succeeded_.push_back(std::move(request));
    if (run_.size() == kRequestsInARun) EndRun();
  }

 private:
  void EndRun() {
    if (run_.empty()) return;
    seeds_.push_back(WithPreparations({succeeded_.data(), before_run_}, Join(run_, "\n")));
    run_.clear();
    before_run_ = succeeded_.size();
  }

  Inputs& seeds_;
  Inputs run_;
  Inputs succeeded_;
  std::size_t before_run_ = 0;
};

void AddRecorded(Protocol protocol, Inputs& seeds) {
  for (const validate::RecordedTranscript& file : validate::RecordedTranscripts()) {
    if (!file.name.starts_with(validate::TranscriptFolder(protocol))) continue;
    Cutter cutter(seeds);
    for (const validate::Step& step : validate::ParseTranscript(file.text).steps) {
      cutter.Add(step.request, !step.answer.starts_with("error"));
    }
  }
}

void AddGenerated(Protocol protocol, Inputs& seeds) {
  const int cases = protocol == Protocol::kMongodb ? 4 : 1;
  SeededRandom random(1);
  const auto generator = validate::MakeGenerator(protocol);
  for (int i = 0; i < cases; ++i) {
    Cutter cutter(seeds);
    for (std::string& request : generator->NextCase(random)) {
      const std::size_t name = request.find(R"(: "c")");
      if (name == std::string::npos) {
        cutter.Add(request, /*has_succeeded=*/true);
      } else {
        seeds.push_back(request.replace(request.find('c', name), 1, "every"));
      }
    }
  }
}

}  // namespace

Inputs ScriptSeeds(Protocol protocol) {
  Inputs seeds;
  AddRecorded(protocol, seeds);
  AddGenerated(protocol, seeds);
  if (protocol == Protocol::kMongodb) {
    Cutter cutter(seeds);
    for (const auto command : Split(kOtherCommands, "\n")) cutter.Add(std::string(command), false);
  } else if (protocol == Protocol::kCql) {
    for (const Column& column : kCqlColumns) {
      for (const std::string_view form : kCqlForEachColumn) {
        seeds.push_back(fmt::format(fmt::runtime(form), NameOf(column), column.type, column.value));
      }
    }
  }
  return seeds;
}

storage::Image MakeFixture(Protocol protocol) {
  if (protocol == Protocol::kHbase) return {};
  Sandbox sandbox(protocol, {});
  SeededRandom random(1);
  const auto dialect = validate::MakeDialect(protocol, [&] { return sandbox.Connect(); }, random);
  const std::string script(protocol == Protocol::kCql ? CqlFixture() : kDocumentFixture);
  for (const std::string_view request : Split(script, "\n")) {
    const std::string answer = dialect->Answer(request);
    if (HasWord(answer, "error") || HasWord(answer, "writeErrors")) {
      throw Finding{fmt::format("the fixture was refused: {}: {}", request, answer)};
    }
  }
  return sandbox.Save();
}

void RunScript(Protocol protocol, Sandbox& sandbox, std::string_view script) {
  SeededRandom random(1);
  const auto dialect = validate::MakeDialect(protocol, [&] { return sandbox.Connect(); }, random);
  while (!script.empty()) {
    try {
      dialect->Answer(TakeLine(script));
    } catch (const client::ConnectionClosed&) {
      dialect->Disconnect();
    } catch (const Sandbox::OutOfTurns&) {
      return;
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the dialect was confused.
    }
  }
}

}  // namespace gemel::fuzz
