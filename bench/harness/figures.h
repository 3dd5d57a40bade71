// From what was measured to what is reported.
#pragma once

#include <vector>

#include "bench/harness/stage.h"
#include "bench/report/report.h"

namespace gemel::bench {

/// Adds this round's figures to the row. One that does not apply, such as write amplification in a
/// phase of reads, is left out; one that applies and cannot be had gets no value.
void AddFigures(const Measurement& measurement, Row& row);

/// The phases as one, to which a settled target's `stored` and `live` bytes add the figures of
/// space.
void AddWholeRound(const std::vector<Measurement>& phases, std::optional<double> stored,
                   std::optional<double> live, Row& row);

}  // namespace gemel::bench
