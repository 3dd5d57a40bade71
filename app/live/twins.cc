#include "app/live/twins.h"

#include <chrono>
#include <nlohmann/json.hpp>

#include "app/inspection_json.h"
#include "base/bytes.h"
#include "cluster_sim/script/words.h"
#include "storage/inspection.h"
#include "storage/open_engine.h"

namespace gemel::app::live {
namespace {

constexpr std::uint64_t kWritesInARound = 2'500;
constexpr std::size_t kValueBytes = 200;
constexpr std::uint64_t kRoundsBetweenFlushes = 4;
constexpr std::uint64_t kMostRounds = 100;
constexpr std::uint64_t kOverwrittenKeys = 10'000;

struct Workload {
  std::string_view name;
  std::uint64_t (*key)(std::uint64_t writes_so_far, Random& random);
};

constexpr Workload kWorkloads[] = {
    {"ascending", [](std::uint64_t writes_so_far, Random&) { return writes_so_far; }},
    {"random", [](std::uint64_t, Random& random) { return random.Next(); }},
    {"overwrite", [](std::uint64_t, Random& random) { return random.Below(kOverwrittenKeys); }},
};

std::unique_ptr<storage::Engine> Open(storage::EngineKind kind, const TemporaryFolder& folder) {
  return storage::OpenEngine({.kind = kind,
                              .folder = folder.path() / storage::EngineName(kind),
                              .durability = storage::Durability::kUnsynced,
                              .row_cache_bytes = 0});
}

double MillisecondsToWrite(storage::Engine& engine, const storage::WriteBatch& batch) {
  const auto start = std::chrono::steady_clock::now();
  engine.Write(batch);
  engine.Commit();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

}  // namespace

Twins::Twins()
    : lmdb_(Open(storage::EngineKind::kLmdb, folder_)),
      rocksdb_(Open(storage::EngineKind::kRocksdb, folder_)) {}

Json Twins::PlayRound(std::string_view workload) {
  const Workload* chosen = sim::FindNamed(kWorkloads, workload);
  if (chosen == nullptr) throw sim::BadCommand("the workloads are {}", sim::NamesIn(kWorkloads));
  if (rounds_ == kMostRounds) throw sim::BadCommand("the engines are full. Empty them first");

  const std::string value(kValueBytes, 'v');
  storage::WriteBatch batch;
  for (std::uint64_t i = 0; i < kWritesInARound; ++i) {
    std::string key;
    AppendBig(key, chosen->key(rounds_ * kWritesInARound + i, random_));
    batch.Put(storage::kDefaultSpace, key, value);
  }
  const Json milliseconds{{"lmdb", MillisecondsToWrite(*lmdb_, batch)},
                          {"rocksdb", MillisecondsToWrite(*rocksdb_, batch)}};
  if (++rounds_ % kRoundsBetweenFlushes == 0) rocksdb_->Flush();
  return {{"writes", rounds_ * kWritesInARound},
          {"is_full", rounds_ == kMostRounds},
          {"milliseconds", milliseconds},
          {"engines", JsonOf({{.engine = "lmdb", .shape = storage::ShapeOf(*lmdb_)},
                              {.engine = "rocksdb", .shape = storage::ShapeOf(*rocksdb_)}})}};
}

}  // namespace gemel::app::live
