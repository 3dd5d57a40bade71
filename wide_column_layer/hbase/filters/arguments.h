#pragma once

#include <cstdint>
#include <string>

#include "wide_column_layer/hbase/error.h"
#include "wide_column_layer/hbase/filters/parts.h"
#include "wide_column_layer/types/strings.h"

namespace gemel::hbase {

/// Hands a filter its arguments, one after another. Each method throws if the next does not fit.
class Arguments {
 public:
  explicit Arguments(const FilterCall& call) : call_(call) {}

  bool empty() const { return taken_ == call_.arguments.size(); }
  bool is_reversed() const { return call_.is_reversed; }

  std::string TakeBytes() { return Take("text in single quotes", /*is_quoted=*/true); }

  template <class T>
  T TakeCount() {
    constexpr std::string_view kWanted = "a whole number that is not negative";
    const std::optional<T> count = wide_column::ParseNumber<T>(Take(kWanted));
    if (!count || *count < 0) Fail(kWanted);
    return *count;
  }

  bool TakeFlag() {
    constexpr std::string_view kWanted = "true or false";
    const std::string word = wide_column::ToLower(Take(kWanted));
    if (word != "true" && word != "false") Fail(kWanted);
    return word == "true";
  }

  Comparison TakeComparison() {
    const std::string relation = Take("an operator");
    return MakeComparison(relation, TakeBytes());
  }

  void ExpectEnd() {
    if (empty()) return;
    ++taken_;
    Fail("left out");
  }

  [[noreturn]] void Fail(std::string_view wanted) const {
    throw Error(kIllegalArgument, "argument {} of {} must be {}", taken_, call_.name, wanted);
  }

 private:
  const std::string& Take(std::string_view wanted, bool is_quoted = false) {
    const std::size_t position = taken_++;
    if (position == call_.arguments.size() || call_.arguments[position].is_quoted != is_quoted) {
      Fail(wanted);
    }
    return call_.arguments[position].text;
  }

  const FilterCall& call_;
  std::size_t taken_ = 0;
};

}  // namespace gemel::hbase
