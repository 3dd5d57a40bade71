// BSON as text, in two notations.
//
// Extended JSON is the standard one, for files. Shell notation is for people, in transcripts and in
// error messages. It is close to what mongosh prints, and shows every type:
//
//   {int: 1, long: Long(1), double: 1.0, decimal: Decimal("1.0"), "a.b": [NaN, -Infinity, null],
//    id: ObjectId("65a0..."), when: Date("2024-01-31T12:00:00Z"), at: Timestamp(1, 2), like: /^a/i,
//    data: Binary(0, "00ff"), rare: [MinKey, MaxKey, undefined, Symbol("s"), Code("f()")]}
#pragma once

#include <string>
#include <string_view>

#include "document_layer/bson/value.h"

namespace gemel::document::bson {

/// The bytes of the document that `json` spells, in either form of Extended JSON. Fails with
/// FailedToParse.
std::string FromJson(std::string_view json);

enum class JsonForm { kRelaxed, kCanonical };
std::string ToJson(Document document, JsonForm form = JsonForm::kRelaxed);

/// The bytes of the document that `text` spells in shell notation. Fails with FailedToParse.
std::string FromText(std::string_view text);

/// One line of shell notation, always valid UTF-8.
std::string ToText(Value value);

}  // namespace gemel::document::bson
