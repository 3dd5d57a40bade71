// Generated cases for text and geospatial search. Each fills one collection, makes its index before
// or after that, and mixes searches with writes.
//
// MongoDB promises no order among equal scores or distances, so a search that tests the order shows
// only the scores or distances.
#pragma once

#include <string>
#include <vector>

#include "base/random.h"

namespace gemel::validate {

std::vector<std::string> MakeTextCase(Random& random);
std::vector<std::string> MakeGeoCase(Random& random);

}  // namespace gemel::validate
