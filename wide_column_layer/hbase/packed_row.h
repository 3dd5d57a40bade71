// A row in one piece of memory. A scan handles millions of cells a second, and could not if each
// had strings of its own. After the key, each cell is
//
//   timestamp  column size  value size  column  value
#pragma once

#include <algorithm>
#include <cstring>
#include <string>
#include <string_view>

#include "wide_column_layer/hbase/types.h"

namespace gemel::hbase {

/// A scanner gives fewer rows than it was asked for, once they take this much.
inline constexpr std::size_t kEnoughScannedBytes = std::size_t{64} << 20;

class PackedRow {
 public:
  struct CellRef {
    std::string_view column;
    Timestamp timestamp;
    std::string_view value;
  };

  /// `room` is a guess at its size_bytes().
  explicit PackedRow(std::string_view key, std::size_t room = 0)
      : bytes_(std::max(room, key.size()), '\0'), key_size_(key.size()), used_(key.size()) {
    key.copy(bytes_.data(), key.size());
  }

  std::string_view key() const { return {bytes_.data(), key_size_}; }
  bool empty() const { return cells_ == 0; }
  std::size_t size() const { return cells_; }
  std::size_t size_bytes() const { return used_; }

  void Add(const CellRef& cell) {
    const Header header{cell.timestamp, static_cast<std::uint32_t>(cell.column.size()),
                        static_cast<std::uint32_t>(cell.value.size())};
    const std::size_t end = used_ + sizeof header + cell.column.size() + cell.value.size();
    if (end > bytes_.size()) bytes_.resize(2 * end);
    char* at = &bytes_[used_];
    std::memcpy(at, &header, sizeof header);
    at += sizeof header;
    at += cell.column.copy(at, cell.column.size());
    cell.value.copy(at, cell.value.size());
    used_ = end;
    ++cells_;
  }

  template <class Visit>
  void ForEach(Visit visit) const {
    for (const char* at = bytes_.data() + key_size_; at != bytes_.data() + used_;) {
      Header header;
      std::memcpy(&header, at, sizeof header);
      const std::string_view column(at + sizeof header, header.column_size);
      const std::string_view value(column.data() + column.size(), header.value_size);
      visit(CellRef{column, header.timestamp, value});
      at = value.data() + value.size();
    }
  }

  Row Unpack() const;

 private:
  struct Header {
    Timestamp timestamp;
    std::uint32_t column_size;
    std::uint32_t value_size;
  };

  std::string bytes_;
  std::size_t key_size_;
  std::size_t used_;
  std::size_t cells_ = 0;
};

std::vector<Row> Unpack(const std::vector<PackedRow>& rows);

}  // namespace gemel::hbase
