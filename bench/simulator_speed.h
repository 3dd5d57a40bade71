// `gemel bench simulator`: how fast a ring runs on virtual time.
#pragma once

#include "bench/harness/harness.h"

namespace gemel::bench {

/// It takes no target. In `gossip`, an operation is a second of virtual time.
Workload SimulatorWorkload(Options& options);

}  // namespace gemel::bench
