#include "bench/harness/harness.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <deque>

#include "bench/harness/figures.h"
#include "bench/targets/machine.h"

namespace gemel::bench {
namespace {

// A JVM speeds up in steps, with pauses between them, so one steady round proves little.
constexpr int kSteadyRounds = 2;
constexpr double kNotableGain = 1.1;
constexpr double kPercent = 100;
constexpr double kHighestRate = 1e9;

using Peaks = std::map<std::string, double>;

struct RateWish {
  double number = 0;
  bool is_share_of_peak = false;
};

std::optional<RateWish> ParseRate(std::string_view text) {
  if (text.empty()) return std::nullopt;
  RateWish wish{.is_share_of_peak = text.ends_with('%')};
  if (wish.is_share_of_peak) text.remove_suffix(1);
  const bool is_number = std::from_chars(text.begin(), text.end(), wish.number).ptr == text.end();
  if (!is_number || !(wish.number >= 1 && wish.number <= kHighestRate)) {
    throw std::runtime_error("--rate takes operations a second, from 1, or a share such as 50%");
  }
  return wish;
}

/// One target, and the site on which the workload is running there.
class Contestant {
 public:
  Contestant(const Workload& workload, const Target& target, bool shares_memory,
             const Progress& progress)
      : workload_(workload), target_(target), shares_memory_(shares_memory), progress_(progress) {}

  const Target& target() const { return target_; }
  /// The best rate of each phase during the warm-up.
  const Peaks& peaks() const { return peaks_; }

  /// Returns the number of rounds that it took.
  int WarmUp(int most_rounds) {
    int rounds = 0;
    for (int steady = 0; steady < kSteadyRounds && rounds < most_rounds;) {
      ++steady;
      for (const Measurement& phase : Play(fmt::format(", warm-up {}", ++rounds), nullptr).phases) {
        double& peak = peaks_[phase.phase];
        if (phase.Rate() > kNotableGain * peak) steady = 0;
        peak = std::max(peak, phase.Rate());
      }
    }
    return rounds;
  }

  void PlayRound(const std::string& label, const Rates& rates, Report& report) {
    const Round round = Play(label, rates);
    for (const Measurement& phase : round.phases) {
      AddFigures(phase, report.RowOf(phase.phase, target_.name));
    }
    if (round.has_settled) {
      AddWholeRound(round.phases, round.stored, round.live,
                    report.RowOf(kWholeRound, target_.name));
    }
  }

  void Finish() {
    if (!trial_) return;
    NamingFailure([&] { trial_->Audit(); });
    trial_.reset();
    stage_.reset();
  }

 private:
  struct Round {
    std::vector<Measurement> phases;
    bool has_settled = false;
    std::optional<double> stored;
    std::optional<double> live;
  };

  Round Play(const std::string& label, const Rates& rates) {
    if (!stage_) stage_.emplace(target_, shares_memory_, progress_);
    stage_->BeginRound(target_.name + label, rates);
    Round round;
    NamingFailure([&] {
      if (!trial_) trial_ = workload_.begin(*stage_);
      trial_->PlayRound();
      stage_->Time(kFlushPhase, [&] {
        round.has_settled = stage_->site().Settle();
        return 0;
      });
    });
    round.phases = stage_->TakeMeasurements();
    if (round.has_settled) {
      round.stored = stage_->site().BytesStored();
      round.live = trial_->LiveBytes();
    } else {
      round.phases.pop_back();
    }
    if (!workload_.keeps_data) Finish();
    return round;
  }

  void NamingFailure(const std::function<void()>& work) const {
    try {
      work();
    } catch (const std::exception& error) {
      throw std::runtime_error(fmt::format("{}: {}", stage_->whereabouts(), error.what()));
    }
  }

  const Workload& workload_;
  const Target& target_;
  bool shares_memory_;
  const Progress& progress_;
  Peaks peaks_;
  std::optional<Stage> stage_;
  std::unique_ptr<Trial> trial_;
};

// As with ratios, the measure is the best of the targets after the first.
Rates ChooseRates(const std::optional<RateWish>& wish, const std::deque<Contestant>& contestants) {
  if (!wish) return nullptr;
  return [wish = *wish, &contestants](const std::string& phase) {
    if (!wish.is_share_of_peak) return wish.number;
    double peak = 0;
    for (std::size_t i = contestants.size() > 1 ? 1 : 0; i < contestants.size(); ++i) {
      peak = std::max(peak, contestants[i].peaks().at(phase));
    }
    return peak * wish.number / kPercent;
  };
}

std::vector<Fact> DescribeMethod(const Workload& workload, const Options& options, int rounds) {
  std::vector<Fact> facts = workload.facts;
  std::string pace = "a closed loop: each reply releases the next request";
  if (!options.rate.empty()) {
    pace = fmt::format("a fixed rate of {}{}, with latency from the scheduled time", options.rate,
                       options.rate.ends_with('%') ? " of the peak" : " a second");
  }
  facts.insert(facts.end(), {{"load", pace},
                             {"rounds", std::to_string(rounds)},
                             {"durability", options.durability},
                             {"seed", std::to_string(options.seed)},
                             {"client", "Gemel " GEMEL_VERSION ", one thread"},
                             {"machine", DescribeMachine()}});
  return facts;
}

}  // namespace

std::string DescribePhases(std::size_t connections, double seconds) {
  return fmt::format("{} connections for {} s, unless a phase has its own numbers", connections,
                     seconds);
}

Report RunWorkload(const Workload& workload, const std::vector<Target>& targets,
                   const Options& options, const Progress& progress) {
  const int rounds = options.rounds.value_or(workload.usual_rounds);
  const std::optional<RateWish> rate = ParseRate(options.rate);
  const bool shares_memory =
      workload.keeps_data && std::ranges::count(targets, true, &Target::is_in_this_process) > 1;
  std::deque<Contestant> contestants;
  for (const Target& target : targets) {
    const std::string cause = workload.objection ? workload.objection(target) : "";
    if (!cause.empty()) {
      throw std::runtime_error(
          fmt::format("{} cannot run on {}: {}", workload.name, target.name, cause));
    }
    contestants.emplace_back(workload, target, shares_memory, progress);
  }

  Report report{.workload = workload.name, .method = DescribeMethod(workload, options, rounds)};
  for (Contestant& contestant : contestants) {
    const Target& target = contestant.target();
    int most_rounds = options.most_warm_up_rounds.value_or(workload.usual_most_warm_up_rounds);
    // Compiled code has only caches to warm.
    if (target.is_in_this_process) most_rounds = std::min(most_rounds, 1);
    if (rate && rate->is_share_of_peak) most_rounds = std::max(most_rounds, 1);
    report.targets.push_back(
        {target.name, target.description, DescribeTerms(target), contestant.WarmUp(most_rounds)});
  }

  const Rates rates = ChooseRates(rate, contestants);
  for (int round = 1; round <= rounds; ++round) {
    const std::string label = rounds == 1 ? "" : fmt::format(", round {} of {}", round, rounds);
    for (Contestant& contestant : contestants) contestant.PlayRound(label, rates, report);
  }
  for (Contestant& contestant : contestants) contestant.Finish();
  return report;
}

}  // namespace gemel::bench
