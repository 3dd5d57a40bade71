// The part of HBase's shell. That one uses the Java client and this one the Thrift gateway, so it
// lacks what Thrift lacks: `alter`, namespaces, and deleting a single version.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/hbase_client.h"
#include "shell/hbase/options.h"
#include "shell/outcome.h"
#include "shell/servers.h"

namespace gemel::shell {

/// The methods throw Mistake, and whatever a connection throws.
class HbaseShell {
 public:
  /// `servers` must outlive it.
  explicit HbaseShell(const Servers& servers) : servers_(servers) {}

  void Run(std::string_view statement, Outcome& outcome);
  /// Follows an outcome that has more.
  void ShowMore(Outcome& outcome);

  /// Closes the scan that was open before, and shows the first page.
  void StartScan(const std::string& table, const HbaseRead& read, Outcome& outcome);

  client::HbaseClient& Client();
  /// The next statement connects again.
  void Disconnect() { client_.reset(); }

 private:
  struct Scan {
    std::string table;
    HbaseRead read;
    std::int32_t scanner = 0;
    std::int64_t rows_shown = 0;
  };

  /// Returns whether it had any cell to show.
  bool AddRow(const hbase::Row& row, Table& cells);
  void CloseScan();

  const Servers& servers_;
  std::optional<client::HbaseClient> client_;
  client::Connection* connection_ = nullptr;  // The client's.
  std::optional<Scan> scan_;
};

}  // namespace gemel::shell
