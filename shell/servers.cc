#include "shell/servers.h"

#include <poll.h>

#include "cluster_sim/cluster/cluster.h"
#include "embed/local_connection.h"
#include "server/server.h"

namespace gemel::shell {
namespace {

// A paused node never answers, nor does a write that waits for a majority which is cut off. Every
// time-out of the nodes themselves is shorter.
constexpr std::chrono::seconds kPatience{20};

/// The way into one database, which may lead to a chosen node.
class Door {
 public:
  explicit Door(server::Database& database) : database_(database) {}

  /// Returns whether it has such a node. If not, nothing changes.
  bool Choose(const std::string& name) {
    bool is_found = false;
    database_.host().Run([&] {
      sim::Cluster* cluster = database_.cluster();
      if (cluster == nullptr) return;
      for (const sim::NodeId node : cluster->Nodes()) is_found |= cluster->NameOf(node) == name;
    });
    if (is_found) chosen_ = name;
    return is_found;
  }

  void ChooseAny() { chosen_.reset(); }

  std::unique_ptr<client::Connection> Connect() const {
    std::optional<Endpoint> endpoint;
    database_.host().Run([&] {
      if (!chosen_) return;
      sim::Cluster& cluster = *database_.cluster();
      const sim::NodeId node = cluster.NodeNamed(*chosen_);
      if (!cluster.IsServing(node)) {
        throw sim::BadCommand("{} is not serving. Start or resume it, or connect to another",
                              *chosen_);
      }
      endpoint = cluster.EndpointOf(node);
    });
    auto connection = std::make_unique<embed::LocalConnection>(database_, endpoint);
    connection->set_patience(kPatience);
    return connection;
  }

 private:
  server::Database& database_;
  std::optional<std::string> chosen_;
};

sim::Words WordsOf(const std::vector<std::string>& arguments) {
  sim::Words words;
  for (const std::string& argument : arguments) {
    const std::size_t equals = argument.find('=');
    equals == std::string::npos
        ? words.Add(argument)
        : words.AddOption(argument.substr(0, equals), argument.substr(equals + 1));
  }
  return words;
}

}  // namespace

Servers ServersOf(server::Server& server) {
  const auto documents = std::make_shared<Door>(server.documents());
  const auto columns = std::make_shared<Door>(server.columns());
  const auto control = [&server](const std::string& name,
                                 const std::vector<std::string>& arguments) {
    const sim::Answer answer = server.Control(name, WordsOf(arguments));
    if (answer.is_failure) throw std::runtime_error(answer.ToText());
    return answer.detail.empty() && answer.outcome != sim::Answer().outcome ? answer.outcome
                                                                            : answer.detail;
  };
  const auto choose_node = [documents, columns](const std::optional<std::string>& name) {
    if (!name) {
      documents->ChooseAny();
      columns->ChooseAny();
    } else if (!columns->Choose(*name) && !documents->Choose(*name)) {
      throw sim::BadCommand("no cluster here has a node '{}'", *name);
    }
  };
  // HBase's protocol has no login of its own.
  const auto hbase = [&server] {
    if (!server.MayShowDataOf(kHbaseLayer)) {
      throw std::runtime_error("HBase's tables are shut while CQL has a login of its own");
    }
    return Door(server.hbase()).Connect();
  };
  return {.documents = [documents] { return documents->Connect(); },
          .columns = [columns] { return columns->Connect(); },
          .hbase = hbase,
          .control = control,
          .choose_node = choose_node};
}

bool IsStale(client::Connection& connection) {
  if (auto* local = dynamic_cast<embed::LocalConnection*>(&connection)) return local->IsStale();
  // No request is under way, so all that there can be to read is the end.
  pollfd socket{.fd = connection.descriptor().value_or(-1), .events = POLLIN};
  return poll(&socket, 1, 0) > 0;
}

}  // namespace gemel::shell
