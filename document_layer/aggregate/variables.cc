#include "document_layer/aggregate/variables.h"

#include <algorithm>
#include <cctype>

#include "document_layer/error.h"

namespace gemel::document {
namespace {

bool IsBeyondAscii(unsigned char byte) { return byte >= 0x80; }

bool MayBeInName(unsigned char byte) {
  return std::isalnum(byte) != 0 || byte == '_' || IsBeyondAscii(byte);
}

}  // namespace

Variables::Scope::~Scope() {
  while (variables_.declared_.size() > declared_before_) {
    variables_.visible_[variables_.declared_.back()].pop_back();
    variables_.declared_.pop_back();
  }
}

Variables::Slot Variables::Declare(std::string_view name) {
  declared_.push_back(name);
  visible_[name].push_back(slots_.size());
  slots_.emplace_back();
  return slots_.size() - 1;
}

void Variables::DeclareConstant(std::string_view name, bson::Value value) {
  const Slot slot = Declare(name);
  slots_[slot] = {.value = value, .is_constant = true};
}

std::optional<Variables::Slot> Variables::Find(std::string_view name) const {
  const auto found = visible_.find(name);
  if (found == visible_.end() || found->second.empty()) return std::nullopt;
  return found->second.back();
}

void CheckVariableReference(std::string_view name) {
  const bool starts_well =
      !name.empty() &&
      (IsBeyondAscii(name.front()) || std::isalpha(static_cast<unsigned char>(name[0])) != 0);
  if (!starts_well || !std::ranges::all_of(name, MayBeInName)) {
    Fail(Code::kFailedToParse, "'{}' is not a valid name for a variable", name);
  }
}

void CheckVariableName(std::string_view name) {
  CheckVariableReference(name);
  if (name != "CURRENT" && std::isupper(static_cast<unsigned char>(name.front())) != 0) {
    Fail(Code::kFailedToParse, "the variable '{}' must not start with a capital", name);
  }
}

}  // namespace gemel::document
