#include "bench/media_workload.h"

#include <fmt/core.h>

namespace gemel::bench {
namespace {

constexpr std::int64_t kUsualScenes = 10'000;
// Each takes about 10 kB of memory.
constexpr std::int64_t kMostScenes = 1'000'000;

using CorpusPointer = std::shared_ptr<const media::Corpus>;

std::unique_ptr<media::Experiments> ExperimentsOn(Stage& stage, const CorpusPointer& corpus,
                                                  std::size_t connections) {
  const client::Target* server = stage.site().server();
  if (server == nullptr) return media::Experiments::OnFiles(corpus);
  const Terms& terms = stage.terms();
  return media::Experiments::On(
      *server,
      {.write_concern = terms.WriteConcern(),
       .create_collection = [&](std::string_view name) { return terms.CreateCollection(name); },
       .table_options = std::string(terms.TableOptions())},
      connections, corpus);
}

class MediaTrial final : public Trial {
 public:
  MediaTrial(Stage& stage, const CorpusPointer& corpus, const Options& options, bool times_load)
      : stage_(stage),
        experiments_(ExperimentsOn(stage, corpus, options.connections)),
        steps_(experiments_->Steps()) {
    RequireKnownPhases(options.only, steps_);
    std::erase_if(steps_, [&](const auto& step) { return !IsChosen(options.only, step.name); });
    const auto load = [this] {
      return experiments_->Load([this] { stage_.ThrowIfInterrupted(); });
    };
    if (times_load) {
      steps_.insert(steps_.begin(), {"load", load});
    } else {
      stage_.Show("load");
      load();
    }
  }

  void PlayRound() override {
    for (const auto& [name, run] : steps_) stage_.Time(std::string(name), run);
  }

  void Audit() override { experiments_->Audit(); }

 private:
  Stage& stage_;
  std::unique_ptr<media::Experiments> experiments_;
  std::vector<media::Step> steps_;
};

std::string Objection(const Target& target) {
  if (target.protocol != Protocol::kMongodb && target.protocol != Protocol::kCql) {
    return "it needs MongoDB's protocol or CQL";
  }
  const bool has_one_copy =
      target.terms.replicas == 1 && target.terms.consistency == wide_column::Consistency::kOne;
  return has_one_copy ? "" : "it keeps one copy, at the usual consistency";
}

Workload MakeWorkload(const CorpusPointer& corpus, const Options& options, bool keeps_data) {
  return {.name = "media",
          .facts = {{"descriptions", std::to_string(SizeOf(*corpus))},
                    {"connections", fmt::format("{} to fetch from and write to a database, and "
                                                "otherwise one",
                                                options.connections)},
                    {"checked", "every answer, and a sample of whole descriptions and originals"}},
          .keeps_data = keeps_data,
          .usual_rounds = 3,
          .begin = [corpus, options, keeps_data](Stage& stage) {
            return std::make_unique<MediaTrial>(stage, corpus, options, !keeps_data);
          }};
}

Workload OnGeneratedScenes(const Options& options) {
  if (!options.rate.empty()) throw std::runtime_error(options.workload + " takes no --rate");
  const std::int64_t scenes = options.records.value_or(kUsualScenes);
  if (scenes > kMostScenes) {
    throw std::runtime_error(
        fmt::format("{} takes at most {} scenes", options.workload, kMostScenes));
  }
  return MakeWorkload(media::GenerateCorpus(scenes, options.seed), options, /*keeps_data=*/true);
}

}  // namespace

Workload MediaWorkload(Options& options) {
  Workload workload = OnGeneratedScenes(options);
  workload.objection = Objection;
  return workload;
}

Workload XpathWorkload(Options& options) {
  if (!options.uris.empty()) throw std::runtime_error("xpath takes no --target");
  Workload workload = OnGeneratedScenes(options);
  workload.name = "xpath";
  workload.stands_alone = true;
  return workload;
}

Workload WorkloadOnCorpus(const CorpusPointer& corpus, const Options& options) {
  return MakeWorkload(corpus, options, /*keeps_data=*/false);
}

}  // namespace gemel::bench
