// Values between BSON and CQL. Going into a table, the column's type says what is wanted, and a
// value that would not come out again as it went in is refused. Coming out, a type that JSON and
// BSON lack becomes text as CQL spells it: a uuid, a time, an address, a duration, a blob.
#pragma once

#include <string>

#include "document_layer/bson/builder.h"
#include "transfer/records.h"
#include "wide_column_layer/types/type.h"

namespace gemel::transfer {

/// A collection, tuple or user type may be given as JSON in a string. Throws BadRecord.
wide_column::OwnedValue ToCql(const wide_column::Type& type, bson::Value value);

/// The result points into `bytes` or `arena`.
bson::Value FromCql(const wide_column::Type& type, std::string_view bytes, bson::Arena& arena);

/// Whether a value of the type may have more digits than a double keeps.
bool HoldsDecimals(const wide_column::Type& type);

}  // namespace gemel::transfer
