// Many operators and stages take a document of named parameters. MongoDB checks each by hand, with
// error codes of its own for the same three mistakes, so here those codes are data.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "document_layer/bson/value.h"

namespace gemel::document {

struct Parameter {
  std::string_view name;
  /// The error if it is left out; zero if it may be.
  std::int32_t absent_code = 0;
};

struct Signature {
  static constexpr std::size_t kMaxParameters = 11;

  std::int32_t not_a_document_code;
  std::int32_t unknown_code;
  std::array<Parameter, kMaxParameters> parameters;

  /// Returns `written` as a document, which has every required parameter and no unknown one.
  bson::Document Check(std::string_view owner, bson::Value written) const;

  /// kMaxParameters if there is none of this name.
  std::size_t PositionOf(std::string_view name) const {
    std::size_t position = 0;
    while (position < kMaxParameters && parameters[position].name != name) ++position;
    return position;
  }
};

}  // namespace gemel::document
