#include "bench/catalogue.h"

#include <fmt/core.h>

#include "base/files.h"
#include "bench/families/family.h"
#include "bench/media_workload.h"
#include "bench/records/record_workload.h"
#include "bench/report/tables.h"
#include "bench/simulator_speed.h"

namespace gemel::bench {
namespace {

/// A workload that is more than operations on records, and so is written in C++.
struct CodedWorkload {
  std::string_view name;
  std::string_view description;
  /// It may fill in or refuse the options' targets.
  Workload (*make)(Options& options);
};

constexpr std::array kCodedWorkloads{
    CodedWorkload{"families", "Each feature of one database in turn", FamilyWorkload},
    CodedWorkload{"media", "Five experiments on MPEG-7 descriptions of 3D scenes", MediaWorkload},
    CodedWorkload{"xpath", "The baseline of media: XPath over plain files", XpathWorkload},
    CodedWorkload{"simulator", "How fast a ring runs on virtual time", SimulatorWorkload},
};

Plan FindPlan(const std::string& name) {
  if (std::optional<Plan> plan = BuiltInPlan(name)) return std::move(*plan);
  if (name.ends_with(".toml") || std::filesystem::exists(name))
    return ParsePlan(ReadFile(name), name);
  throw std::runtime_error(
      fmt::format("'{}' is no workload and no file. `gemel bench list` names the workloads", name));
}

Workload MakeWorkload(Options& options, const Progress& progress) {
  const auto* const coded =
      std::ranges::find(kCodedWorkloads, options.workload, &CodedWorkload::name);
  if (coded != kCodedWorkloads.end()) return coded->make(options);

  Plan plan = FindPlan(options.workload);
  if (options.records) plan.records = options.records;
  plan.seconds = options.seconds.value_or(plan.seconds);
  std::vector<Phase> and_load = plan.phases;
  and_load.push_back(plan.load);
  RequireKnownPhases(options.only, and_load);
  std::erase_if(plan.phases,
                [&](const Phase& phase) { return !IsChosen(options.only, phase.name); });
  if (plan.phases.empty()) plan.loads_once = false;

  const std::shared_ptr<const Dataset> dataset = MakeDataset(plan, options.seed, progress);
  return RecordWorkload(plan, dataset, options);
}

}  // namespace

std::string ListWorkloads() {
  Table table;
  for (const Plan& plan : BuiltInPlans()) table.rows.push_back({plan.name, plan.description});
  for (const CodedWorkload& workload : kCodedWorkloads) {
    table.rows.push_back({std::string(workload.name), std::string(workload.description)});
  }
  return LayOut(table);
}

Report RunBenchmark(Options options, const Progress& progress) {
  const Workload workload = MakeWorkload(options, progress);
  if (workload.stands_alone) return RunWorkload(workload, {ThisProcess()}, options, progress);
  if (options.uris.empty()) {
    options.uris = {"documents:lmdb", "documents:rocksdb", "columns:lmdb", "columns:rocksdb"};
  }
  return RunWorkload(workload, FindTargets(options, progress), options, progress);
}

}  // namespace gemel::bench
