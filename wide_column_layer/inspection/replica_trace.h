// What a replica adds to a request's trace.
//
// The code that reads rows knows nothing of tracing. A traced read is simply given another Reader,
// which passes each call on to the engine and looks at what comes back.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "base/tracer.h"
#include "storage/inspection.h"
#include "wide_column_layer/rows/messages.h"

namespace gemel::wide_column {

class TracedReader final : public storage::Reader {
 public:
  /// The table is this node's own definition of the command's. All must outlive the reader.
  TracedReader(const storage::Engine& engine, const Table& table, const ReadCommand& command,
               Tracer& tracer);
  TracedReader(const TracedReader&) = delete;
  TracedReader& operator=(const TracedReader&) = delete;
  /// Adds its findings to the trace.
  ~TracedReader() override;

  std::optional<std::string_view> Get(storage::Space space, std::string_view key) const override;
  std::unique_ptr<storage::Cursor> Scan(storage::Space space, KeyRange range) const override;

 private:
  class WatchedCursor;

  struct Tally {
    std::uint64_t rows = 0;
    std::uint64_t index_entries = 0;
    std::uint64_t partition_tombstones = 0;
    std::uint64_t range_tombstones = 0;
    std::uint64_t row_tombstones = 0;
    std::uint64_t cell_tombstones = 0;
    std::uint64_t expired_cells = 0;
  };

  bool IsWanted(std::string_view row_key) const;
  void Look(std::string_view key, std::string_view value) const;
  std::string DescribeTombstones() const;

  const Table& table_;
  const ReadCommand& command_;
  Tracer& tracer_;
  std::unique_ptr<storage::Meter> meter_;
  mutable Tally tally_;
  mutable std::string last_key_;
};

/// The source that `open` makes of the reader, which then lives as long as it does.
std::unique_ptr<RowSource> OpenTraced(
    std::unique_ptr<TracedReader> reader,
    const std::function<std::unique_ptr<RowSource>(const storage::Reader&)>& open);

/// Adds the keys and cells that were written.
void TraceWrite(Tracer& tracer, std::span<const RowUpdate> rows, Seconds now);

}  // namespace gemel::wide_column
