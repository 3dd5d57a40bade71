#include "wide_column_layer/rows/cell.h"

#include <algorithm>
#include <tuple>
#include <vector>

namespace gemel::wide_column {
namespace {

// The most bytes that a cell takes besides its path and value.
constexpr std::size_t kMaxCellOverhead = 44;

// Cassandra's rule for two versions of one cell. It is a total order, which is what makes the merge
// independent of the order of its inputs.
bool Wins(const Cell& a, const Cell& b) {
  if (a.column == kRowClustering) {
    return std::tie(a.timestamp, a.value) < std::tie(b.timestamp, b.value);
  }
  return std::tie(a.timestamp, a.kind, a.local_time, b.ttl_seconds, a.value) >
         std::tie(b.timestamp, b.kind, b.local_time, a.ttl_seconds, b.value);
}

// The stored order, with each cell's winning version before its others.
bool ComesBefore(const Cell& a, const Cell& b) {
  if (a.column != b.column) return a.column < b.column;
  return a.path != b.path ? a.path < b.path : Wins(a, b);
}

// Writes into a buffer that is known to be large enough.
class CellWriter {
 public:
  explicit CellWriter(char* buffer) : end_(buffer) {}

  const char* end() const { return end_; }

  void Write(const Cell& cell) {
    const bool same_timestamp = cell.timestamp == last_timestamp_;
    *end_++ = static_cast<char>(static_cast<std::uint8_t>(cell.kind) |
                                (cell.path.empty() ? 0 : CellReader::kHasPath) |
                                (same_timestamp ? CellReader::kSameTimestamp : 0));
    WriteVarint(cell.column);
    if (!same_timestamp) {
      StoreBig(end_, last_timestamp_ = cell.timestamp);
      end_ += sizeof(Timestamp);
    }
    if (cell.kind != CellKind::kPermanent) WriteVarint(cell.local_time);
    if (cell.kind == CellKind::kExpiring) WriteVarint(cell.ttl_seconds);
    if (!cell.path.empty()) WriteBytes(cell.path);
    if (cell.kind != CellKind::kTombstone) WriteBytes(cell.value);
  }

 private:
  void WriteVarint(std::uint64_t number) {
    for (; number >= CellReader::kMoreBytes; number >>= 7) {
      *end_++ = static_cast<char>(number | CellReader::kMoreBytes);
    }
    *end_++ = static_cast<char>(number);
  }

  void WriteBytes(std::string_view bytes) {
    WriteVarint(bytes.size());
    end_ = std::copy(bytes.begin(), bytes.end(), end_);
  }

  char* end_;
  Timestamp last_timestamp_ = kNoTimestamp;
};

// Sorts the cells, moves those that survive to the front, and returns them.
std::span<Cell> Reconcile(std::span<Cell> cells) {
  std::sort(cells.begin(), cells.end(), [](auto& a, auto& b) { return ComesBefore(a, b); });
  const auto end = std::unique(cells.begin(), cells.end(), [](const Cell& a, const Cell& b) {
    return a.column == b.column && a.path == b.path;
  });

  // The order brings each tombstone before the cells that it may hide.
  Timestamp row_deleted = kNoTimestamp;
  Cell column_deletion;
  std::size_t kept = 0;
  for (const Cell& cell : std::span(cells.begin(), end)) {
    if (cell.column != kRowClustering && cell.timestamp <= row_deleted) continue;
    if (cell.column == column_deletion.column && cell.timestamp <= column_deletion.timestamp) {
      continue;
    }
    if (cell.kind == CellKind::kTombstone && cell.path.empty()) column_deletion = cell;
    if (cell.column == kRowDeletion) row_deleted = cell.timestamp;
    cells[kept++] = cell;
  }
  return cells.first(kept);
}

}  // namespace

std::string EncodeRow(std::span<Cell> cells) {
  cells = Reconcile(cells);
  std::size_t room = 0;
  for (const Cell& cell : cells) room += kMaxCellOverhead + cell.path.size() + cell.value.size();

  std::string row(room, '\0');
  CellWriter writer(row.data());
  for (const Cell& cell : cells) writer.Write(cell);
  row.resize(writer.end() - row.data());
  return row;
}

std::string MergeRows(std::span<const std::string_view> rows) {
  // Reconciling whenever the cells have doubled keeps a row with many versions cheap to sort.
  constexpr std::size_t kFewCells = 14;
  std::size_t reconcile_at = 2 * kFewCells;
  std::vector<Cell> cells;
  cells.reserve(kFewCells);
  for (const std::string_view row : rows) {
    if (cells.size() >= reconcile_at) {
      cells.resize(Reconcile(cells).size());
      reconcile_at = 2 * cells.size() + kFewCells;
    }
    for (CellReader reader(row); const Cell* cell = reader.Next();) cells.push_back(*cell);
  }
  return EncodeRow(cells);
}

}  // namespace gemel::wide_column
