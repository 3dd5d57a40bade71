// The inner parts that every request passes through, each timed alone by Google Benchmark. These
// show whether a change to one of them helped; only `gemel bench` shows whether that matters.
#include <benchmark/benchmark.h>

#include "base/random.h"
#include "bench/records/driver.h"
#include "document_layer/bson/text.h"
#include "document_layer/bson/validate.h"
#include "document_layer/query/filter.h"
#include "storage/key_encoding.h"
#include "wide_column_layer/cql/parser.h"

namespace gemel::bench {
namespace {

using benchmark::DoNotOptimize;
using benchmark::State;

constexpr std::int64_t kRecords = 50'000;
constexpr int kTexts = 10;
constexpr std::size_t kLetters = 100;
constexpr int kScanLength = 50;

Dataset Generated(std::size_t count) {
  return Dataset::Generate(count, kTexts, kLetters, /*seed=*/1);
}

void ValidateBson(State& state) {
  const Dataset dataset = Generated(1);
  while (state.KeepRunning()) DoNotOptimize(bson::Validate(dataset.record(0).bytes()));
}

void MatchFilter(State& state) {
  const Dataset dataset = Generated(1);
  const std::string text = bson::FromText(R"({amount: {$gte: 0}, text9: {$ne: "x"}})");
  const document::Condition filter = document::ParsePlainFilter(bson::Document(text), nullptr);
  while (state.KeepRunning()) DoNotOptimize(filter.Matches(dataset.record(0)));
}

void EncodeKey(State& state) {
  std::string key;
  for (std::int64_t number = 0; state.KeepRunning(); ++number) {
    key.clear();
    storage::AppendKeyInteger(key, number);
    storage::AppendKeyBytes(key, "a text of an everyday length");
    DoNotOptimize(key);
  }
}

void ParseCql(State& state) {
  while (state.KeepRunning()) {
    DoNotOptimize(wide_column::Parse("SELECT a, b FROM ks.t WHERE k = ? AND c >= 7 LIMIT 50"));
  }
}

/// Loads an unsynced site, and repeats one kind of operation there on random records.
void Operate(State& state, const char* uri, Operation::Kind kind) {
  const std::atomic<bool> never = false;
  const Progress progress{.interrupted = never};
  const Target target = FindTargets({.uris = {uri}}, progress).front();
  const std::unique_ptr<Site> site = target.open(target.terms, /*shares_memory=*/true);
  const Dataset dataset = Generated(kRecords);
  const Schema schema{dataset};
  const std::unique_ptr<Driver> driver = MakeDriver(*site, site->server(), schema);
  driver->Create();
  driver->Prepare();

  const auto run = [&](Operation operation) {
    Exchange exchange{std::move(operation)};
    driver->Send(0, exchange.operation);
    DoNotOptimize(driver->Receive({&exchange, 1}));
  };
  for (RecordId id = 0; id < kRecords; ++id) run({.kind = Operation::Kind::kInsert, .batch = {id}});
  SeededRandom random(1);
  for (std::int64_t revision = 1; state.KeepRunning(); ++revision) {
    run({kind, static_cast<RecordId>(random.Below(kRecords)), kScanLength, revision});
  }
}

void RegisterAll() {
  benchmark::RegisterBenchmark("validate_bson", ValidateBson);
  benchmark::RegisterBenchmark("match_filter", MatchFilter);
  benchmark::RegisterBenchmark("encode_key", EncodeKey);
  benchmark::RegisterBenchmark("parse_cql", ParseCql);

  // The number of iterations is fixed, because each trial to find one would load the site again.
  constexpr int kIterations = 50'000;
  using enum Operation::Kind;
  for (const char* uri : {"engine:lmdb", "engine:rocksdb", "documents:lmdb", "columns:rocksdb"}) {
    for (const auto& [name, kind] :
         {std::pair{"/read", kRead}, {"/update", kUpdate}, {"/scan", kScan}}) {
      benchmark::RegisterBenchmark((std::string(uri) + name).c_str(), Operate, uri, kind)
          ->Iterations(kIterations);
    }
  }
}

}  // namespace
}  // namespace gemel::bench

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
  gemel::bench::RegisterAll();
  benchmark::RunSpecifiedBenchmarks();
}
