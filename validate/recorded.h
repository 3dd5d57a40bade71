#pragma once

#include <span>
#include <string_view>

namespace gemel::validate {

struct RecordedTranscript {
  /// Below tests/scripts, such as "cql/paging.txt".
  std::string_view name;
  std::string_view text;
};

/// The project's transcripts, which the build embeds so that the program needs no checkout.
std::span<const RecordedTranscript> RecordedTranscripts();

}  // namespace gemel::validate
