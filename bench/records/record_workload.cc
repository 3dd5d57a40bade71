#include "bench/records/record_workload.h"

#include <fmt/core.h>

#include <algorithm>

#include "bench/records/traffic.h"
#include "bench/report/tables.h"
#include "transfer/read/record_file.h"

namespace gemel::bench {
namespace {

constexpr std::int64_t kUsualRecords = 100'000;
// Later records repeat the fields of these. No block or page is large enough to gain from that.
constexpr std::int64_t kMostGeneratedBytes = 50'000'000;
constexpr std::size_t kAuditConnections = 4;

class RecordLink final : public Link {
 public:
  RecordLink(std::unique_ptr<Driver> driver, Traffic& traffic, std::size_t streams)
      : driver_(std::move(driver)), traffic_(traffic), exchanges_(streams), errands_(streams) {
    driver_->Prepare();
  }

  void Send(std::size_t stream, std::int64_t sequence) override {
    traffic_.Choose(sequence, exchanges_[stream], errands_[stream]);
    driver_->Send(stream, exchanges_[stream].operation);
  }

  std::optional<std::size_t> Receive() override {
    const std::optional<std::size_t> stream = driver_->Receive(exchanges_);
    if (!stream || traffic_.Conclude(exchanges_[*stream], errands_[*stream])) return stream;
    driver_->Send(*stream, exchanges_[*stream].operation);
    return std::nullopt;
  }

  std::optional<int> descriptor() override { return driver_->descriptor(); }

 private:
  std::unique_ptr<Driver> driver_;
  Traffic& traffic_;
  std::vector<Exchange> exchanges_;
  std::vector<Errand> errands_;
};

class RecordTrial final : public Trial {
 public:
  RecordTrial(Stage& stage, const Plan& plan, const Dataset& dataset, const Options& options)
      : stage_(stage),
        plan_(plan),
        connections_(options.connections),
        schema_{dataset, stage.terms(), plan.Has(Action::kIndexRead), plan.ttl_seconds},
        traffic_(plan, schema_, options.seed, stage.tally()) {
    const std::unique_ptr<Driver> driver = MakeDriver(stage.site(), stage.site().server(), schema_);
    driver->Create();
    const Pace pace = PaceOf(plan.load, traffic_.BeginLoad());
    if (plan.loads_once) {
      stage.RunUnmeasured(plan.load.name, pace, LinkMaker(pace));
      stage.site().Settle();
    } else {
      stage.Run(plan.load.name, pace, LinkMaker(pace));
    }
    if (schema_.has_index) driver->ConfirmIndexUse();
  }

  void PlayRound() override {
    for (const Phase& phase : plan_.phases) {
      const Pace pace = PaceOf(phase, traffic_.BeginPhase(phase));
      stage_.Run(phase.name, pace, LinkMaker(pace));
    }
  }

  void Audit() override {
    const Pace pace{.connections = kAuditConnections, .operations = traffic_.BeginAudit()};
    stage_.RunUnmeasured("checking every record", pace, LinkMaker(pace));
  }

  std::optional<double> LiveBytes() const override { return traffic_.LiveBytes(); }

 private:
  Pace PaceOf(const Phase& phase, std::optional<std::int64_t> operations) const {
    Pace pace{.in_flight = static_cast<std::size_t>(phase.in_flight), .operations = operations};
    if (phase.in_flight == 1) pace.connections = phase.connections.value_or(connections_);
    if (!operations) pace.time = Seconds(plan_.seconds);
    return pace;
  }

  Stage::MakeLink LinkMaker(const Pace& pace) {
    return [this, streams = pace.in_flight](const client::Target* server) {
      return std::make_unique<RecordLink>(MakeDriver(stage_.site(), server, schema_), traffic_,
                                          streams);
    };
  }

  Stage& stage_;
  const Plan& plan_;
  std::size_t connections_;
  Schema schema_;
  Traffic traffic_;
};

std::string Objection(const Plan& plan, const Target& target) {
  const auto pipelines = [](const Phase& phase) { return phase.in_flight > 1; };
  if (target.protocol != Protocol::kCql &&
      (pipelines(plan.load) || std::ranges::any_of(plan.phases, pipelines))) {
    return "only CQL has several requests in flight on one connection";
  }
  const bool needs_layer = plan.ttl_seconds || plan.Has(Action::kIndexRead) ||
                           plan.Has(Action::kCreateTable) || plan.Has(Action::kDropTable);
  return !target.protocol && needs_layer ? "a bare engine has no expiry, indexes or tables" : "";
}

std::vector<Fact> FactsOf(const Plan& plan, const Dataset& dataset, const Options& options) {
  std::vector<Fact> facts;
  if (!plan.description.empty()) facts.push_back({"description", plan.description});
  facts.push_back({"records", fmt::format("{} of {}", Format(*plan.records, Unit::kCount),
                                          Format(dataset.mean_bytes(), Unit::kBytes))});
  facts.push_back({"phases", DescribePhases(options.connections, plan.seconds)});
  facts.push_back({"checked", plan.Has(Action::kIndexRead)
                                  ? "every answer, every field at the end, and the use of the index"
                                  : "every answer, and every field at the end"});
  return facts;
}

}  // namespace

std::unique_ptr<Driver> MakeDriver(Site& site, const client::Target* server, const Schema& schema) {
  if (server == nullptr) return MakeEngineDriver(*site.engine(), schema);
  const auto make = server->protocol == Protocol::kMongodb ? MakeDocumentDriver : MakeCqlDriver;
  return make(*server, schema);
}

std::shared_ptr<const Dataset> MakeDataset(Plan& plan, std::uint64_t seed,
                                           const Progress& progress) {
  if (plan.data_file) {
    auto dataset =
        std::make_shared<Dataset>(transfer::ReadRecords(*plan.data_file, progress.notify));
    plan.records = plan.records.value_or(dataset->size());
    return dataset;
  }
  plan.records = plan.records.value_or(kUsualRecords);
  const std::int64_t most = kMostGeneratedBytes / (plan.fields * plan.field_bytes);
  // With two or more, each update has a new text to write.
  const std::int64_t count =
      std::clamp<std::int64_t>(*plan.records, 2, std::min(most, kUsualRecords));
  return std::make_shared<Dataset>(Dataset::Generate(count, plan.fields, plan.field_bytes, seed));
}

Workload RecordWorkload(const Plan& plan, std::shared_ptr<const Dataset> dataset,
                        const Options& options) {
  const auto kept = std::make_shared<const Plan>(plan);
  return {.name = plan.name,
          .facts = FactsOf(plan, *dataset, options),
          .keeps_data = plan.loads_once,
          .objection = [kept](const Target& target) { return Objection(*kept, target); },
          .begin =
              [kept, dataset = std::move(dataset), options](Stage& stage) {
                return std::make_unique<RecordTrial>(stage, *kept, *dataset, options);
              }};
}

}  // namespace gemel::bench
