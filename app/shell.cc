#include "app/shell.h"

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <iostream>

#include "app/commands.h"
#include "app/console.h"
#include "client/target.h"
#include "server/server.h"
#include "shell/interruption.h"
#include "shell/terminal/terminal.h"

namespace gemel::app {
namespace {

// A signal handler can reach nothing but a global.
std::atomic<bool> is_cancelled = false;

struct Script {
  std::string name;
  std::string text;
};

bool IsUri(std::string_view argument) { return argument.find("://") != std::string_view::npos; }

Script ReadScript(const std::string& argument) {
  Script script = argument == "-" ? Script{"stdin", {std::istreambuf_iterator<char>(std::cin), {}}}
                                  : Script{argument, ReadFile(argument)};
  if (script.text.find('\0') != std::string::npos) {
    throw std::runtime_error(script.name +
                             " is not UTF-8 text. If it is UTF-16, save it as UTF-8.");
  }
  return script;
}

/// All are read before any runs. None means that there is someone at the keyboard.
std::vector<Script> ReadScripts(const ShellOptions& options) {
  std::vector<Script> scripts;
  for (const std::string& argument : options.arguments) {
    if (!IsUri(argument)) scripts.push_back(ReadScript(argument));
  }
  for (const std::string& statement : options.statements) scripts.push_back({"--eval", statement});
  if (scripts.empty() && isatty(STDIN_FILENO) == 0) scripts.push_back(ReadScript("-"));
  return scripts;
}

void AddRemote(const std::string& uri, shell::Servers& servers, std::string& labels) {
  const client::Target target = client::RemoteTarget(client::ParseServerUri(uri));
  const bool is_cql = target.protocol == Protocol::kCql;
  shell::Servers::Connect& connect = is_cql                                ? servers.columns
                                     : target.protocol == Protocol::kHbase ? servers.hbase
                                                                           : servers.documents;
  if (connect) throw std::runtime_error("give at most one URI of each kind");
  connect = target.connect;
  if (is_cql) {
    servers.column_login = target.login;
    servers.keyspace = target.database;
  } else {
    servers.database = target.DatabaseOr(servers.database);
  }
  labels.append(labels.empty() ? "" : " and ").append(target.label);
}

shell::Servers::Control RemoteControl(const ShellOptions& options) {
  if (!options.http_port) return nullptr;
  return [&options](const std::string& name, const std::vector<std::string>& arguments) {
    std::string answer = AnswerToControl({*options.http_port, options.access, name, arguments});
    if (answer.ends_with('\n')) answer.pop_back();
    return answer;
  };
}

std::string HistoryFile() {
  if (const char* chosen = std::getenv("GEMEL_HISTORY")) return chosen;
  const char* home = std::getenv("HOME");
  return home != nullptr ? std::string(home) + "/.gemel_history" : "";
}

/// A wait for a key would otherwise go on after the signal's handler had run.
void LetSignalEndWaits(int signal) {
  struct sigaction action{};
  sigaction(signal, nullptr, &action);
  action.sa_flags &= ~SA_RESTART;
  sigaction(signal, &action, nullptr);
}

bool RunStatements(const ShellOptions& options, const std::vector<Script>& scripts,
                   shell::Servers servers, const std::string& whereabouts) {
  if (scripts.empty()) {
    servers = shell::Interruptible(std::move(servers),
                                   [] { return is_cancelled || Console::interrupted(); });
  }
  shell::Interpreter interpreter(std::move(servers));
  interpreter.set_tracing(options.traces);
  shell::Terminal terminal(interpreter, Console::interrupted());
  if (scripts.empty()) {
    fmt::print(stderr, "Gemel {}, {}.\nType help, or a statement of mongosh, CQL or HBase.\n",
               GEMEL_VERSION, whereabouts);
    std::signal(SIGINT, [](int) { is_cancelled = true; });
    terminal.Converse(HistoryFile(), is_cancelled);
  }
  bool is_well = true;
  for (const Script& script : scripts) {
    if (!is_well && !options.keeps_going) break;
    if (!terminal.RunScript(script.name, script.text, options.keeps_going)) is_well = false;
  }
  Console::ThrowIfInterrupted();
  return is_well;
}

}  // namespace

bool Shell(const ShellOptions& options) {
  shell::Servers remote{.control = RemoteControl(options)};
  std::string labels;
  for (const std::string& argument : options.arguments) {
    if (IsUri(argument)) AddRemote(argument, remote, labels);
  }
  if (labels.empty() ? options.http_port.has_value() : options.describes_own_server) {
    throw std::runtime_error(
        labels.empty() ? "--http-port goes with the URI of a running server"
                       : "with a URI the shell starts no server, so it takes no options for one");
  }
  const std::vector<Script> scripts = ReadScripts(options);
  if (!labels.empty()) {
    return RunStatements(options, scripts, std::move(remote), "talking to " + labels);
  }

  const Console console;  // Ctrl-C then leaves time to remove a temporary folder.
  LetSignalEndWaits(SIGTERM);
  server::Server server(options.alone);
  return RunStatements(options, scripts, shell::ServersOf(server),
                       server.is_temporary() ? "alone. Its data is deleted at exit; --dir keeps it"
                                             : "alone, with its data in " + options.alone.folder);
}

}  // namespace gemel::app
