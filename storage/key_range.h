#pragma once

#include <string>
#include <string_view>

namespace gemel::storage {

/// The keys from `begin` up to, but not including, `end`. An empty bound is no bound.
struct KeyRange {
  std::string begin;
  std::string end;

  static KeyRange WithPrefix(std::string_view prefix);

  bool IsBeforeBegin(std::string_view key) const { return key < begin; }
  bool IsPastEnd(std::string_view key) const { return !end.empty() && key >= end; }
  bool Contains(std::string_view key) const { return !IsBeforeBegin(key) && !IsPastEnd(key); }

  bool operator==(const KeyRange&) const = default;
};

/// The first key after `key`.
std::string KeyAfter(std::string_view key);

/// The first key after every key that starts with `prefix`; empty if there is none.
std::string KeyAfterPrefix(std::string_view prefix);

}  // namespace gemel::storage
