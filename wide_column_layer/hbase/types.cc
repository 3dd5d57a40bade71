#include "wide_column_layer/hbase/types.h"

#include <fmt/core.h>

#include "wide_column_layer/hbase/packed_row.h"

namespace gemel::hbase {

Row PackedRow::Unpack() const {
  Row row{.key = std::string(key())};
  row.cells.reserve(size());
  ForEach([&](const CellRef& cell) {
    row.cells.push_back({std::string(cell.column), cell.timestamp, std::string(cell.value)});
  });
  return row;
}

std::vector<Row> Unpack(const std::vector<PackedRow>& rows) {
  std::vector<Row> unpacked;
  unpacked.reserve(rows.size());
  for (const PackedRow& row : rows) unpacked.push_back(row.Unpack());
  return unpacked;
}

std::string Printable(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) {
    if (byte >= ' ' && byte <= '~' && byte != '\\') {
      text.push_back(byte);
    } else {
      text += fmt::format("\\x{:02X}", static_cast<unsigned char>(byte));
    }
  }
  return text;
}

}  // namespace gemel::hbase
