// Reads the named options of a command, a stage or an index. Whoever reads them ends with Finish,
// which refuses any field that nobody asked for, so no option can be ignored by accident.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "document_layer/bson/value.h"

namespace gemel::document {

class Arguments {
 public:
  /// `owner` names the document in error messages.
  Arguments(bson::Document fields, std::string_view owner);

  /// The value, of any type; missing if the field is absent.
  bson::Value Take(std::string_view name) {
    return (names_ & BitOf(name)) == 0 ? bson::Value() : Find(name);
  }

  // In the rest, null counts as absent and another type fails with TypeMismatch.

  bson::Value Take(std::string_view name, bson::Type type) {
    const bson::Value value = Take(name);
    return value.missing() ? value : CheckType(name, value, type);
  }
  bson::Value Require(std::string_view name, bson::Type type);
  /// Any type will do, null too.
  bson::Value Require(std::string_view name);

  /// An absent document is an empty one.
  bson::Document TakeDocument(std::string_view name);
  bool TakeBool(std::string_view name, bool otherwise = false);
  /// A bool, or a number that stands for one.
  bool TakeFlag(std::string_view name, bool otherwise = false);
  /// Any number, rounded towards zero.
  std::optional<std::int64_t> TakeInteger(std::string_view name);
  /// The same, but a negative number is refused.
  std::optional<std::int64_t> TakeCount(std::string_view name);

  /// Fails by name if an option that Gemel lacks is there, and is neither false nor empty.
  void Refuse(std::string_view name);

  void Finish() const;

  bson::Document fields() const { return fields_; }

 private:
  /// Most options are absent, and a one-word summary of the names present says so at once.
  static std::uint64_t BitOf(std::string_view name) {
    return std::uint64_t{1} << (name.empty() ? 0 : (name.size() * 7 + name.back()) % 64);
  }

  bson::Value Find(std::string_view name);
  bson::Value CheckType(std::string_view name, bson::Value value, bson::Type type) const;

  bson::Document fields_;
  std::string_view owner_;
  std::uint64_t names_ = 0;
  std::uint64_t taken_ = 0;  // A bit for each position.
  std::size_t count_ = 0;
};

}  // namespace gemel::document
