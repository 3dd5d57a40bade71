#include "cluster_sim/regions/hosted_region.h"

#include <algorithm>

#include "storage/open_engine.h"
#include "wide_column_layer/hbase/database.h"
#include "wide_column_layer/hbase/error.h"

namespace gemel::sim::regions {
namespace {

using Outcome = RowRequest::Outcome;

bool Meets(const std::vector<hbase::Cell>& row, const hbase::Mutation& condition) {
  const auto cell = std::ranges::find(row, condition.column, &hbase::Cell::column);
  return cell == row.end() ? !condition.value : cell->value == condition.value;
}

std::vector<hbase::Row> AllRows(hbase::Database& cells, const std::string& table) {
  const hbase::ScannerId scanner = cells.OpenScanner(table, {});
  std::optional<std::vector<hbase::PackedRow>> rows;
  while (!rows) rows = cells.TakeRows(scanner, SIZE_MAX);
  cells.CloseScanner(scanner);
  return Unpack(*rows);
}

}  // namespace

HostedRegion::HostedRegion(Process& process, const Settings& settings, RegionHost& host,
                           Region region)
    : process_(process),
      settings_(settings),
      host_(host),
      region_(std::move(region)),
      memory_(storage::OpenEngine({.kind = storage::EngineKind::kMemory})),
      cells_(std::make_unique<hbase::Database>(*memory_, process)),
      storage_(process, settings) {
  std::vector<hbase::Family> families;
  families.reserve(region_.families.size());
  for (const std::string& name : region_.families) families.push_back({name});
  cells_->CreateTable(region_.table, families);

  storage_.Fence(region_.id, region_.epoch, [this](const RegionFiles& own) {
    if (own.epoch != 0 || region_.parent == 0) return Open(own);
    // A split copies nothing. Each daughter takes her half from her parent's files.
    storage_.Fence(region_.parent, region_.epoch, [this](const auto& parents) { Open(parents); });
  });
}

HostedRegion::~HostedRegion() = default;

void HostedRegion::Open(const RegionFiles& files) {
  if (is_closed()) return;
  for (const Edit& edit : files.store_file) Apply(edit);
  if (!files.log.empty() && settings_.replays_logs) {
    for (const Edit& edit : files.log) Apply(edit);
    process_.Note("log replayed", "{} edits of {}", files.log.size(), region_.Name());
  }
  // The last edit may be on one copy only. Flushing settles it before any client can see it.
  files_ = {.epoch = region_.epoch, .edits = files.edits};
  Flush();
}

void HostedRegion::Apply(const Edit& edit) {
  if (!region_.rows.Contains(edit.change.row)) return;
  cells_->Mutate(region_.table, edit.change, edit.timestamp);
  memory_->Commit();
}

void HostedRegion::Take(const RowRequest& request, const Respond& respond) try {
  // What the log holds must never fail to apply.
  hbase::CheckShape(request.change, hbase::kLatest);
  hbase::CheckSizes(request.change);
  for (const hbase::Mutation& mutation : request.change.mutations) {
    cells_->GetTable(region_.table).StoreOf(hbase::ColumnName(mutation.column).family);
  }
  if (!request.is_write()) {
    return respond({Outcome::kDone, "", cells_->Get(region_.table, request.change.row, {})});
  }
  waiting_.push_back({request, respond});
  WorkOn();
} catch (const hbase::Error& error) {
  respond({Outcome::kInvalid, error.what()});
}

void HostedRegion::Close() {
  if (state_ == State::kOpening) state_ = State::kClosed;
  if (state_ == State::kOpen) state_ = State::kClosing;
  WorkOn();
}

void HostedRegion::WorkOn() {
  while (!is_writing_ && !waiting_.empty()) {
    const WaitingWrite next = std::move(waiting_.front());
    waiting_.pop_front();
    is_serving() ? Write(next) : next.respond({Outcome::kNotServing, "the region is closing"});
  }
  if (is_writing_ || state_ != State::kClosing) return;
  if (!files_.log.empty()) return Flush();
  state_ = State::kClosed;
  process_.Note("region closed", "{}", region_.Name());
  host_.HearNews();
}

void HostedRegion::Write(const WaitingWrite& write) {
  const auto& [request, respond] = write;
  if (request.condition) {
    std::vector<hbase::Cell> row = cells_->Get(region_.table, request.change.row, {});
    if (!Meets(row, *request.condition)) return respond({Outcome::kConditionFailed, "", row});
  }
  files_.log.push_back({request.change, ++files_.edits});
  WriteFiles([this, respond = write.respond] {
    Apply(files_.log.back());
    respond({Outcome::kDone});
    if (files_.log.size() >= settings_.flush_edits) Flush();
  });
}

void HostedRegion::Flush() {
  const std::vector<hbase::Row> rows = AllRows(*cells_, region_.table);
  files_.log.clear();
  files_.store_file.clear();
  for (const auto& [key, cells] : rows) {
    for (const hbase::Cell& cell : cells) {
      files_.store_file.push_back({{key, {{cell.column, cell.value}}}, cell.timestamp});
    }
  }
  const std::string middle = rows.size() > settings_.split_rows ? rows[rows.size() / 2].key : "";
  WriteFiles([this, middle] {
    process_.Count("flushed");
    split_at_ = middle;
    if (state_ == State::kOpening || !middle.empty()) host_.HearNews();
    if (state_ != State::kOpening) return;
    state_ = State::kOpen;
    process_.Note("region opened", "{}, epoch {}", region_.Name(), region_.epoch);
  });
}

void HostedRegion::WriteFiles(const Action& then) {
  is_writing_ = true;
  storage_.Write(region_.id, files_, [this, then](bool is_fenced) {
    is_writing_ = false;
    if (is_fenced) {
      // The client of this write gets no answer, because one copy may have taken it.
      state_ = State::kClosed;
      process_.Note("fenced", "{} has a newer owner", region_.Name());
    } else {
      then();
    }
    WorkOn();
  });
}

}  // namespace gemel::sim::regions
