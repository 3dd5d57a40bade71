#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "document_layer/bson/value.h"

namespace gemel::document {

/// The user's variables, such as $$rate. While compiling, each name is given a slot; while running,
/// only the slots are used.
class Variables {
 public:
  using Slot = std::size_t;

  /// Brings a new variable into scope, in front of any other of its name. Fails if the name is not
  /// one that a user may choose.
  Slot Declare(std::string_view name);
  std::optional<Slot> Find(std::string_view name) const;

  /// Takes `first` out of scope, with all that were declared after it. Their slots stay valid.
  void EndScope(Slot first);

  bson::Value& operator[](Slot slot) { return values_[slot]; }

 private:
  struct Name {
    std::string_view text;
    Slot slot;
  };

  std::vector<Name> in_scope_;
  std::vector<bson::Value> values_;
};

}  // namespace gemel::document
