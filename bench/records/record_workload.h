// Runs a plan: the same operations on the same records, on any kind of target.
#pragma once

#include <memory>

#include "bench/harness/harness.h"
#include "bench/records/dataset.h"
#include "bench/records/plan.h"

namespace gemel::bench {

/// Reads or generates the plan's records, and sets their number in the plan if that was open.
std::shared_ptr<const Dataset> MakeDataset(Plan& plan, std::uint64_t seed,
                                           const Progress& progress);

/// Every answer is checked as it comes, and at the end every field of every record is read back.
Workload RecordWorkload(const Plan& plan, std::shared_ptr<const Dataset> dataset,
                        const Options& options);

}  // namespace gemel::bench
