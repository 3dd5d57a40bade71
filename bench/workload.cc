#include "bench/workload.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/bytes.h"
#include "base/files.h"
#include "base/random.h"
#include "bench/closed_loop.h"

namespace gemel::bench {
namespace {

using Kind = Operation::Kind;
using Stopwatch = std::chrono::steady_clock;

constexpr RecordId kScanLength = 50;

// The kernel's count of bytes passed to write and its kin. Sockets use send, which it leaves out.
std::uint64_t BytesWrittenSoFar() {
  constexpr std::string_view kLabel = "wchar: ";
  const std::string counters = ReadFile("/proc/self/io");
  return std::stoull(counters.substr(counters.find(kLabel) + kLabel.size()));
}

Operation MakeOperation(Kind kind, std::int64_t sequence, RecordId records, Random& random) {
  if (kind == Kind::kInsert) return {kind, sequence};
  // Buckets hold a whole number of scans, so an audit's scans cover each record once.
  static_assert(kBucketSize % kScanLength == 0);
  const RecordId id =
      kind == Kind::kAudit ? sequence * kScanLength : static_cast<RecordId>(random.Below(records));
  if (kind != Kind::kScan && kind != Kind::kAudit) return {kind, id};
  return {kind, id, std::min({kScanLength, kBucketSize - id % kBucketSize, records - id})};
}

class Run {
 public:
  Run(const Target& target, const Dataset& dataset, std::size_t connections, std::uint64_t seed,
      const Progress& progress)
      : dataset_(dataset), progress_(progress), referee_(dataset), random_(seed) {
    const std::string scratch_name = "gemel_bench_" + ToHex(SystemRandom().Bytes(8));
    const auto make_driver =
        target.protocol == client::Protocol::kMongodb ? MakeDocumentDriver : MakeCqlDriver;
    const auto open_link = [&] {
      std::unique_ptr<client::Connection> connection = target.connect();
      const std::optional<int> descriptor = connection->descriptor();
      return Link{make_driver(std::move(connection), dataset, scratch_name), descriptor};
    };
    // After a failure the other connections may have replies on their way, so this one stays idle.
    caretaker_ = open_link().driver;
    std::generate_n(std::back_inserter(links_), connections, open_link);
  }

  void SetUp() {
    caretaker_->CreateScratch();
    for (const Link& link : links_) link.driver->Prepare();
  }

  void TearDown() { caretaker_->DropScratch(); }

  std::int64_t Play(const Phase& phase) {
    const auto start = Stopwatch::now();
    std::int64_t sent = 0;
    const auto next_operation = [&]() -> std::optional<Operation> {
      if (progress_.interrupted || sent == phase.most_operations) return std::nullopt;
      if (sent > 0 && Stopwatch::now() - start >= phase.longest) return std::nullopt;
      return MakeOperation(phase.kind, sent++, dataset_.size(), random_);
    };
    RunClosedLoop(std::span(links_).first(phase.connections), next_operation, referee_);
    if (progress_.interrupted) throw std::runtime_error("interrupted");
    return sent;
  }

 private:
  const Dataset& dataset_;
  const Progress& progress_;
  Referee referee_;
  SeededRandom random_;
  std::unique_ptr<Driver> caretaker_;
  std::vector<Link> links_;
};

}  // namespace

std::vector<Phase> CorePhases(const Dataset& dataset) {
  return {{"load", Kind::kInsert, dataset.size()},
          {"point_reads", Kind::kRead},
          {"updates", Kind::kUpdate},
          {"range_scans", Kind::kScan},
          {"aggregation", Kind::kAggregate}};
}

Measurement Measure(std::string_view name, const std::function<std::int64_t()>& work) {
  const std::uint64_t bytes_before = BytesWrittenSoFar();
  const auto start = Stopwatch::now();
  return {.name = name,
          .operations = work(),
          .time = Stopwatch::now() - start,
          .bytes_written = BytesWrittenSoFar() - bytes_before};
}

std::vector<Measurement> RunWorkload(const Target& target, const Dataset& dataset,
                                     const std::vector<Phase>& phases, const RunOptions& options,
                                     const Progress& progress) {
  const std::size_t connections = std::ranges::max(phases, {}, &Phase::connections).connections;
  Run run(target, dataset, connections, options.seed, progress);

  std::vector<Measurement> measurements;
  std::optional<std::string> failure;
  try {
    run.SetUp();
    for (const Phase& phase : phases) {
      progress.show(fmt::format("{}: {}", options.label, phase.name));
      measurements.push_back(Measure(phase.name, [&] { return run.Play(phase); }));
    }
    progress.show(options.label + ": checking every record");
    run.Play({"audit", Kind::kAudit, (dataset.size() + kScanLength - 1) / kScanLength});
  } catch (const std::exception& error) {
    failure = fmt::format("{}: {}", options.label, error.what());
  }

  if (options.drops_scratch) run.TearDown();
  if (failure) throw std::runtime_error(*failure);
  return measurements;
}

}  // namespace gemel::bench
