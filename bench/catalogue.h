// Every workload, by name.
#pragma once

#include <string>

#include "bench/options.h"
#include "bench/report/report.h"

namespace gemel::bench {

/// A line for each built-in workload.
std::string ListWorkloads();

/// What `gemel bench` does. Throws before any load if the workload or a target is at fault.
Report RunBenchmark(Options options, const Progress& progress);

}  // namespace gemel::bench
