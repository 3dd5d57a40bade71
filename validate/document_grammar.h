// Random documents, filters, projections, updates and indexes, as rules for validate/grammar.h.
//
// Values are few, so that filters match and keys collide. Each field has a usual type, so that most
// updates succeed, and now and then any other, which is where servers differ.
//
// MongoDB promises less than it seems to, and the rules stay within that. A read is sorted down to
// _id or compared unordered. A write picks its document by _id or scans in natural order, so that a
// failure stops it at the same place. "$" follows a filter with a single condition on an array.
#pragma once

#include "validate/grammar.h"

namespace gemel::validate {

/// Its entry points, all on the collection "c":
///
///   <fields>       the rest of a document after its _id
///   <request>      a read or a write
///   <indexing>     makes an index that can change no answer
///   <restricting>  makes an index that refuses some documents, or drops them all
Grammar DocumentGrammar();

}  // namespace gemel::validate
