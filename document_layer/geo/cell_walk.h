// Searches the quadtree of an index, best first.
//
// No level of the tree is stored, only its leaves. So the walk opens a cell by reading the first
// few keys of its range. If those were all, the cell is done; if not, it is crowded, and what is
// left of it is split into four. Cells and entries wait in order of their least possible distance,
// so an entry comes out only when nothing nearer can remain. The walk thus follows the density of
// the data, and needs no guess at a radius or a covering.
#pragma once

#include <cstdint>
#include <optional>
#include <queue>
#include <string>
#include <vector>

#include "document_layer/geo/region.h"
#include "document_layer/plan/scans.h"

namespace gemel::document::geo {

/// Tells a walk what is wanted. Nothing means "not wanted"; a search of a region has only zeros.
class Guide {
 public:
  struct Prospect {
    double least_distance = 0;
    /// With kAll, every entry is wanted at this one distance, so splitting would gain nothing.
    Overlap overlap = Overlap::kPart;
  };

  virtual ~Guide() = default;
  virtual std::optional<Prospect> Consider(Cell cell) const = 0;
  virtual std::optional<double> Consider(Point point) const = 0;
};

class CellWalk {
 public:
  struct Candidate {
    /// Exact for a point. For a shape, it is that of one of the cells that cover it.
    double least_distance = 0;
    RecordId record = 0;
    /// Has come out before, and was put back with its true distance.
    bool is_returning = false;
  };

  CellWalk(const Source& source, const IndexAccess& access, const Guide& guide);

  /// A record comes once for each of its entries.
  Pull Next(Candidate& candidate);
  void Add(Candidate candidate);

  void Describe(bson::Builder& out, bool with_counts) const;

 private:
  struct WaitingCell {
    Guide::Prospect prospect;
    Cell cell;
    /// The first key that has not been read, and how much of it comes before the cell.
    std::string from;
    std::size_t prefix_size;

    bool operator>(const WaitingCell& other) const;
  };

  struct WaitingCandidate {
    Candidate candidate;
    std::uint64_t arrival;

    bool operator>(const WaitingCandidate& other) const;
  };

  void AddCell(Cell cell, std::string_view prefix, std::string_view unread);
  void Open(WaitingCell waiting);
  void AddEntry(const WaitingCell& within, Cell cell, std::string_view value);

  const Source& source_;
  std::shared_ptr<Index> index_;
  const Guide& guide_;
  /// Used instead of cells if the fields before the location are not held to a few values.
  StagePtr plain_scan_;
  std::priority_queue<WaitingCell, std::vector<WaitingCell>, std::greater<>> cells_;
  std::priority_queue<WaitingCandidate, std::vector<WaitingCandidate>, std::greater<>> candidates_;
  /// The last cell's records at no distance, which are sure to be fetched next.
  std::vector<RecordId> just_found_;
  std::uint64_t arrivals_ = 0;
  std::int64_t examined_ = 0;
};

}  // namespace gemel::document::geo
