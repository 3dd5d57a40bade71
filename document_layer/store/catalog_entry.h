// How the catalogue stores what it knows of one collection: a BSON document under its name.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "document_layer/store/catalog.h"

namespace gemel::document {

/// With no id and no index yet. Fails if it cannot follow the options.
std::shared_ptr<Collection> MakeCollection(std::string_view database, std::string_view name,
                                           bson::Document options);

std::string EncodeEntry(const Collection& collection);
std::shared_ptr<Collection> DecodeEntry(std::string_view key, bson::Document entry);
std::vector<IndexId> UnreadyIndexesIn(bson::Document entry);

}  // namespace gemel::document
