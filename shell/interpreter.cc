#include "shell/interpreter.h"

#include <algorithm>

#include "base/wording.h"
#include "server/server.h"
#include "shell/interruption.h"
#include "shell/mistake.h"
#include "shell/own_statements.h"
#include "shell/script/lexemes.h"
#include "shell/script/vocabulary.h"
#include "wide_column_layer/types/strings.h"
#include "wide_column_layer/types/values.h"

namespace gemel::shell {
namespace {

void Dispatch(ShellState& state, std::string_view statement, Outcome& outcome) {
  if (!wide_column::IsUtf8(statement)) {
    throw Mistake({.name = kSyntaxError,
                   .message = "the statement is not UTF-8 text",
                   .hint = "save the file as UTF-8"});
  }
  if (outcome.language == Language::kShell) return RunOwnStatement(state, statement, outcome);
  state.last_language = outcome.language;
  state.has_more = false;
  if (outcome.language == Language::kCql) return state.cql.Run(statement, outcome);
  if (outcome.language == Language::kHbase) return state.hbase.Run(statement, outcome);
  state.documents.Run(statement, outcome);
}

// A reply may still be on its way, and must not be taken for that of the next request.
void Disconnect(ShellState& state) {
  state.documents.Disconnect();
  state.cql.Disconnect();
  state.hbase.Disconnect();
}

// A curly quote is fine inside a string, so it is blamed only once the statement has failed.
void BlameTypography(std::string_view statement, Failure& failure) {
  if (failure.name != kSyntaxError) return;
  const std::size_t place = std::min(failure.offset.value_or(0), statement.size());
  std::optional<Typography> found = FindTypography(statement.substr(place));
  if (!found || found->offset > 0) found = FindTypography(statement);
  if (!found) return;
  if (!failure.offset) failure.offset = found->offset;
  failure.hint = found->advice;
}

void MakePrintable(Outcome& outcome) {
  const auto on_one_line = [](std::string& text) { text = Printable(text); };
  const auto with_lines = [](std::string& text) { text = Printable(text, LineBreaks::kKept); };
  with_lines(outcome.message);
  std::ranges::for_each(outcome.documents, with_lines);
  std::ranges::for_each(outcome.warnings, on_one_line);
  if (outcome.table) {
    std::ranges::for_each(outcome.table->columns, on_one_line);
    for (std::vector<std::string>& row : outcome.table->rows) {
      std::ranges::for_each(row, on_one_line);
    }
  }
  for (TraceLine& line : outcome.trace) {
    on_one_line(line.node);
    on_one_line(line.activity);
  }
  if (outcome.failure) {
    on_one_line(outcome.failure->name);
    with_lines(outcome.failure->message);
    on_one_line(outcome.failure->hint);
  }
}

/// CQL's words are offered in the case that the user has begun with.
void AddCqlWords(std::span<const std::string_view> words, std::string_view begun,
                 std::vector<std::string>& names) {
  for (const std::string_view word : words) {
    std::string& name = names.emplace_back(word);
    if (begun != wide_column::ToLower(begun)) std::ranges::transform(name, name.begin(), toupper);
  }
}

std::vector<std::string> Candidates(ShellState& state, std::string_view before,
                                    std::string_view word) {
  std::vector<std::string> names;
  if (before.empty()) {
    names = {"db.", "rs.", "sh."};
    AddCqlWords(kCqlVerbs, word, names);
    AddCqlWords(kShellVerbs, word, names);
    names.insert(names.end(), std::begin(kHbaseVerbs), std::end(kHbaseVerbs));
    for (const server::ControlSummary& control : server::Controls()) {
      names.emplace_back(control.name);
    }
    return names;
  }
  const Language language = LanguageOf(before);
  const std::string verb = wide_column::ToLower(before.substr(0, before.find(' ')));
  if (language == Language::kDocuments) return state.documents.NamesAfter(before);
  if (language == Language::kHbase) return state.hbase.Client().ListTables();
  if (verb == "show") return {"collections", "dbs", "keyspaces", "tables"};
  if (verb == "tracing") return {"OFF", "ON", "off", "on"};
  if (verb == "consistency") {
    return {wide_column::kConsistencyNames.begin(), wide_column::kConsistencyNames.end()};
  }
  if (verb == "inspect" && !state.PrefersCql()) return state.documents.Collections();
  if (state.servers.columns) names = state.cql.Names();
  if (language == Language::kCql) AddCqlWords(kCqlKeywords, word, names);
  return names;
}

}  // namespace

Interpreter::Interpreter(Servers servers)
    : state_(std::make_unique<ShellState>(std::move(servers))) {}

Interpreter::~Interpreter() = default;

Outcome Interpreter::Run(std::string_view statement) {
  Outcome outcome{.language = LanguageOf(statement)};
  try {
    Dispatch(*state_, statement, outcome);
  } catch (const Mistake& mistake) {
    outcome.failure = mistake.failure();
  } catch (const Interrupted& error) {
    Disconnect(*state_);
    outcome.failure = {"Interrupted", error.what()};
  } catch (const client::ClientError& error) {
    Disconnect(*state_);
    outcome.failure = {"ConnectionError", error.what()};
  } catch (const std::exception& error) {
    outcome.failure = {"Error", error.what()};
  }
  if (outcome.has_more) state_->has_more = true;
  if (outcome.failure) BlameTypography(statement, *outcome.failure);
  MakePrintable(outcome);
  return outcome;
}

void Interpreter::set_tracing(bool is_on) {
  state_->cql.is_tracing = state_->documents.is_tracing = is_on;
}

std::string Interpreter::Whereabouts() const {
  return Printable(state_->PrefersCql() ? state_->cql.keyspace() : state_->documents.database);
}

std::vector<std::string> Interpreter::Complete(std::string_view before, std::string_view word) {
  std::vector<std::string> names;
  try {
    names = Candidates(*state_, before, word);
  } catch (const client::ClientError&) {
    Disconnect(*state_);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the statement will tell.
  }
  std::erase_if(names, [&](const std::string& name) {
    return !name.starts_with(word) || name != Printable(name);
  });
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  return names;
}

}  // namespace gemel::shell
