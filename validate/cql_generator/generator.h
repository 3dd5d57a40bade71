// Makes up CQL: a small random schema, then a few hundred writes, deletes and reads on it.
//
// Random statements are mostly refused, or find nothing. Two things make these ones count. Every
// column draws from a handful of values, so writes collide and filters match (values.h, model.h).
// And statements come from a grammar whose productions say what they need of a column (grammar.h).
// Now and then that need is ignored on purpose, so that refusals are compared too.
//
// Left out is whatever Cassandra answers differently from run to run: the time of day, expiry, a
// map literal that repeats a key, a conditional write to a list, and a counter used after its
// deletion. So are the statements on which Cassandra crashes or loses rows; a comment marks each
// place that avoids one.
#pragma once

#include <memory>

#include "validate/generator.h"

namespace gemel::validate {

std::unique_ptr<Generator> MakeCqlGenerator();

}  // namespace gemel::validate
