// The part of the contract that is the same for every engine: when a commit is due, what follows a
// failure, and the rule that no cursor lives across a change. Checking that rule here means that a
// test on any engine catches code that only LMDB would punish.
#pragma once

#include <cstddef>
#include <exception>

#include "storage/engine.h"

namespace gemel::storage {

/// A cursor that is counted while it lives.
class CountedCursor : public Cursor {
 public:
  explicit CountedCursor(std::size_t& open_cursors) : open_cursors_(open_cursors) {
    ++open_cursors_;
  }
  CountedCursor(const CountedCursor&) = delete;
  CountedCursor& operator=(const CountedCursor&) = delete;
  ~CountedCursor() override { --open_cursors_; }

 private:
  std::size_t& open_cursors_;
};

class BasicEngine : public Engine {
 public:
  Space OpenSpace(std::string_view name) final;
  bool Tune(Space space, const KeyRange& range, const Tuning& tuning) final;
  void NoteGarbage(Space, std::string_view, std::uint64_t) override {}
  void Write(const WriteBatch& batch) final;
  bool HasUncommittedWrites() const final { return uncommitted_ || failure_; }
  void Commit() final;
  std::unique_ptr<Reader> TakeSnapshot() final;
  void Flush() final;
  void Compact() final;

 protected:
  /// To be handed to every cursor, those of snapshots included.
  std::size_t& open_cursors() const { return open_cursors_; }
  bool last_commit_failed() const { return last_commit_failed_; }

 private:
  virtual void Apply(const WriteBatch& batch) = 0;
  virtual void Persist() = 0;

  // An engine with no choices has nothing to tune.
  virtual bool IsTuned(Space, const KeyRange&, const Tuning&) const { return true; }
  virtual void TuneALittle(Space, const KeyRange&, const Tuning&) {}

  // These are called with everything committed.
  virtual Space FindOrMakeSpace(std::string_view name) = 0;
  virtual std::unique_ptr<Reader> PinSnapshot() = 0;
  virtual void FlushFiles() = 0;
  virtual void CompactFiles() = 0;

  template <class Step>
  void RememberingFailure(Step step);
  void PersistUncommitted();

  mutable std::size_t open_cursors_ = 0;
  bool uncommitted_ = false;
  bool last_commit_failed_ = false;
  // Kept until Commit, whose caller is the one that holds the replies to the lost writes.
  std::exception_ptr failure_;
};

}  // namespace gemel::storage
