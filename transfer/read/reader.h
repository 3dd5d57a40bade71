// What the readers of the three families of formats have in common.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "transfer/read/spelling.h"
#include "transfer/records.h"

namespace gemel::transfer {

class TextInput;

enum class CellType {
  kText,
  kInteger,
  kDouble,
  kDecimal,
  kBool,
  kDate,
  /// A spreadsheet's count of days.
  kSerialDate,
  /// A number as plain text, for a receiver that has types of its own to parse it as.
  kNumeral,
};

/// Whatever is left empty is worked out from the file.
struct ReadOptions {
  std::optional<Format> format;
  std::string encoding;
  /// The JSON field that holds the array of records, or the XML element of each.
  std::string records;
  /// Whether JSON's fractions become decimals, and so keep all their digits.
  bool prefers_decimals = false;

  // For CSV and XML, in which every value is text.
  std::function<std::optional<CellType>(const std::string& column)> type_of;
  std::optional<DecimalMark> decimal_mark;
  std::optional<DateOrder> date_order;
  /// Whether a column that can be read in two ways stays text. Otherwise its file is refused.
  bool keeps_ambiguous_as_text = false;

  // For CSV.
  std::optional<char> separator;
  std::optional<std::size_t> header_line;
  /// The names, for a file with no header.
  std::vector<std::string> columns;
  bool allows_short_rows = false;
  bool nests_columns = true;
};

struct RecordHandler {
  /// The record lasts until the call returns. It may throw BadRecord, which goes to `reject`.
  std::function<void(bson::Document record, std::size_t line)> take;
  std::function<void(std::size_t line, std::string_view cause)> reject;

  /// Takes the record that `make` returns, or rejects it if either throws BadRecord.
  template <class Make>
  void Offer(std::size_t line, const Make& make) const {
    try {
      take(make(), line);
    } catch (const BadRecord& error) {
      reject(line, error.what());
    }
  }
};

/// Making one may take a pass over the input. Both that and Read throw BadFile.
class Reader {
 public:
  virtual ~Reader() = default;

  /// The input has just been restarted.
  virtual void Read(TextInput& input, const RecordHandler& handler) = 0;
};

// The options and `notify` must outlive the reader.
std::unique_ptr<Reader> MakeJsonReader(const ReadOptions& options, const Notify& notify);
std::unique_ptr<Reader> MakeCsvReader(TextInput& input, const ReadOptions& options,
                                      const Notify& notify);
std::unique_ptr<Reader> MakeXmlReader(TextInput& input, const ReadOptions& options,
                                      const Notify& notify);

}  // namespace gemel::transfer
