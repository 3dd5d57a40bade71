// Makes one small change to an input, mostly in a way that still parses.
//
// It knows no grammar. All of our languages are made of numbers, words, quotes, brackets, commas,
// tags and lines, so it cuts a text into such pieces, and swaps one for a piece of the same kind
// from a donor, which is any other input. That carries an operator from one query into another, or
// puts the largest long where a 2 stood.
#pragma once

#include <string>
#include <string_view>

#include "base/random.h"
#include "fuzz/target.h"

namespace gemel::fuzz {

std::string Mutate(const TargetKind& kind, std::string_view input, std::string_view donor,
                   Random& random);

}  // namespace gemel::fuzz
