#include "server/backup.h"

#include <algorithm>
#include <cstdlib>
#include <list>

#include "cluster_sim/cluster/cluster.h"
#include "cluster_sim/serving/topology_file.h"
#include "storage/on_disk.h"

namespace gemel::server {
namespace fs = std::filesystem;

namespace {

/// One database's engines as they were at one moment.
class FrozenDatabase {
 public:
  explicit FrozenDatabase(Database& database) : database_(database) {}
  FrozenDatabase(const FrozenDatabase&) = delete;
  FrozenDatabase& operator=(const FrozenDatabase&) = delete;

  ~FrozenDatabase() {
    try {
      database_.host().Run([this] { parts_.clear(); });
    } catch (const std::exception& failure) {
      std::fprintf(stderr, "gemel: a commit failed: %s\n", failure.what());
    }
  }

  void Freeze() {
    database_.host().Run([this] {
      sim::Cluster* cluster = database_.cluster();
      if (cluster == nullptr) return Add(*database_.engine());
      for (sim::NodeId node = 0; node < cluster->kernel().size(); ++node) {
        Add(cluster->kernel().process(node).disk());
      }
      const fs::path folder = parts_.front().engine.folder.parent_path();
      storage::FrozenFiles topology;
      topology.files.push_back(
          {std::string(sim::kTopologyFile), ReadFile(folder / sim::kTopologyFile)});
      parts_.push_back({{.folder = folder}, std::move(topology)});
    });
  }

  /// `from` is the data folder.
  void Copy(const fs::path& from, const fs::path& to) const {
    for (const Part& part : parts_) {
      if (part.frozen.files.empty()) continue;
      storage::EngineOptions copy = part.engine;
      copy.folder = to / part.engine.folder.lexically_relative(from);
      part.frozen.CopyTo(copy.folder);
      if (copy.kind != storage::EngineKind::kMemory) storage::OpenToCheck(copy);
    }
  }

 private:
  struct Part {
    /// For a cluster's own folder, only that is set.
    storage::EngineOptions engine;
    storage::FrozenFiles frozen;
  };

  void Add(const storage::Engine& engine) {
    if (const storage::OnDisk* files = AsOnDisk(engine)) {
      parts_.push_back({files->options(), files->Freeze()});
    }
  }

  Database& database_;
  std::vector<Part> parts_;
};

void CheckDestination(const Server& server, const fs::path& destination) {
  if (server.is_temporary()) {
    throw sim::BadCommand("a server with --temp has no data folder to back up");
  }
  if (!destination.is_absolute() || destination.string().find('\0') != std::string::npos) {
    throw sim::BadCommand("a backup needs an absolute path on the server's machine");
  }
  if (fs::exists(fs::symlink_status(destination))) {
    throw sim::BadCommand("{} exists already, and a backup replaces nothing", destination.string());
  }
  if (!fs::is_directory(destination.parent_path())) {
    throw sim::BadCommand("{} is not a folder", destination.parent_path().string());
  }
  const fs::path data = fs::canonical(server.folder());
  const fs::path parent = fs::canonical(destination.parent_path());
  if (std::ranges::mismatch(data, parent).in1 == data.end()) {
    throw sim::BadCommand("{} is inside the data folder", destination.string());
  }
}

/// Only its owner may read it.
fs::path MakeDraftOf(const fs::path& destination) {
  std::string name = destination.string() + ".unfinished-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), destination.string());
  }
  return name;
}

void CopyDatabases(Server& server, const fs::path& draft) {
  std::list<FrozenDatabase> databases;
  for (Database* database : {&server.documents(), &server.columns(), &server.hbase()}) {
    databases.emplace_back(*database).Freeze();
  }
  for (; !databases.empty(); databases.pop_front()) databases.front().Copy(server.folder(), draft);
}

}  // namespace

void BackUp(Server& server, const fs::path& destination) {
  if (!destination.has_filename() && destination.has_relative_path()) {
    return BackUp(server, destination.parent_path());
  }
  CheckDestination(server, destination);
  const fs::path draft = MakeDraftOf(destination);
  try {
    CopyDatabases(server, draft);
    server.data_folder().WriteManifestInto(draft);
    // Should the name have been taken since, this fails on all but an empty folder.
    fs::rename(draft, destination);
  } catch (...) {
    std::error_code ignored;
    fs::remove_all(draft, ignored);
    throw;
  }
  SyncPath(destination.parent_path());
}

}  // namespace gemel::server
