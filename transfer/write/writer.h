// Turns records into the text of a file. What each writer makes, the readers give back.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "document_layer/bson/text.h"
#include "transfer/records.h"

namespace gemel::transfer {

/// The methods append to `out`.
class Writer {
 public:
  virtual ~Writer() = default;

  virtual void Begin(std::string& /*out*/) {}
  /// Throws BadRecord if the format cannot hold the record, perhaps having written a part of it.
  virtual void Write(bson::Document record, std::string& out) = 0;
  virtual void End(std::string& /*out*/) {}
};

/// For JSON lines, a JSON array or GeoJSON.
std::unique_ptr<Writer> MakeJsonWriter(Format format, bson::JsonForm form);
std::unique_ptr<Writer> MakeXmlWriter();

struct CsvColumns {
  /// Each is a path: see field_paths.h. Every value of a record must have one.
  std::vector<std::string> names;
  /// Whether a document is spread over several. Otherwise it is one cell, in JSON.
  bool spreads_documents = true;
};

std::unique_ptr<Writer> MakeCsvWriter(CsvColumns columns, char separator);

/// Finds the columns that CSV needs for some documents, in order of appearance.
class CsvColumnFinder {
 public:
  /// The columns of these fields will come in their order, and even if no record has them.
  explicit CsvColumnFinder(std::vector<std::string> fields) : fields_(std::move(fields)) {}

  /// Throws if there are more than a spreadsheet has.
  void Survey(bson::Document record);
  /// Also tells of the columns whose values would be read back as another type.
  CsvColumns Finish(const Notify& notify) const;

 private:
  struct Seen {
    std::size_t position;
    bool has_text = false;
    bool has_other = false;
    bool has_decimal = false;
  };

  std::vector<std::string> fields_;
  std::map<std::string, Seen, std::less<>> columns_;
};

}  // namespace gemel::transfer
