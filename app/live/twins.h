// An LMDB and a RocksDB side by side, which are given the very same writes.
//
// They live in a temporary folder, so no server's data is touched. A real memtable is flushed at
// 64 MiB. Here that happens every few rounds, so that levels and compactions appear within seconds.
#pragma once

#include <memory>
#include <string_view>

#include "app/live/json.h"
#include "base/files.h"
#include "base/random.h"
#include "storage/engine.h"

namespace gemel::app::live {

class Twins {
 public:
  Twins();

  /// Writes a round of keys to each engine, and says what each has become. The workload is
  /// "ascending", "random" or "overwrite". Throws sim::BadCommand.
  Json PlayRound(std::string_view workload);

 private:
  TemporaryFolder folder_;
  std::unique_ptr<storage::Engine> lmdb_;
  std::unique_ptr<storage::Engine> rocksdb_;
  SeededRandom random_{1};
  std::uint64_t rounds_ = 0;
};

}  // namespace gemel::app::live
