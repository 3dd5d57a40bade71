#include "shell/own_statements.h"

#include <algorithm>

#include "server/server.h"
#include "shell/mistake.h"
#include "shell/script/escapes.h"
#include "shell/script/lexemes.h"
#include "wide_column_layer/types/strings.h"

namespace gemel::shell {
namespace {

using wide_column::ToLower;

constexpr std::string_view kHelp =
    R"(Type statements of any of three languages. Each is known by its look.

  MongoDB  db.people.insertOne({name: "Ada", age: 36})
           db.people.find({age: {$gt: 21}}).sort({name: 1}).limit(5)
           use shop    show dbs    show collections    rs.status()    sh.status()
  CQL      CREATE KEYSPACE shop WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1};
           USE shop;    SELECT * FROM orders WHERE id = 7;    DESCRIBE TABLES
  HBase    create 't', 'cf'    put 't', 'row', 'cf:a', 'value'    get 't', 'row'    scan 't'

  TRACING ON | OFF       Show the work behind each query
  CONSISTENCY QUORUM     Set the level of CQL's reads and writes
  inspect [TABLE]        Show the engines' pages and files, or a table's keys and cells
  connect NODE | any     Talk to one node of a cluster
  it                     Show the next page
  help controls          List the controls, such as flush, stop node2 and advance 10d
  exit)";

struct Word {
  std::string text;
  /// With any quotes.
  std::string_view typed;
  std::size_t offset;
};

struct Line {
  ShellState& state;
  Outcome& outcome;
  /// The first is the verb.
  std::vector<Word> words;
  bool has_semicolon = false;

  /// In lower case, and empty if there is none.
  std::string At(std::size_t position) const {
    return position < words.size() ? ToLower(words[position].text) : "";
  }
  std::size_t OffsetOf(std::size_t position) const {
    return position < words.size() ? words[position].offset
                                   : words.back().offset + words.back().typed.size();
  }
  void ExpectAtMost(std::size_t arguments) const {
    if (words.size() > arguments + 1) {
      throw SyntaxError(OffsetOf(arguments + 1), "expected the end of the statement here");
    }
  }
};

/// Words are what stands between spaces, so that node1,node2 and key='a b' are one each.
void ReadWords(std::string_view statement, Line& line) {
  Scanner scanner(statement, Language::kShell);
  std::optional<std::size_t> last_end;
  for (Lexeme part = scanner.NextSolid(); part.kind != Lexeme::Kind::kEnd;
       part = scanner.NextSolid()) {
    if (line.has_semicolon) {
      throw SyntaxError(part.offset, "expected the end of the statement here");
    }
    line.has_semicolon = part.Is(";");
    if (line.has_semicolon) continue;
    if (part.kind == Lexeme::Kind::kSymbol && FindTypography(part.text)) {
      throw SyntaxError(part.offset, "this character cannot be here");
    }
    if (part.offset != std::exchange(last_end, part.end())) {
      line.words.push_back({.offset = part.offset});
    }
    Word& word = line.words.back();
    word.text += part.kind == Lexeme::Kind::kText ? Unescaped(part, Language::kHbase)
                                                  : std::string(part.text);
    word.typed = statement.substr(word.offset, part.end() - word.offset);
  }
}

// Both languages have this statement. In capitals it is CQL's. In small letters it is mongosh's,
// and takes the keyspace along if there is one of that name.
void Use(Line& line) {
  ShellState& state = line.state;
  line.ExpectAtMost(1);
  if (line.words.size() == 1) throw SyntaxError(line.OffsetOf(1), "expected a name here");
  state.has_more = false;
  const Word& name = line.words.back();
  const std::string in_cql = fmt::format("{:<{}}{}", "USE", name.offset, name.typed);
  if (line.words.front().text != "use" || !state.servers.documents) {
    state.last_language = line.outcome.language = Language::kCql;
    return state.cql.Run(in_cql, line.outcome);
  }

  state.documents.database = name.text;
  line.outcome.message = "switched to db " + name.text;
  const bool is_keyspace = state.servers.columns && state.cql.TryToUse(name.typed);
  if (is_keyspace) line.outcome.message += " and keyspace " + state.cql.keyspace();
  // It may have been meant as CQL, and what follows must then not land in the old keyspace.
  if (!is_keyspace && line.has_semicolon) state.cql.LeaveKeyspace();
  if (!is_keyspace) state.last_language = Language::kDocuments;
}

void Show(Line& line) {
  ShellState& state = line.state;
  line.ExpectAtMost(1);
  state.has_more = false;
  const std::string what = line.At(1);
  if (what == "dbs" || what == "databases") return state.documents.ShowDatabases(line.outcome);
  if (what == "keyspaces" || (what == "tables" && state.PrefersCql())) {
    return state.cql.Run("DESCRIBE " + what, line.outcome);
  }
  if (what == "collections" || what == "tables") {
    return state.documents.ShowCollections(line.outcome);
  }
  throw SyntaxError(line.OffsetOf(1), "expected dbs, collections, keyspaces or tables here");
}

void ShowMore(Line& line) {
  ShellState& state = line.state;
  line.ExpectAtMost(0);
  if (!std::exchange(state.has_more, false)) throw InvalidInput(0, "there is nothing more to show");
  line.outcome.language = *state.last_language;
  if (state.last_language == Language::kHbase) return state.hbase.ShowMore(line.outcome);
  state.last_language == Language::kCql ? state.cql.ShowMore(line.outcome)
                                        : state.documents.ShowMore(line.outcome);
}

void Consistency(Line& line) {
  using wide_column::kConsistencyNames;
  line.ExpectAtMost(1);
  wide_column::Consistency& level = line.state.cql.consistency;
  if (line.words.size() == 1) {
    line.outcome.message = fmt::format("Current consistency level is {}.", NameOf(level));
    return;
  }
  const auto* named = std::ranges::find(kConsistencyNames, line.At(1),
                                        [](std::string_view name) { return ToLower(name); });
  if (named == kConsistencyNames.end()) {
    throw SyntaxError(line.OffsetOf(1), "there is no such level",
                      "the levels are " + wide_column::Join(kConsistencyNames, ", "));
  }
  level = static_cast<wide_column::Consistency>(named - kConsistencyNames.begin());
  line.outcome.message = fmt::format("Consistency level set to {}.", *named);
}

void Tracing(Line& line) {
  line.ExpectAtMost(1);
  bool& is_on = line.state.cql.is_tracing;
  if (line.words.size() > 1) {
    if (line.At(1) != "on" && line.At(1) != "off") {
      throw SyntaxError(line.OffsetOf(1), "expected ON or OFF here");
    }
    is_on = line.state.documents.is_tracing = line.At(1) == "on";
  }
  line.outcome.message = is_on ? "TRACING is ON" : "TRACING is OFF";
}

void Connect(Line& line) {
  ShellState& state = line.state;
  line.ExpectAtMost(1);
  if (line.words.size() == 1) {
    throw SyntaxError(line.OffsetOf(1), "expected the name of a node, or any, here");
  }
  if (!state.servers.choose_node) {
    throw NotSupported(0, "connect when it was given a URI", "give it that node's URI");
  }
  const std::string& name = line.words.back().text;
  state.servers.choose_node(name == "any" ? std::nullopt : std::optional(name));
  state.documents.Disconnect();
  state.cql.Disconnect();
  line.outcome.message = name == "any" ? "talking to whichever node suits" : "talking to " + name;
}

void Help(Line& line) {
  if (line.At(1) != "controls") {
    line.outcome.message = kHelp;
    return;
  }
  for (const server::ControlSummary& control : server::Controls()) {
    std::string& text = line.outcome.message;
    text += fmt::format("{}{} {}\n    {}", text.empty() ? "" : "\n", control.name,
                        control.arguments, control.summary);
  }
}

void Leave(Line& line) {
  line.ExpectAtMost(0);
  line.outcome.asks_to_leave = true;
}

/// A table that is named alone is in the current database or keyspace.
std::string FullName(const ShellState& state, const Word& table) {
  if (state.last_language == Language::kHbase ||
      table.text.find_first_of(".=") != std::string::npos) {
    return table.text;
  }
  const bool folds_case = state.PrefersCql() && table.typed == table.text;
  const std::string& place = state.PrefersCql() ? state.cql.keyspace() : state.documents.database;
  return place + '.' + (folds_case ? ToLower(table.text) : table.text);
}

void Control(Line& line) {
  const ShellState& state = line.state;
  if (!state.servers.control) {
    throw Mistake({"NoServer", "the controls are on the HTTP port of a Gemel server", 0,
                   "give the shell its --http-port"});
  }
  const std::string name = line.At(0);
  std::vector<std::string> arguments;
  for (const Word& word : std::span(line.words).subspan(1)) arguments.push_back(word.text);

  if (name == "inspect" && !arguments.empty()) arguments.front() = FullName(state, line.words[1]);
  const std::string answer = state.servers.control(name, arguments);
  line.outcome.message = answer.empty() ? name + ": done" : answer;
}

/// `nodetool flush` and `ctl flush` are `flush`.
void ControlOfTool(Line& line) {
  if (line.words.size() == 1) throw SyntaxError(line.OffsetOf(1), "expected a control here");
  line.words.erase(line.words.begin());
  Control(line);
}

void RefuseCopy(Line&) { throw NotSupported(0, "COPY", "use `gemel import` and `gemel export`"); }

void Refuse(Line& line) { throw NotSupported(0, "cqlsh's " + line.words.front().text); }

struct Verb {
  std::string_view name;
  void (*run)(Line&);
};

constexpr Verb kVerbs[] = {{"capture", Refuse},
                           {"connect", Connect},
                           {"consistency", Consistency},
                           {"copy", RefuseCopy},
                           {"ctl", ControlOfTool},
                           {"exit", Leave},
                           {"exit()", Leave},
                           {"expand", Refuse},
                           {"help", Help},
                           {"it", ShowMore},
                           {"login", Refuse},
                           {"nodetool", ControlOfTool},
                           {"paging", Refuse},
                           {"quit", Leave},
                           {"quit()", Leave},
                           {"serial", Refuse},
                           {"show", Show},
                           {"source", Refuse},
                           {"tracing", Tracing},
                           {"use", Use}};

}  // namespace

void RunOwnStatement(ShellState& state, std::string_view statement, Outcome& outcome) {
  Line line{state, outcome};
  ReadWords(statement, line);
  if (const Verb* verb = sim::FindNamed(kVerbs, line.At(0))) return verb->run(line);
  if (sim::FindNamed(server::Controls(), line.At(0)) != nullptr) return Control(line);
  throw SyntaxError(0, "expected a space after the first word");
}

}  // namespace gemel::shell
