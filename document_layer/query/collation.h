// Collations, through ICU as in MongoDB.
#pragma once

#include <memory>

#include "document_layer/bson/compare.h"

namespace gemel::document {

/// Null for {locale: "simple"}, which is plain byte order.
std::shared_ptr<const bson::Collator> ParseCollation(bson::Document specification);

bool SameCollation(const bson::Collator* left, const bson::Collator* right);

}  // namespace gemel::document
