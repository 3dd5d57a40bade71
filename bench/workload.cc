#include "bench/workload.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/bytes.h"
#include "base/files.h"
#include "base/random.h"
#include "bench/referee.h"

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

/// What the links of one run share.
struct Shared {
  const Dataset& dataset;
  Referee referee;
  SeededRandom random;
  Kind kind = Kind::kInsert;
};

class WorkloadLink final : public Link {
 public:
  WorkloadLink(std::unique_ptr<Driver> driver, std::optional<int> descriptor, Shared& shared)
      : driver_(std::move(driver)), descriptor_(descriptor), shared_(shared) {
    driver_->Prepare();
  }

  void Send(std::int64_t sequence) override {
    operation_ = MakeOperation(shared_.kind, sequence, shared_.dataset.size(), shared_.random);
    answer_.records.clear();
    answer_.buckets.clear();
    driver_->Send(operation_);
  }

  bool Receive() override {
    if (!driver_->Receive(operation_, answer_)) return false;
    shared_.referee.Judge(operation_, answer_);
    return true;
  }

  std::optional<int> descriptor() const override { return descriptor_; }

 private:
  std::unique_ptr<Driver> driver_;
  std::optional<int> descriptor_;
  Shared& shared_;
  Operation operation_;
  Answer answer_;
};

class Run {
 public:
  Run(const Target& target, const Dataset& dataset, std::uint64_t seed)
      : target_(target), shared_{dataset, Referee(dataset), SeededRandom(seed)} {}

  void SetUp(std::size_t connections) {
    MakeDriver(target_.connect())->CreateScratch();
    while (links_.size() < connections) {
      std::unique_ptr<client::Connection> connection = target_.connect();
      const std::optional<int> descriptor = connection->descriptor();
      links_.push_back(
          std::make_unique<WorkloadLink>(MakeDriver(std::move(connection)), descriptor, shared_));
    }
  }

  // On a new connection, because after a failure the others may have replies on their way.
  void TearDown() { MakeDriver(target_.connect())->DropScratch(); }

  std::int64_t Play(const Phase& phase, const Progress& progress) {
    shared_.kind = phase.kind;
    return RunClosedLoop(std::span(links_).first(phase.connections), phase.limits,
                         progress.interrupted);
  }

 private:
  std::unique_ptr<Driver> MakeDriver(std::unique_ptr<client::Connection> connection) const {
    const auto make = target_.protocol == Protocol::kMongodb ? MakeDocumentDriver : MakeCqlDriver;
    return make(std::move(connection), shared_.dataset, scratch_name_);
  }

  const Target& target_;
  std::string scratch_name_ = UniqueScratchName();
  Shared shared_;
  std::vector<std::unique_ptr<Link>> links_;
};

}  // namespace

std::vector<Phase> CorePhases(const Dataset& dataset) {
  return {{"load", Kind::kInsert, {.operations = dataset.size()}},
          {"point_reads", Kind::kRead},
          {"updates", Kind::kUpdate},
          {"range_scans", Kind::kScan},
          {"aggregation", Kind::kAggregate}};
}

std::string UniqueScratchName() { return "gemel_bench_" + ToHex(SystemRandom().Bytes(8)); }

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
  Run run(target, dataset, options.seed);

  std::vector<Measurement> measurements;
  std::optional<std::string> failure;
  try {
    run.SetUp(connections);
    for (const Phase& phase : phases) {
      progress.show(fmt::format("{}: {}", options.label, phase.name));
      measurements.push_back(Measure(phase.name, [&] { return run.Play(phase, progress); }));
    }
    progress.show(options.label + ": checking every record");
    const std::int64_t scans = (dataset.size() + kScanLength - 1) / kScanLength;
    run.Play({"audit", Kind::kAudit, {.operations = scans}}, progress);
  } catch (const std::exception& error) {
    failure = fmt::format("{}: {}", options.label, error.what());
  }

  if (options.drops_scratch) run.TearDown();
  if (failure) throw std::runtime_error(*failure);
  return measurements;
}

}  // namespace gemel::bench
