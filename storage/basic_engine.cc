#include "storage/basic_engine.h"

#include <utility>

#include "base/check.h"

namespace gemel::storage {

template <class Step>
void BasicEngine::RememberingFailure(Step step) {
  Check(open_cursors_ == 0, "no cursor lives across a change to its engine");
  if (failure_) std::rethrow_exception(failure_);
  try {
    step();
  } catch (...) {
    failure_ = std::current_exception();
    uncommitted_ = false;
    throw;
  }
}

void BasicEngine::PersistUncommitted() {
  RememberingFailure([this] {
    if (!std::exchange(uncommitted_, false)) return;
    Persist();
    last_commit_failed_ = false;
  });
}

void BasicEngine::Write(const WriteBatch& batch) {
  RememberingFailure([&] {
    if (batch.empty()) return;
    Apply(batch);
    uncommitted_ = true;
  });
}

void BasicEngine::Commit() {
  try {
    PersistUncommitted();
  } catch (...) {
    failure_ = nullptr;
    last_commit_failed_ = true;
    throw;
  }
}

Space BasicEngine::OpenSpace(std::string_view name) {
  PersistUncommitted();
  return FindOrMakeSpace(name);
}

bool BasicEngine::Tune(Space space, const KeyRange& range, const Tuning& tuning) {
  Check(!range.end.empty(), "a range to tune has an end");
  RememberingFailure([&] {
    if (IsTuned(space, range, tuning)) return;
    TuneALittle(space, range, tuning);
    uncommitted_ = true;
  });
  return IsTuned(space, range, tuning);
}

std::unique_ptr<Reader> BasicEngine::TakeSnapshot() {
  PersistUncommitted();
  return PinSnapshot();
}

void BasicEngine::Flush() {
  PersistUncommitted();
  FlushFiles();
}

void BasicEngine::Compact() {
  Flush();
  CompactFiles();
}

}  // namespace gemel::storage
