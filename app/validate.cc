#include <fmt/core.h>

#include "app/commands.h"
#include "app/console.h"
#include "base/files.h"
#include "instance/layers.h"
#include "validate/dialects.h"
#include "validate/differential.h"
#include "validate/recorded.h"

namespace gemel::app {
namespace {

using validate::Difference;
using validate::Transcript;
using Outcome = validate::Generator::Outcome;

/// Returns whether the file differs from the server's answers; it cannot, if they are recorded.
bool CheckFile(const std::filesystem::path& file, const validate::Player& server, bool record) {
  const std::string text = ReadFile(file);
  try {
    const Transcript recorded = validate::ParseTranscript(text);
    const Transcript answered = server(recorded);
    if (record) {
      WriteFileDurably(file, validate::FormatTranscript(answered));
      return false;
    }
    const std::string differences = DescribeDifferences(file.string(), recorded, answered);
    fmt::print("{}", differences);
    return !differences.empty();
  } catch (const std::exception& error) {
    throw std::runtime_error(fmt::format("{}: {}", file.string(), error.what()));
  }
}

void CheckFiles(const ValidateOptions& options, const validate::Player& server) {
  int files = 0;
  int differing_files = 0;
  for (const std::string& path : options.paths) {
    for (const std::filesystem::path& file : validate::FindTranscripts(path)) {
      ++files;
      if (CheckFile(file, server, options.record)) ++differing_files;
    }
  }
  if (differing_files > 0) {
    throw std::runtime_error(fmt::format("{} of {} transcripts differ", differing_files, files));
  }
  fmt::print("{} transcripts {}\n", files, options.record ? "recorded" : "agree");
}

void PrintCoverage(validate::Exploration run, const validate::FeatureCounts& counts) {
  std::string reached;
  std::string missed;
  for (const auto& [feature, count] : counts) {
    if (count > 0) reached += fmt::format("  {} {}\n", feature, count);
    if (count == 0) missed += fmt::format("  {}\n", feature);
  }
  fmt::print("Reached:\n{}Not reached:{}", reached, missed.empty() ? " nothing\n" : "\n" + missed);
  fmt::print("{} generated operations: {} with a result, {} with an empty one, {} refused\n",
             run.operations, run.outcomes[Outcome::kResult], run.outcomes[Outcome::kEmpty],
             run.outcomes[Outcome::kError]);
}

/// Sets Gemel against the server, on the built-in transcripts and then on generated requests.
class Validation {
 public:
  Validation(const ValidateOptions& options, const client::ServerUri& server)
      : options_(options),
        protocol_(server.protocol),
        differential_(validate::ServerPlayer(server),
                      validate::GemelPlayer(protocol_, LayerSpeaking(protocol_).usual_engine),
                      std::chrono::seconds(options.shrink_seconds)) {}

  void Run() {
    if (!options_.generated_only) CompareRecorded();
    if (options_.operations > 0 && MayGoOn()) CompareGenerated();
    console_.ThrowIfInterrupted();
    if (differences_ > 0) throw std::runtime_error(fmt::format("{} cases differ", differences_));
    fmt::print("No difference.\n");
  }

 private:
  void CompareRecorded() {
    for (const auto& [name, text] : validate::RecordedTranscripts()) {
      if (!name.starts_with(validate::TranscriptFolder(protocol_)) || !MayGoOn()) continue;
      Report(std::string(name), differential_.Compare(validate::ParseTranscript(text)).difference);
    }
  }

  void CompareGenerated() {
    constexpr std::uint64_t kFreshSeeds = 1'000'000'000;
    const std::uint64_t first_seed = options_.seed.value_or(SystemRandom().Below(kFreshSeeds));
    fmt::print("Generating from seed {}\n", first_seed);
    const auto generator = validate::MakeGenerator(protocol_);
    const auto report = [this](std::uint64_t seed, const std::optional<Difference>& difference) {
      Report(fmt::format("seed {}", seed), difference);
      return MayGoOn();
    };
    const auto run = Explore(differential_, *generator, first_seed, options_.operations, report);
    console_.Clear();
    PrintCoverage(run, generator->Counts());
  }

  void Report(const std::string& name, const std::optional<Difference>& difference) {
    if (!difference) return console_.Show(name + ": agrees");
    ++differences_;
    console_.Clear();
    fmt::print("# {} differs.\n{}\n", name, FormatDifference(*difference));
    std::fflush(stdout);
  }

  bool MayGoOn() const {
    return differences_ < options_.most_differences && !console_.interrupted();
  }

  const ValidateOptions& options_;
  client::Protocol protocol_;
  validate::Differential differential_;
  Console console_;
  int differences_ = 0;
};

}  // namespace

void Validate(const ValidateOptions& options) {
  const client::ServerUri server = client::ParseServerUri(options.uri);
  if (options.paths.empty()) {
    Validation(options, server).Run();
  } else {
    CheckFiles(options, validate::ServerPlayer(server));
  }
}

}  // namespace gemel::app
