// The XML that export writes, which keeps every name and type, and which import knows again:
//
//   <records format="gemel">
//   <record><town>Oslo</town><n type="int">7</n><field name="a b"
//   type="array"><item>x</item></field>
//   </record>
//
// An element with no type is a string. Beside the types below there are "object" and "array", and
// "json" for anything else, whose text is then Extended JSON.
#pragma once

#include <array>

#include "transfer/records.h"

namespace gemel::transfer {

inline constexpr std::string_view kTypedXmlFormat = "gemel";

/// A type whose text in XML is what its wrapper holds in Extended JSON. It goes by its $type name.
struct WrappedType {
  bson::Type type;
  std::string_view wrapper;
};

inline constexpr auto kWrappedTypes = std::to_array<WrappedType>({
    {bson::Type::kInt32, "$numberInt"},
    {bson::Type::kInt64, "$numberLong"},
    {bson::Type::kDouble, "$numberDouble"},
    {bson::Type::kDecimal, "$numberDecimal"},
    {bson::Type::kObjectId, "$oid"},
    {bson::Type::kDate, "$date"},
});

}  // namespace gemel::transfer
