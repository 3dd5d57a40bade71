#include "server/server.h"

#include "cluster_sim/controls/controls.h"
#include "server/inspection.h"
#include "server/served_documents.h"
#include "server/served_ring.h"

namespace gemel::server {
namespace {

storage::EngineChoice ChoiceOf(const Layer& layer, const LayerOptions& wishes) {
  return {layer.name, storage::EngineNamed(wishes.engine), layer.usual_engine};
}

ServerOptions OptionsOf(const LayerOptions& wishes, const ServeOptions& options) {
  return {.login = wishes.login,
          .allows_test_controls = options.temporary || options.allows_test_controls,
          .oplog_mebibytes = options.oplog_mebibytes,
          .script_program = options.script_program};
}

}  // namespace

Server::Server(const ServeOptions& options)
    : has_token_(options.access.token.has_value()),
      documents_have_login_(options.documents.login.has_value()),
      columns_have_login_(options.columns.login.has_value()) {
  const std::optional<sim::Topology> wish = WishedTopology(options.ring);
  const std::vector choices{ChoiceOf(kDocumentLayer, options.documents),
                            ChoiceOf(kWideColumnLayer, options.columns)};
  if (!options.temporary) {
    path_ = options.folder;
    data_folder_.emplace(path_, choices);
  } else if (options.documents.engine != "memory" || options.columns.engine != "memory") {
    path_ = temporary_.emplace().path();
  }

  columns_ = OpenColumns(options, wish);
  documents_ = OpenDocuments(options);
  hbase_ = OpenHbase(options);
  test_controller_.emplace(*documents_, *columns_, *hbase_,
                           options.temporary || options.allows_test_controls);
}

storage::EngineOptions Server::EngineOf(const Layer& layer, const LayerOptions& wishes) const {
  return {
      .kind = data_folder_ ? data_folder_->EngineOf(layer.name)
                           : storage::EngineNamed(wishes.engine).value_or(layer.usual_engine),
      .folder = path_ / layer.name,
      .durability = data_folder_ ? storage::Durability::kSynced : storage::Durability::kUnsynced};
}

std::unique_ptr<Database> Server::OpenAlone(const Layer& layer, const LayerOptions& wishes,
                                            const ServeOptions& options) const {
  const storage::EngineOptions engine = EngineOf(layer, wishes);
  std::optional<Endpoint> endpoint;
  if (options.listens) endpoint = {options.access.address, wishes.port};
  std::unique_ptr<Database> node =
      OpenSingleNode(layer, engine, OptionsOf(wishes, options), endpoint);
  storage::ListInManifest(path_, engine);
  return node;
}

std::unique_ptr<Database> Server::OpenDocuments(const ServeOptions& options) const {
  const storage::EngineOptions engine = EngineOf(kDocumentLayer, options.documents);
  std::unique_ptr<Database> cluster =
      OpenDocumentCluster(options, path_, engine, OptionsOf(options.documents, options));
  return cluster ? std::move(cluster) : OpenAlone(kDocumentLayer, options.documents, options);
}

std::unique_ptr<Database> Server::OpenColumns(const ServeOptions& options,
                                              const std::optional<sim::Topology>& wish) {
  const storage::EngineOptions engine = EngineOf(kWideColumnLayer, options.columns);
  const sim::RingFolder folder(path_, engine);
  const std::optional<sim::Topology> topology = ChooseTopology(options, wish, folder);
  if (!topology) return OpenAlone(kWideColumnLayer, options.columns, options);
  if (options.access.address != kLoopback) {
    throw std::runtime_error(
        "a ring listens on 127.0.0.1 and the addresses after it, so it takes no --bind");
  }
  auto ring = std::make_unique<ServedRing>(options, *topology, folder, engine.kind);
  ring_ = ring.get();
  return ring;
}

std::unique_ptr<Database> Server::OpenHbase(const ServeOptions& options) const {
  storage::EngineOptions engine = EngineOf(kWideColumnLayer, options.columns);
  engine.folder = path_ / kHbaseLayer.name;
  std::optional<Endpoint> endpoint;
  if (options.hbase_port) endpoint = {options.access.address, *options.hbase_port};
  return OpenSingleNode(kHbaseLayer, engine, {}, endpoint);
}

std::vector<LayerStatus> Server::Status() {
  std::vector all{documents_->Status(), columns_->Status()};
  if (hbase_->host().listener() != nullptr) all.push_back(hbase_->Status());
  return all;
}

sim::Answer Server::Control(std::string_view name, const sim::Words& words) {
  if (const auto* control = sim::FindNamed(TestController::Controls(), name)) {
    test_controller_->Run(*control, words);
    return {};
  }
  if (name == "inspect") return {.detail = FormatInspection(Inspect(*this, words))};
  if (sim::FindNamed(Controls(), name) == nullptr) {
    throw sim::BadCommand("'{}' is not one of {}", name, sim::NamesIn(Controls()));
  }
  if ((name == "flush" || name == "compact") && words.empty()) {
    hbase_->Control(name, words);
    const sim::Answer answer = columns_->Control(name, words);
    return answer.is_failure ? answer : documents_->Control(name, words);
  }
  if (!documents_->is_cluster()) return columns_->Control(name, words);
  return columns_->is_cluster() ? ControlBothClusters(name, words)
                                : documents_->Control(name, words);
}

// A cluster that refuses a control has changed nothing. So `stop node1` reaches only the ring, and
// `heal` both.
sim::Answer Server::ControlBothClusters(std::string_view name, const sim::Words& words) {
  std::optional<sim::Answer> answer;
  std::string refusals;
  for (Database* cluster : {columns_.get(), documents_.get()}) {
    try {
      if (answer && answer->is_failure) break;
      const std::string earlier = answer && !answer->detail.empty() ? answer->detail + '\n' : "";
      answer = cluster->Control(name, words);
      answer->detail.insert(0, earlier);
    } catch (const sim::BadCommand& refusal) {
      refusals.append(refusals.empty() ? "in the ring, " : ". Among the members, ")
          .append(refusal.what());
    }
  }
  if (!answer) throw sim::BadCommand("{}", refusals);
  return *answer;
}

std::vector<ControlSummary> Controls() {
  std::vector<ControlSummary> all{
      {"inspect",
       "[DATABASE.TABLE [key=VALUE] [limit=N]] [node=NODE] [layer=documents|columns|hbase]",
       "Show the engines' pages and files, or the keys and cells of a table", /*only_looks=*/true}};
  for (const TestController::Control& control : TestController::Controls()) {
    all.push_back({control.name, control.arguments, control.summary});
  }
  for (const sim::Control& control : sim::Controls()) {
    all.push_back({control.name, control.arguments, control.summary, control.only_looks});
  }
  return all;
}

}  // namespace gemel::server
