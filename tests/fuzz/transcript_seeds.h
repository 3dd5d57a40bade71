// Seeds in the languages of the transcripts: short scripts, with one request a line.
//
// A whole transcript is too slow to run for each change. So it is cut into runs of a few requests,
// and each run gets the earlier requests that make and fill the tables which it names.
#pragma once

#include <string_view>

#include "fuzz/sandbox.h"
#include "fuzz/target.h"

namespace gemel::fuzz {

/// From the recorded transcripts, and from the generators of the differential tests.
Inputs ScriptSeeds(Protocol protocol);

/// What each input finds in its database: `every`, a collection or table of every type, with
/// indexes. It is in the database or keyspace that RunScript uses.
storage::Image MakeFixture(Protocol protocol);

/// Sends each line through the protocol's dialect, and passes over those that it cannot read.
void RunScript(Protocol protocol, Sandbox& sandbox, std::string_view script);

}  // namespace gemel::fuzz
