// An update made of operators, such as {$set: {a: 1}, $inc: {"items.$[big].count": 1}}.
//
// Most compile straight to a sorted list of edits. Some depend on the document: "$", "$[]" and
// "$[name]" stand for positions, $rename carries a value, and $setOnInsert may not apply. For those
// the list is worked out again for each document, in plain paths.
#pragma once

#include <memory>

#include "document_layer/update/update.h"

namespace gemel::document {

std::unique_ptr<Update> ParseOperatorUpdate(bson::Document operators, bson::Document array_filters,
                                            Context& context);

}  // namespace gemel::document
