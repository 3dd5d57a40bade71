// The controls that tests use, on all databases at once: reset, snapshot, restore, advance, fail
// and delay. Those for nodes and networks are in cluster_sim/controls/.
//
// Snapshots live in memory, and end with the server.
#pragma once

#include <map>
#include <mutex>
#include <span>
#include <string>
#include <string_view>

#include "server/database.h"

namespace gemel::server {

class TestController {
 public:
  struct Control {
    std::string_view name;
    std::string_view arguments;
    std::string_view summary;
    void (TestController::*run)(sim::Words& words);
    bool is_harmless = false;
  };
  static std::span<const Control> Controls();

  /// Unless `is_allowed`, only what is harmless may run.
  TestController(Database& documents, Database& columns, Database& hbase, bool is_allowed)
      : documents_(documents), columns_(columns), hbase_(hbase), is_allowed_(is_allowed) {}

  /// Any thread may call it. Throws sim::BadCommand before it changes anything.
  void Run(const Control& control, sim::Words words);

 private:
  struct Snapshots {
    Snapshot documents;
    Snapshot columns;
    Snapshot hbase;
  };

  void Reset(sim::Words& words);
  void TakeSnapshot(sim::Words& words);
  void Restore(sim::Words& words);
  void Advance(sim::Words& words);
  void Fail(sim::Words& words);
  void Delay(sim::Words& words);
  void ClearFaults(sim::Words& words);

  void GoBackTo(const Snapshots& snapshots);
  void Inject(Protocol protocol, InjectedFault fault, sim::Words& words);

  Database& documents_;
  Database& columns_;
  Database& hbase_;
  bool is_allowed_;
  std::mutex one_at_a_time_;
  std::map<std::string, Snapshots> snapshots_;
};

}  // namespace gemel::server
