#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "server/database.h"
#include "server/options.h"
#include "server/test_controls.h"
#include "storage/data_folder.h"

namespace gemel::sim {
struct Topology;
}

namespace gemel::server {

class ServedRing;

struct ControlSummary {
  std::string_view name;
  std::string_view arguments;
  std::string_view summary;
  bool only_looks = false;
};

/// All that Server::Control knows.
std::vector<ControlSummary> Controls();

/// Both databases, each with its engine and its port. Any thread may call the methods.
class Server {
 public:
  explicit Server(const ServeOptions& options);

  /// Empty if all is in memory.
  const std::filesystem::path& folder() const { return path_; }
  bool is_temporary() const { return !data_folder_; }
  /// Only if it is not.
  const storage::DataFolder& data_folder() const { return *data_folder_; }

  Database& documents() { return *documents_; }
  Database& columns() { return *columns_; }
  /// Always a single node, on the same kind of engine as the columns.
  Database& hbase() { return *hbase_; }
  /// Null if the wide-column database is a single node.
  ServedRing* ring() { return ring_; }

  /// HBase's is among them only if it has a port.
  std::vector<LayerStatus> Status();

  /// Whether those who may use the controls may also read this layer. A login that is the layer's
  /// alone would otherwise have a way round it.
  bool MayShowDataOf(const Layer& layer) const {
    return has_token_ || !(&layer == &kDocumentLayer ? documents_have_login_ : columns_have_login_);
  }

  /// Runs any of Controls(). Every way of controlling a server ends here. Throws sim::BadCommand.
  sim::Answer Control(std::string_view name, const sim::Words& words);

 private:
  storage::EngineOptions EngineOf(const Layer& layer, const LayerOptions& wishes) const;
  std::unique_ptr<Database> OpenAlone(const Layer& layer, const LayerOptions& wishes,
                                      const ServeOptions& options) const;
  std::unique_ptr<Database> OpenDocuments(const ServeOptions& options) const;
  std::unique_ptr<Database> OpenHbase(const ServeOptions& options) const;
  sim::Answer ControlBothClusters(std::string_view name, const sim::Words& words);
  std::unique_ptr<Database> OpenColumns(const ServeOptions& options,
                                        const std::optional<sim::Topology>& wish);

  bool has_token_;
  bool documents_have_login_;
  bool columns_have_login_;
  std::optional<TemporaryFolder> temporary_;
  std::optional<storage::DataFolder> data_folder_;
  std::filesystem::path path_;
  std::unique_ptr<Database> documents_;
  std::unique_ptr<Database> columns_;
  std::unique_ptr<Database> hbase_;
  ServedRing* ring_ = nullptr;
  std::optional<TestController> test_controller_;
};

}  // namespace gemel::server
