#include "app/live/query_console.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "shell/interpreter.h"
#include "shell/interruption.h"
#include "shell/statements.h"

namespace gemel::app::live {
namespace {

// A browser never says that a tab was closed, so the one that has been idle longest is forgotten.
constexpr std::size_t kMostTabs = 64;
constexpr std::size_t kMostStatements = 200;

/// The shell's own statements are controls, which may reach any cluster.
bool Reaches(shell::Language language, const Layer& layer) {
  using enum shell::Language;
  return language == kShell || language == (&layer == &kDocumentLayer ? kDocuments : kCql);
}

Json TraceOf(const shell::Outcome& outcome) {
  Json trace = Json::array();
  for (const auto& [node, microseconds, activity] : outcome.trace) {
    trace.push_back({{"node", node},
                     {"microseconds", microseconds ? Json(*microseconds) : Json()},
                     {"activity", activity}});
  }
  return trace;
}

Json ResultOf(const std::string& statement, const shell::Outcome& outcome) {
  Json result{{"statement", statement},         {"message", outcome.message},
              {"documents", outcome.documents}, {"has_more", outcome.has_more},
              {"warnings", outcome.warnings},   {"trace", TraceOf(outcome)}};
  if (const auto& table = outcome.table) {
    result["table"] = Json::object({{"columns", table->columns}, {"rows", table->rows}});
  }
  if (const auto& failure = outcome.failure) {
    result["failure"] = {
        {"name", failure->name}, {"message", failure->message}, {"hint", failure->hint}};
    // JavaScript does not count in bytes.
    if (failure->offset) result["failure"]["text_before"] = statement.substr(0, *failure->offset);
  }
  return result;
}

}  // namespace

struct QueryConsole::Tab {
  Tab(std::string tab_name, const shell::Servers& servers)
      : name(std::move(tab_name)),
        interpreter(
            shell::Interruptible(servers, [this] { return is_abandoned && is_abandoned(); })) {
    interpreter.set_tracing(true);
  }

  std::string name;
  std::mutex turn;
  /// Set while statements run.
  std::function<bool()> is_abandoned;
  shell::Interpreter interpreter;
};

Json QueryConsole::Run(const std::string& tab_name, std::string_view script,
                       const std::function<bool()>& is_abandoned) {
  const std::vector<shell::Statement> statements = shell::SplitStatements(script);
  if (statements.size() > kMostStatements) {
    throw sim::BadCommand("the page runs at most {} statements at once. Use `gemel shell` for more",
                          kMostStatements);
  }
  const std::shared_ptr<Tab> tab = TabNamed(tab_name);
  const std::scoped_lock lock(tab->turn);
  tab->is_abandoned = is_abandoned;
  Json results = Json::array();
  for (const shell::Statement& statement : statements) {
    results.push_back(RunStatement(*tab, statement.text));
    if (results.back().contains("failure")) break;
  }
  tab->is_abandoned = nullptr;
  return {{"results", results}, {"not_run", statements.size() - results.size()}};
}

std::shared_ptr<QueryConsole::Tab> QueryConsole::TabNamed(const std::string& name) {
  const std::scoped_lock lock(tabs_mutex_);
  const auto known = std::ranges::find(tabs_, name, &Tab::name);
  if (known != tabs_.end()) {
    tabs_.splice(tabs_.begin(), tabs_, known);
  } else {
    if (tabs_.size() == kMostTabs) tabs_.pop_back();
    tabs_.push_front(std::make_shared<Tab>(name, make_servers_()));
  }
  return tabs_.front();
}

Json QueryConsole::RunStatement(Tab& tab, const std::string& statement) {
  std::vector<std::uint64_t> beginnings;
  for (Watch& watch : watches_) beginnings.push_back(watch.BeginRequest());
  const shell::Outcome outcome = tab.interpreter.Run(statement);

  Json result = ResultOf(statement, outcome);
  Json& happenings = result["happenings"] = Json::array();
  auto beginning = beginnings.begin();
  for (Watch& watch : watches_) {
    if (Reaches(outcome.language, watch.layer())) {
      std::ranges::move(watch.EndRequest(*beginning), std::back_inserter(happenings));
    }
    ++beginning;
  }
  return result;
}

}  // namespace gemel::app::live
