// Moving data between files and the two databases.
//
//   file -> read/ -> record -> layers/ -> collection or table -> layers/ -> record -> write/ ->
//   file
//
// Between any format and either database, a record is one BSON document, so that each format and
// each database is dealt with once. Records pass one at a time and no file is held in memory. What
// can only be known from a whole file, such as whether a column holds numbers, is found by reading
// the file twice.
//
// This header has the words that all of the parts share.
#pragma once

#include <fmt/core.h>

#include <cstddef>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "document_layer/bson/value.h"

namespace gemel::transfer {

namespace bson = document::bson;

enum class Format { kJsonLines, kJsonArray, kGeoJson, kCsv, kTsv, kXml };

/// By the extension, under a .gz if there is one.
std::optional<Format> FormatOfFile(std::string_view path);

/// One record cannot be loaded, but those after it can.
class BadRecord : public std::runtime_error {
 public:
  template <class... Arguments>
  explicit BadRecord(fmt::format_string<Arguments...> cause, Arguments&&... arguments)
      : std::runtime_error(fmt::format(cause, std::forward<Arguments>(arguments)...)) {}
};

/// The rest of a file cannot be read.
class BadFile : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
  BadFile(std::size_t line, std::string_view cause)
      : std::runtime_error(fmt::format("line {}: {}", line, cause)) {}
};

/// Tells the user of something that was decided for them.
using Notify = std::function<void(const std::string&)>;

/// Where a record starts.
struct Origin {
  std::string_view file;
  std::size_t line = 0;
};

using Reject = std::function<void(const Origin&, std::string_view cause)>;

/// A user's text in quotes for a message: shortened, and with no control character.
std::string Shown(std::string_view text);

}  // namespace gemel::transfer
