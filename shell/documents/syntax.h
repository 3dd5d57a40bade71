// The part of JavaScript that statements about documents are written in: literals, names, calls,
// arithmetic and assignment. A function is kept as its text, for the server to run.
//
// The whole statement is parsed before any of it runs, so one with a typing mistake does nothing.
// There are no loops or conditions. Those who need them can point mongosh at `gemel serve`.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "document_layer/bson/value.h"

namespace gemel::shell {

struct Expression {
  enum class Kind {
    kConstant,
    kName,
    /// Each part is a kField, whose one part is its value.
    kObject,
    kField,
    kArray,
    /// parts[0].name
    kMember,
    /// parts[0][parts[1]]
    kIndex,
    /// parts[0](parts[1], ...). Its name is "new" if it was written so.
    kCall,
    /// The name is the operator. Minus may have one part.
    kArithmetic,
    /// name = parts[0]
    kAssignment,
  };

  Kind kind;
  /// Where an error about it should point.
  std::size_t offset = 0;
  std::string name;
  document::bson::OwnedValue constant;
  std::vector<Expression> parts;
};

/// Throws Mistake.
Expression ParseJavascript(std::string_view statement);

/// JavaScript has one type of number. It is sent as an int if it is one, and else as a double.
document::bson::Value NumberValue(double number);

}  // namespace gemel::shell
