// The study's five experiments (media/experiments/experiments.h), on the harness.
#pragma once

#include <memory>

#include "bench/harness/harness.h"
#include "media/experiments/experiments.h"

namespace gemel::bench {

/// On generated scenes, which are loaded once and not timed.
Workload MediaWorkload(Options& options);

/// Its baseline: the same, by XPath over plain files. It takes no target.
Workload XpathWorkload(Options& options);

/// Each round loads the corpus anew, and times that too. On ThisProcess it is the baseline.
Workload WorkloadOnCorpus(const std::shared_ptr<const media::Corpus>& corpus,
                          const Options& options);

}  // namespace gemel::bench
