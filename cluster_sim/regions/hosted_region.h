// A region on the server that has it.
//
//   opening   fence its files, load the store file, replay the log, and flush
//   a write   goes to the log, then to memory, and only then is acknowledged
//   a read    is answered from memory, which is safe for as long as the server's lease lasts
//   closing   flush, so that the next server has no log to replay
//
// Its cells are kept by the same hbase::Database that serves the Thrift port.
//
// Shortcuts: HBase has one log for each server, which it must sort by region after a death. A flush
// here rewrites the whole store file. Timestamps count edits, so a wrong clock cannot hide a write.
#pragma once

#include <deque>
#include <functional>
#include <memory>

#include "cluster_sim/regions/shared_storage.h"

namespace gemel::hbase {
class Database;
}

namespace gemel::sim::regions {

/// What a region needs of its server.
class RegionHost {
 public:
  virtual ~RegionHost() = default;

  virtual bool has_lease() const = 0;
  /// The region has opened, has closed, or wants to be split.
  virtual void HearNews() = 0;
};

class HostedRegion {
 public:
  using Respond = Responder<RowRequest::Reply>;

  /// Begins to open it.
  HostedRegion(Process& process, const Settings& settings, RegionHost& host, Region region);
  ~HostedRegion();

  const Region& region() const { return region_; }
  bool is_serving() const { return state_ == State::kOpen && host_.has_lease(); }
  bool is_closed() const { return state_ == State::kClosed; }
  Heartbeat::Report Report() const {
    return {region_.id, region_.epoch, state_ == State::kOpen, split_at_};
  }

  /// It must be serving.
  void Take(const RowRequest& request, const Respond& respond);
  void Close();

 private:
  enum class State { kOpening, kOpen, kClosing, kClosed };

  struct WaitingWrite {
    RowRequest request;
    Respond respond;
  };

  void Open(const RegionFiles& files);
  void Apply(const Edit& edit);
  void WorkOn();
  void Write(const WaitingWrite& write);
  void Flush();
  void WriteFiles(const Action& then);

  Process& process_;
  const Settings& settings_;
  RegionHost& host_;
  Region region_;
  State state_ = State::kOpening;
  std::string split_at_;

  std::unique_ptr<storage::Engine> memory_;
  std::unique_ptr<hbase::Database> cells_;
  RegionFiles files_;
  StorageClient storage_;
  bool is_writing_ = false;
  std::deque<WaitingWrite> waiting_;
};

}  // namespace gemel::sim::regions
