// What the database and a script worker say to each other, over the worker's standard input. Each
// message is a BSON document, known by the name of its first field.
//
//   {begin: {globals}}                   forget every script, and start with these globals
//   {define: role, sources: [text...]}   make the next function; they are numbered from zero
//   {call: function, with: [value...]}   answered, in order, by {value} or by {code, errmsg}
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "document_layer/bson/value.h"

namespace gemel::document::script {

// The roles. script_worker/prelude.js says how each calls the user's functions.
inline constexpr std::string_view kFunctionRole = "function";
inline constexpr std::string_view kWhereRole = "where";
inline constexpr std::string_view kAccumulatorRole = "accumulator";
/// Its value is the array of what was emitted, each as {_id, value}.
inline constexpr std::string_view kMapRole = "map";
inline constexpr std::string_view kReduceRole = "reduce";

/// For all that one worker holds: MongoDB's heap of 1,100 MiB, and the engine itself.
inline constexpr std::size_t kMemoryLimit = std::size_t{1200} << 20;

/// The message at the front of `bytes`, if it is whole.
inline std::optional<std::string_view> FirstMessage(std::string_view bytes) {
  if (bytes.size() < bson::kSizePrefix) return std::nullopt;
  const std::size_t size = LoadLittle<std::uint32_t>(bytes.data());
  if (size > bytes.size()) return std::nullopt;
  return bytes.substr(0, size);
}

}  // namespace gemel::document::script
