// An index on text may treat different spellings as one. It then applies the same rewriting to what
// is stored and to what is looked for.
#pragma once

#include <string>
#include <string_view>

#include "wide_column_layer/schema/schema.h"

namespace gemel::wide_column {

struct TextAnalysis {
  bool ignores_case = false;
  /// Whether a letter with an accent equals the letter followed by that accent.
  bool normalizes = false;

  /// What the index's options ask for.
  static TextAnalysis Of(const Index& index);

  bool changes_text() const { return ignores_case || normalizes; }
  /// Gives any bytes back as they are, unless changes_text().
  std::string Apply(std::string_view text) const;
};

/// The only one of SASI's analyzers that Gemel has.
inline constexpr std::string_view kWholeTextAnalyzer =
    "org.apache.cassandra.index.sasi.analyzer.NonTokenizingAnalyzer";

}  // namespace gemel::wide_column
