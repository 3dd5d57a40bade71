#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "app/commands.h"
#include "app/control_api.h"
#include "server/served_ring.h"
#include "server/server.h"

namespace gemel::app {
namespace {

// The usual soft limit of 1,024 is too few for connections and RocksDB's table files together.
void AllowManyOpenFiles() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

// Threads inherit the mask, so this comes before any is started.
sigset_t BlockStopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  // Under nohup a hang-up is meant to be ignored, and a blocked signal would not be.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) sigaddset(&signals, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

void PrintHowToConnect(server::Server& server, const std::string& control) {
  for (const server::LayerStatus& layer : server.Status()) {
    fmt::print("{:<10} {:<27} on {}\n", layer.layer, layer.uri, layer.engine);
  }
  if (const auto ring = server.ring() != nullptr ? server.ring()->Report({}) : std::nullopt) {
    const sim::NodeReport& first = ring->nodes.front();
    const sim::NodeReport& last = ring->nodes.back();
    fmt::print("{:<10} {} nodes, from {} at {} to {} at {}\n", "ring", ring->nodes.size(),
               first.name, first.address, last.name, last.address);
  }
  fmt::print("{:<10} http://{}\n", "control", control);
  fmt::print("{:<10} http://{}/ in a browser\n", "live page", control);
  fmt::print("{:<10} {} ({})\n", "data", server.folder().string(),
             server.is_temporary() ? "not synced, deleted at exit" : "synced before each reply");
  fmt::print("Gemel is ready. Ctrl-C stops it.\n");
}

void PrintJson(server::Server& server, const std::string& control) {
  nlohmann::ordered_json ready{{"control", "http://" + control},
                               {"folder", server.folder().string()}};
  for (const server::LayerStatus& layer : server.Status()) ready[layer.layer] = layer.uri;
  fmt::print("{}\n", ready.dump());
}

// A parent that is killed can tell nobody, but its children are then given another. The kernel's
// own notice, PR_SET_PDEATHSIG, would come when the thread that started this process ends.
void AwaitStop(const sigset_t& stop_signals, std::optional<int> parent) {
  constexpr timespec kTenthOfASecond{.tv_nsec = 100'000'000};
  while (!parent || getppid() == *parent) {
    if (sigtimedwait(&stop_signals, nullptr, parent ? &kTenthOfASecond : nullptr) > 0) return;
  }
}

}  // namespace

std::optional<Login> ReadCqlLogin(const LoginOptions& options) {
  if (!options.user) return std::nullopt;

  Login login{.user = *options.user};
  if (options.password_file) {
    const std::string text = ReadFile(*options.password_file);
    login.password = text.substr(0, text.find_first_of("\r\n"));
  } else if (const char* password = std::getenv("GEMEL_CQL_PASSWORD")) {
    login.password = password;
  }
  if (login.user.empty() || login.password.empty()) {
    throw std::runtime_error(
        "--cql-user needs a name, and a password in --cql-password-file or GEMEL_CQL_PASSWORD");
  }
  return login;
}

void Serve(const server::ServeOptions& options, const ProcessOptions& process) {
  AllowManyOpenFiles();
  const sigset_t stop_signals = BlockStopSignals();

  server::Server server(options);
  const ControlApi control(server, options);
  const std::string address = server::HostAndPort(options.access.address, control.port());
  process.json ? PrintJson(server, address) : PrintHowToConnect(server, address);
  std::fflush(stdout);
  AwaitStop(stop_signals, process.parent);
}

}  // namespace gemel::app
