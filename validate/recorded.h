#pragma once

#include <span>

#include "base/embedded_file.h"

namespace gemel::validate {

/// Its name is its path below tests/scripts.
using RecordedTranscript = EmbeddedFile;

/// The project's transcripts, which the build embeds so that the program needs no checkout.
std::span<const RecordedTranscript> RecordedTranscripts();

}  // namespace gemel::validate
