// Commands and operators are rows of constant tables, each row with a `name`.
#pragma once

#include <iterator>
#include <string_view>
#include <vector>

namespace gemel::document {

/// The row of this name, or null.
template <class Table>
auto FindRow(const Table& table, std::string_view name) -> decltype(std::data(table)) {
  for (const auto& row : table) {
    if (row.name == name) return &row;
  }
  return nullptr;
}

/// The names of the rows that `keep` accepts, for the compatibility table and the generator.
template <class Table, class Predicate>
std::vector<std::string_view> NamesOf(const Table& table, Predicate keep) {
  std::vector<std::string_view> names;
  for (const auto& row : table) {
    if (keep(row)) names.push_back(row.name);
  }
  return names;
}

}  // namespace gemel::document
