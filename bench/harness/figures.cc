#include "bench/harness/figures.h"

#include <array>
#include <cmath>

namespace gemel::bench {
namespace {

using Value = std::optional<double>;

struct Percentile {
  const char* key;
  std::int64_t one_in;
};

constexpr std::array kPercentiles{Percentile{"p50", 2}, Percentile{"p95", 20},
                                  Percentile{"p99", 100}, Percentile{"p99.9", 1000}};

Value Growth(const Measurement& measurement, Value Counters::* counter) {
  const Value before = measurement.before.*counter;
  const Value after = measurement.after.*counter;
  return before && after ? Value(*after - *before) : std::nullopt;
}

Value Per(Value amount, double units) { return amount ? Value(*amount / units) : std::nullopt; }

// Reading the counters is itself counted, which would otherwise show as noise around zero.
Value Amplification(Value bytes, double useful_bytes) {
  constexpr double kSteps = 100;
  return bytes ? Value(std::round(*bytes / useful_bytes * kSteps) / kSteps) : std::nullopt;
}

void AddSpeed(const Measurement& measurement, Row& row) {
  const Load& load = measurement.load;
  row.Add("seconds", measurement.time.count());
  if (load.operations == 0) return;
  row.Add("operations", load.operations);
  row.Add("throughput", measurement.Rate());
  row.Add("cpu", Per(Growth(measurement, &Counters::cpu_seconds), load.operations));
  if (load.unsent) row.Add("unsent", *load.unsent);
  if (load.latencies.count() == 0) return;
  for (const auto& [key, one_in] : kPercentiles) {
    const std::optional<Seconds> latency = load.latencies.AllButOneIn(one_in);
    row.Add(key, latency ? Value(latency->count()) : std::nullopt);
  }
}

}  // namespace

void AddFigures(const Measurement& measurement, Row& row) {
  AddSpeed(measurement, row);
  const Tally& tally = measurement.tally;
  const Value written = Growth(measurement, &Counters::bytes_written);
  row.Add("bytes_written", written);
  row.Add("memory", measurement.after.resident_bytes);
  row.Add("heap", measurement.after.heap_bytes);
  if (tally.bytes_written > 0) {
    row.Add("write_amplification", Amplification(written, tally.bytes_written));
    row.Add("compaction_debt", measurement.after.compaction_debt_bytes);
  }
  if (tally.bytes_read > 0) {
    row.Add("read_amplification",
            Amplification(Growth(measurement, &Counters::bytes_read), tally.bytes_read));
    row.Add("places_per_read", measurement.after.places_per_read);
  }
  if (tally.stale_reads) row.Add("stale_reads", *tally.stale_reads);
  for (const auto& [name, value] : tally.others) row.Add(name, value);
}

void AddWholeRound(const std::vector<Measurement>& phases, Value stored, Value live, Row& row) {
  Measurement whole{.before = phases.front().before, .after = phases.back().after};
  for (const Measurement& phase : phases) {
    whole.time += phase.time;
    whole.tally.bytes_written += phase.tally.bytes_written;
  }
  AddFigures(whole, row);
  row.Add("bytes_stored", stored);
  if (live > 0) row.Add("space_amplification", Amplification(stored, *live));
}

}  // namespace gemel::bench
