#include "document_layer/geo/cell_walk.h"

#include <tuple>

#include "document_layer/context.h"
#include "document_layer/geo/geo_index.h"
#include "document_layer/index/index_keys.h"
#include "document_layer/store/catalog.h"

namespace gemel::document::geo {
namespace {

/// Reading a key costs far less than splitting a cell, but each level on the way down reads so
/// many.
int KeysToRead(Overlap overlap) {
  constexpr int kBeforeSplit = 16;
  constexpr int kInOneGo = 256;
  if (overlap == Overlap::kSpeck) return 1;
  return overlap == Overlap::kAll ? kInOneGo : kBeforeSplit;
}

std::string KeyOf(std::string_view prefix, Cell cell) {
  std::string key(prefix);
  bson::AppendKey(key, KeyValueOf(cell));
  return key;
}

Cell CellOfKey(std::string_view key, std::size_t prefix_size) {
  return Cell(LoadBig<std::uint64_t>(key.data() + prefix_size + sizeof(bson::Rank)));
}

}  // namespace

bool CellWalk::WaitingCell::operator>(const WaitingCell& other) const {
  return std::tie(prospect.least_distance, from) >
         std::tie(other.prospect.least_distance, other.from);
}

bool CellWalk::WaitingCandidate::operator>(const WaitingCandidate& other) const {
  return std::tie(candidate.least_distance, arrival) >
         std::tie(other.candidate.least_distance, other.arrival);
}

CellWalk::CellWalk(const Source& source, const IndexAccess& access, const Guide& guide)
    : source_(source), index_(access.index), guide_(guide) {
  const std::vector<std::string> prefixes = access.KeyPrefixes();
  if (prefixes.empty()) {
    plain_scan_ = MakeIndexScan(source, {.index = access.index, .bounds = access.bounds});
  }
  for (const std::string& prefix : prefixes) {
    for (int face = 0; face < index_->grid.faces(); ++face) AddCell(Cell::Face(face), prefix, {});
  }
}

Pull CellWalk::Next(Candidate& candidate) {
  source_.collection->CheckStillExists();
  index_->CheckStillExists();
  for (Row row; plain_scan_ != nullptr;) {
    const Pull pull = plain_scan_->Next(row);
    if (pull == Pull::kYield) return pull;
    if (pull == Pull::kEnd) break;
    Add({.record = row.record});
  }
  while (!source_.context.budget.spent()) {
    if (!candidates_.empty() && (cells_.empty() || candidates_.top().candidate.least_distance <=
                                                       cells_.top().prospect.least_distance)) {
      source_.context.budget.Spend();
      candidate = candidates_.top().candidate;
      candidates_.pop();
      return Pull::kRow;
    }
    if (cells_.empty()) return Pull::kEnd;
    WaitingCell next = cells_.top();
    cells_.pop();
    Open(std::move(next));
    source_.Foresee(just_found_);
    just_found_.clear();
  }
  return Pull::kYield;
}

void CellWalk::Add(Candidate candidate) { candidates_.push({candidate, arrivals_++}); }

void CellWalk::AddCell(Cell cell, std::string_view prefix, std::string_view unread) {
  const std::optional<Guide::Prospect> prospect = guide_.Consider(cell);
  if (!prospect) return;
  std::string from = KeyOf(prefix, cell);
  if (from < unread) from = unread;
  cells_.push({*prospect, cell, std::move(from), prefix.size()});
}

void CellWalk::Open(WaitingCell waiting) {
  Context& context = source_.context;
  context.budget.Spend(Budget::kStepsPerFetch);
  const std::string prefix = waiting.from.substr(0, waiting.prefix_size);
  Scan scan(context.store, {waiting.from, KeyOf(prefix, Cell(waiting.cell.end()))});
  const bool is_uniform = waiting.prospect.overlap == Overlap::kAll;
  for (int left = KeysToRead(waiting.prospect.overlap); left > 0; --left) {
    if (!scan.Next()) return;
    context.budget.Spend();
    ++context.keys_examined;
    ++examined_;
    AddEntry(waiting, CellOfKey(scan.key(), prefix.size()), scan.value());
  }
  if (!scan.Next()) return;

  // The entries of the cell itself come first, and belong to none of its quarters.
  const Cell next = CellOfKey(scan.key(), prefix.size());
  if (is_uniform || next.level() == waiting.cell.level()) {
    waiting.from = scan.key();
    cells_.push(std::move(waiting));
    return;
  }
  for (int quarter = next.QuarterAt(waiting.cell.level() + 1); quarter < Cell::kQuarters;
       ++quarter) {
    AddCell(waiting.cell.Child(quarter), prefix, scan.key());
  }
}

void CellWalk::AddEntry(const WaitingCell& within, Cell cell, std::string_view value) {
  std::optional<double> distance;
  if (within.prospect.overlap == Overlap::kAll) {
    distance = within.prospect.least_distance;
  } else if (const std::optional<Point> point = PointOfEntry(*index_, value)) {
    distance = guide_.Consider(*point);
  } else if (const auto prospect = guide_.Consider(cell)) {
    distance = prospect->least_distance;
  }
  if (!distance) return;
  Add({*distance, RecordOfEntry(value)});
  if (*distance == 0) just_found_.push_back(RecordOfEntry(value));
}

void CellWalk::Describe(bson::Builder& out, bool with_counts) const {
  out.Add("keyPattern", index_->key_pattern).Add("indexName", index_->name);
  if (plain_scan_ != nullptr) {
    bson::Builder input = out.OpenDocument("inputStage");
    plain_scan_->Explain(input, with_counts);
  } else if (with_counts) {
    out.Add("keysExamined", bson::Value::Integer(examined_));
  }
}

}  // namespace gemel::document::geo
