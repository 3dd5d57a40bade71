#include "document_layer/store/store.h"

namespace gemel::document {

void Store::ReleaseCursors() {
  for (Scan* scan : open_scans_) scan->Release();
  open_scans_.clear();
}

Scan::~Scan() {
  if (cursor_ != nullptr) std::erase(store_.open_scans_, this);
}

bool Scan::SkipTo(std::string_view edge) {
  direction_ == Direction::kForward ? cursor_->Seek(edge) : cursor_->SeekBefore(edge);
  return cursor_->valid();
}

bool Scan::Open() {
  if (ended_ || cursor_ != nullptr || range_.IsPastEnd(range_.begin)) return false;
  cursor_ = store_.engine_.Scan(storage::kDefaultSpace, range_);
  store_.open_scans_.push_back(this);
  direction_ == Direction::kForward ? cursor_->SeekToFirst() : cursor_->SeekToLast();
  return cursor_->valid();
}

void Scan::Release() {
  if (!cursor_->valid()) {
    ended_ = true;
  } else if (direction_ == Direction::kForward) {
    range_.begin.assign(key()).push_back('\0');
  } else {
    range_.end = key();
  }
  cursor_.reset();
}

}  // namespace gemel::document
