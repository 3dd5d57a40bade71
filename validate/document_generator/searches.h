// Cases for text and geospatial search. Each fills one collection, makes its index at a random
// moment, and mixes searches with writes.
//
// MongoDB promises no order among equal scores or distances, so a search that tests the order shows
// only the scores or distances.
#pragma once

#include <string>
#include <vector>

#include "validate/generator.h"

namespace gemel::validate {

/// Each adds its features to `counts`, also those that it did not reach.
std::vector<std::string> MakeTextCase(Random& random, FeatureCounts& counts);
std::vector<std::string> MakeGeoCase(Random& random, FeatureCounts& counts);

}  // namespace gemel::validate
