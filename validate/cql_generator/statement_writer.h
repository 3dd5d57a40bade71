// Expands the grammar into one statement about one table.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "validate/cql_generator/grammar.h"
#include "validate/cql_generator/model.h"

namespace gemel::validate::cql {

inline constexpr std::string_view kPreparedFeature = "prepared, with bound values";

class StatementWriter {
 public:
  /// `step` is the statement's place in its case. Timestamps grow with it.
  StatementWriter(Random& random, FeatureCounts& counts, Palette& palette, Table& table,
                  std::size_t step);

  std::string Write(std::string_view rule);

 private:
  /// The column that a pattern is about, if any, and which of its fields.
  struct Subject {
    const Column* column = nullptr;
    std::size_t field = 0;
  };

  using NamedValues = std::vector<std::pair<std::string, Literal>>;

  std::string ExpandRule(std::string_view rule, Traits inherited);
  std::string ExpandPattern(std::string_view pattern, Traits needs, const Subject& subject);
  std::vector<const Column*> Candidates(const Production& production, Traits inherited) const;

  // Each gives nothing for a word that is not of its kind.
  std::optional<std::string> ColumnWord(std::string_view word, const Subject& subject);
  std::optional<std::string> KeyWord(std::string_view word);
  std::optional<std::string> WriteWord(std::string_view word);

  void ChooseRow(bool keep_partition);
  Literal AnyValue(const Column& column);
  std::string Spell(const Literal& literal) const;
  std::string StoredValue(const Column& column);
  std::string Equalities(std::span<const Column* const> columns, bool end_with_in = false);
  std::string Slice();
  std::string TupleRelation(bool is_in);
  std::string Order();
  NamedValues ChooseInsertedValues();

  Random& random_;
  FeatureCounts& counts_;
  Palette& palette_;
  Table& table_;
  std::size_t step_;
  std::vector<const Column*> partition_key_;
  std::vector<const Column*> clustering_;
  std::vector<const Column*> primary_key_;

  bool is_prepared_ = false;
  bool is_conditional_ = false;
  /// The row that the statement aims at.
  Row row_;
  /// Naming a column twice in a clause is usually an error, so these are avoided.
  std::set<std::string> used_columns_;
};

}  // namespace gemel::validate::cql
