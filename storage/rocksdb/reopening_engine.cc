#include "storage/rocksdb/reopening_engine.h"

#include "storage/forwarding_engine.h"
#include "storage/rocksdb/guarded_files.h"

namespace gemel::storage::rocks {
namespace {

/// Keeps its engine open, even after that has been replaced.
class Snapshot final : public Reader {
 public:
  explicit Snapshot(std::shared_ptr<Engine> engine)
      : engine_(std::move(engine)), reader_(engine_->TakeSnapshot()) {}

  std::optional<std::string_view> Get(Space space, std::string_view key) const override {
    return reader_->Get(space, key);
  }
  std::unique_ptr<Cursor> Scan(Space space, KeyRange range) const override {
    return reader_->Scan(space, std::move(range));
  }

 private:
  std::shared_ptr<Engine> engine_;
  std::unique_ptr<Reader> reader_;
};

class ReopeningEngine final : public ForwardingEngine {
 public:
  ReopeningEngine(const EngineOptions& options, Opener open)
      : ForwardingEngine(options), open_(std::move(open)) {
    try {
      Open({});
    } catch (const StorageError& failure) {
      // It starts on a full disk too. If the cause is damage, this fails as well.
      refusal_ = failure.what();
      if (!std::filesystem::exists(options.folder / "CURRENT") || HasRoomForLogs()) throw;
      Open({refusal_});
    }
  }

  Space OpenSpace(std::string_view name) override {
    const Space space = ForwardingEngine::OpenSpace(name);
    if (static_cast<std::size_t>(space) > spaces_.size()) spaces_.emplace_back(name);
    return space;
  }

  std::unique_ptr<Reader> TakeSnapshot() override {
    ForReading();
    return std::make_unique<Snapshot>(real_);
  }

  bool is_failing() const override { return refusal_.has_value(); }
  bool HasUncommittedWrites() const override { return real_ && real_->HasUncommittedWrites(); }

  void Commit() override {
    try {
      if (real_) real_->Commit();
    } catch (const StorageError& failure) {
      if (!refusal_) real_.reset();
      refusal_ = failure.what();
      throw;
    }
  }

 private:
  Engine& ForReading() const override {
    if (!real_) [[unlikely]] {
      Open({refusal_});
    }
    return *real_;
  }

  Engine& ForWriting() override {
    if (refusal_ && !HasUncommittedWrites()) [[unlikely]] {
      TryToWriteAgain();
    }
    return ForReading();
  }

  void TryToWriteAgain() try {
    RequireRoom(options().folder, bytes_needed_);
    real_.reset();
    // Logs that overflow a memtable are flushed in any case. If that fails, the next try waits.
    bytes_needed_ = BytesOfLogs(options().folder);
    Open({.keeps_logs = true});
    refusal_.reset();
    bytes_needed_ = 0;
  } catch (const StorageError& failure) {
    refusal_ = failure.what();
  }

  bool HasRoomForLogs() const {
    const std::uint64_t bytes = BytesOfLogs(options().folder);
    try {
      RequireRoom(options().folder, bytes);
      return true;
    } catch (const StorageError&) {
      return false;
    }
  }

  void Open(const Opening& opening) const {
    std::unique_ptr<Engine> engine = open_(options(), opening);
    for (const std::string& name : spaces_) engine->OpenSpace(name);
    real_ = std::move(engine);
  }

  Opener open_;
  mutable std::shared_ptr<Engine> real_;
  /// Set from a failure until the database has been opened for writing.
  std::optional<std::string> refusal_;
  std::uint64_t bytes_needed_ = 0;
  /// All but the default one, in the order of their numbers.
  std::vector<std::string> spaces_;
};

}  // namespace

std::unique_ptr<Engine> OpenAndReopen(const EngineOptions& options, Opener open) {
  return std::make_unique<ReopeningEngine>(options, std::move(open));
}

}  // namespace gemel::storage::rocks
