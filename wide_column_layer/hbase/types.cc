#include "wide_column_layer/hbase/types.h"

#include <fmt/core.h>

namespace gemel::hbase {

std::size_t SizeOf(const Row& row) {
  std::size_t size = sizeof(Row) + row.key.size();
  for (const Cell& cell : row.cells) size += sizeof(Cell) + cell.column.size() + cell.value.size();
  return size;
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
