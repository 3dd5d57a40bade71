// The storage that the servers share, in the place of HDFS. Each region's files lie on three of the
// servers' machines, whichever server has the region, and a write counts once two of them have it.
//
// A server that was given up for dead may only be slow, and still write. So whoever opens a region
// first fences its files: the copies promise to take no write from an older epoch. Any two
// majorities share a copy, so the newcomer sees every write that was acknowledged, and no more can
// be.
//
// Shortcuts: HDFS fences by recovering a lease at its name node, and makes new copies of what a
// dead machine held. A write here carries all of a region's files, which are tiny. None is ever
// deleted.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "cluster_sim/regions/records.h"

namespace gemel::sim::regions {

struct Edit {
  hbase::RowMutation change;
  hbase::Timestamp timestamp = 0;

  void Fields(auto& coder) { Code(coder, change.row, change.mutations, timestamp); }
};

struct RegionFiles {
  /// Of their writer, or 0 if there has been none.
  Epoch epoch = 0;
  /// How many edits there have ever been, counting those of the region's ancestors.
  std::int64_t edits = 0;
  /// The cells as of the last flush, and the edits since.
  std::vector<Edit> store_file;
  std::vector<Edit> log;

  bool IsOlderThan(const RegionFiles& other) const;
  void Fields(auto& coder) { Code(coder, epoch, edits, store_file, log); }
};

/// Makes the machine keep its copies.
void ServeSharedStorage(Process& process, const Settings& settings);

/// One server's way to the files of one region. It does one thing at a time, and keeps trying until
/// a majority has answered or it is destroyed.
class StorageClient {
 public:
  StorageClient(Process& process, const Settings& settings)
      : process_(process), settings_(settings) {}

  /// Gives the newest files.
  void Fence(RegionId region, Epoch epoch, std::function<void(const RegionFiles&)> then);
  void Write(RegionId region, const RegionFiles& files, std::function<void(bool is_fenced)> then);

 private:
  template <class Request>
  class Round;

  Process& process_;
  const Settings& settings_;
  std::shared_ptr<void> round_;
};

}  // namespace gemel::sim::regions
