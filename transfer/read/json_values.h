// One JSON value as BSON. RapidJSON finds the tokens, and they are written straight into BSON
// bytes.
//
// Extended JSON wraps each type that JSON lacks in an object, such as {"$oid": "65a0..."}. When an
// object ends and proves to be such a wrapper, its bytes are replaced by the value that it stands
// for. Canonical, relaxed and legacy wrappers are all known, and may be mixed.
#pragma once

#include <memory>
#include <string_view>

#include "document_layer/bson/builder.h"
#include "transfer/records.h"

namespace gemel::transfer {

/// An integer too large for a long becomes a decimal, and one too large for that stays text, so no
/// digit of it is lost. NaN, Infinity, trailing commas, comments and the mongo shell's
/// ObjectId(...) and its kin are accepted.
class JsonParser {
 public:
  /// With `prefers_decimals`, fractions are treated as those integers are.
  explicit JsonParser(bool prefers_decimals = false);
  ~JsonParser();

  /// The value lasts until the next call. Throws BadRecord.
  bson::Value Parse(std::string_view json);

 private:
  class Converter;
  std::unique_ptr<Converter> converter_;
};

/// The value that {`wrapper`: `text`} stands for. Throws BadRecord.
bson::Value Unwrap(std::string_view wrapper, std::string_view text, bson::Arena& arena);

/// Missing unless these are the 24 hexadecimal digits of one.
bson::Value ReadObjectId(std::string_view digits, bson::Arena& arena);

}  // namespace gemel::transfer
