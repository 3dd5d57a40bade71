#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace gemel::media {

/// For a benchmark, which gives all its servers the same durability and compression. Whatever is
/// empty is left to the server.
struct StorageTerms {
  /// As BSON, the fields to add to each command that writes.
  std::string write_concern;
  /// As BSON, the command that makes a collection.
  std::function<std::string(std::string_view name)> create_collection;
  /// What follows CREATE TABLE's columns, from WITH on.
  std::string table_options;
};

}  // namespace gemel::media
