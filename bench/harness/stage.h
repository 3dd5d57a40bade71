// What a workload sees of the harness: one site, and the means to have its phases measured there.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "bench/harness/load_loop.h"
#include "bench/options.h"
#include "bench/targets/target.h"

namespace gemel::bench {

/// What the workload counts during a phase. Amplification is the engine's bytes over these.
struct Tally {
  double bytes_written = 0;
  double bytes_read = 0;
  /// Nothing if every read must be fresh.
  std::optional<std::int64_t> stale_reads;
  /// Figures that only this workload has, by name.
  std::map<std::string, double> others;
};

/// One phase of one round on one target.
struct Measurement {
  std::string phase;
  Seconds time{};
  Load load;
  Tally tally;
  Counters before;
  Counters after;

  double Rate() const { return static_cast<double>(load.operations) / time.count(); }
};

/// Operations a second, by the phase's name. Phases that are not named run in a closed loop.
using Rates = std::function<std::optional<double>(const std::string& phase)>;

class Stage {
 public:
  using MakeLink = std::function<std::unique_ptr<Link>(const client::Target* server)>;

  Stage(const Target& target, bool shares_memory, const Progress& progress)
      : target_(target), site_(target.open(target.terms, shares_memory)), progress_(progress) {}

  const Terms& terms() const { return target_.terms; }
  Site& site() { return *site_; }
  Tally& tally() { return tally_; }

  /// Measures a phase of requests.
  void Run(const std::string& phase, Pace pace, const MakeLink& make_link);
  /// The same, for work that is needed and not of interest.
  void RunUnmeasured(const std::string& activity, const Pace& pace, const MakeLink& make_link);
  /// Measures work that has a loop of its own, and returns its number of operations.
  void Time(const std::string& phase, const std::function<std::int64_t()>& work);
  /// Tells the user what is going on. Throws if the user has asked to stop.
  void Show(const std::string& activity);
  void ThrowIfInterrupted() const;

  // For the harness.
  void BeginRound(std::string label, Rates rates);
  std::vector<Measurement> TakeMeasurements() { return std::exchange(measurements_, {}); }
  /// The label and the activity, to say where a failure was.
  const std::string& whereabouts() const { return whereabouts_; }

 private:
  std::vector<std::unique_ptr<Link>> Connect(const Pace& pace, const MakeLink& make_link);
  void Measure(const std::string& phase, const std::function<Load()>& work);

  const Target& target_;
  std::unique_ptr<Site> site_;
  const Progress& progress_;
  std::string label_;
  std::string whereabouts_;
  Rates rates_;
  Tally tally_;
  std::vector<Measurement> measurements_;
};

}  // namespace gemel::bench
