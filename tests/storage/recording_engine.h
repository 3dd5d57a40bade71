// Only a batch is atomic: on RocksDB, a crash can keep the first batches of a turn and lose the
// rest. A kill seldom lands there, so this engine in memory can show how things stood after each.
#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "storage/open_engine.h"

namespace gemel::storage {

class RecordingEngine final : public Engine {
 public:
  explicit RecordingEngine(MergeFunction merge = nullptr) : options_{.merge = merge} {}

  std::optional<std::string_view> Get(Space space, std::string_view key) const override {
    return real_->Get(space, key);
  }
  std::unique_ptr<Cursor> Scan(Space space, KeyRange range) const override {
    return real_->Scan(space, std::move(range));
  }
  void Write(const WriteBatch& batch) override { real_->Write(batches_.emplace_back(batch)); }

  Space OpenSpace(std::string_view name) override { return real_->OpenSpace(name); }
  bool Tune(Space, const KeyRange&, const Tuning&) override { return true; }
  void NoteGarbage(Space, std::string_view, std::uint64_t) override {}
  bool HasUncommittedWrites() const override { return real_->HasUncommittedWrites(); }
  void Commit() override { real_->Commit(); }
  std::unique_ptr<Reader> TakeSnapshot() override { return real_->TakeSnapshot(); }
  void Flush() override {}
  void Compact() override {}
  std::vector<Statistic> Statistics() const override { return {}; }

  std::size_t CountBatches() const { return batches_.size(); }

  std::unique_ptr<Engine> AsItWasAfter(std::size_t count) const {
    std::unique_ptr<Engine> earlier = OpenEngine(options_);
    for (std::size_t i = 0; i < count; ++i) earlier->Write(batches_[i]);
    earlier->Commit();
    return earlier;
  }

 private:
  EngineOptions options_;
  std::unique_ptr<Engine> real_ = OpenEngine(options_);
  std::vector<WriteBatch> batches_;
};

}  // namespace gemel::storage
