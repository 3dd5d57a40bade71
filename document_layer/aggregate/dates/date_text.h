// Dates as text, with formats in the manner of strftime.
//
// Without a format MongoDB hands the text to PHP's parser, which knows scores of notations and even
// "last Friday of next month". Gemel reads the ISO 8601 forms, the American one and those with the
// name of a month, and fails to convert the rest.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "document_layer/aggregate/dates/calendar.h"

namespace gemel::document {

inline constexpr std::string_view kIsoDateFormat = "%Y-%m-%dT%H:%M:%S.%LZ";

void CheckFormatForWriting(std::string_view format);
void CheckFormatForReading(std::string_view format);

/// The format must have been checked.
void AppendDate(std::string& text, std::int64_t date, std::string_view format,
                const TimeZone& zone);

// These fail with ConversionFailure. The text may name a zone of its own only if `zone` is UTC.
std::int64_t ParseDate(std::string_view text, const TimeZone& zone);
std::int64_t ParseDate(std::string_view text, std::string_view format, const TimeZone& zone);

}  // namespace gemel::document
