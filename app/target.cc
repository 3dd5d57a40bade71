#include "app/target.h"

#include <fcntl.h>
#include <fmt/core.h>

#include "embed/local_connection.h"
#include "server/server.h"

namespace gemel::app {
namespace {

client::Target ServerTarget(const TargetOptions& options) {
  client::Target target = client::RemoteTarget(client::ParseServerUri(*options.uri));
  if (target.protocol == Protocol::kHbase) {
    throw std::runtime_error("this command does not support hbase:// targets");
  }
  if (!options.layer.empty() && options.layer != LayerSpeaking(target.protocol).name) {
    throw std::runtime_error(fmt::format("{} holds no {}", target.label, options.layer));
  }
  // The URI's path may still say where the user logs in.
  if (!options.database.empty()) target.database = options.database;
  return target;
}

void CheckFolder(const std::string& folder, IfNoFolder if_no_folder) {
  // The message leaves out the URI, which may hold a password.
  if (folder.find("://") != std::string::npos) {
    throw std::runtime_error(
        "--dir takes a folder, not a URI. A server's URI goes after --target.");
  }
  if (!std::filesystem::exists(folder)) {
    if (if_no_folder == IfNoFolder::kCreate) return;
    throw std::runtime_error(fmt::format(
        "there is no data folder {}. Name one with --dir, or a server with --target.", folder));
  }
  if (!FileHandle(folder, O_RDONLY | O_DIRECTORY).TryLock()) {
    throw std::runtime_error(fmt::format(
        "{} is in use by another Gemel process. If that is a server, reach it with --target and "
        "its URI, such as mongodb://127.0.0.1:27017 or cql://127.0.0.1:9042.",
        folder));
  }
}

}  // namespace

std::vector<client::Target> OpenTargets(const TargetOptions& options, IfNoFolder if_no_folder) {
  if (options.uri) return {ServerTarget(options)};

  CheckFolder(options.folder, if_no_folder);
  const auto server = std::make_shared<server::Server>(
      server::ServeOptions{.folder = options.folder, .listens = false});
  std::vector<client::Target> targets;
  for (const Protocol protocol : {Protocol::kMongodb, Protocol::kCql}) {
    if (!options.layer.empty() && options.layer != LayerSpeaking(protocol).name) continue;
    const auto connect = [server, protocol] {
      return std::make_unique<embed::LocalConnection>(
          protocol == Protocol::kMongodb ? server->documents() : server->columns());
    };
    targets.push_back({.protocol = protocol,
                       .connect = connect,
                       .database = options.database,
                       .label = options.folder});
  }
  return targets;
}

}  // namespace gemel::app
