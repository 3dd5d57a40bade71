#include "embed/local_connection.h"

#include <algorithm>
#include <utility>

namespace gemel::embed {

using std::chrono::steady_clock;

LocalConnection::LocalConnection(server::Database& database, std::optional<Endpoint> node)
    : database_(database), follows_entrance_(!node) {
  database.host().Run([&] {
    endpoint_ = node ? *node : database.Entrance();
    session_ = database.host().service().Connect(*this);
  });
}

LocalConnection::~LocalConnection() {
  try {
    database_.host().Run([this] { session_.reset(); });
  } catch (const std::exception& failure) {
    fmt::print(stderr, "gemel: {}\n", failure.what());
  }
}

bool LocalConnection::IsStale() {
  if (is_closed_ || !database_.is_cluster() || !follows_entrance_) return is_closed_;
  Endpoint entrance;
  database_.host().Run([&] { entrance = database_.Entrance(); });
  return entrance.address != endpoint_.address || entrance.port != endpoint_.port;
}

std::string_view LocalConnection::Receive(const client::Framing& framing) {
  Moment last_progress = patience_ ? steady_clock::now() : Moment();
  for (bool is_first = true; taken_ == replies_.size(); is_first = false) {
    if (is_closed_) throw client::ConnectionClosed();
    if (!is_first && Sleep()) last_progress = steady_clock::now();
    if (check_) check_();
    if (patience_ && steady_clock::now() - last_progress > *patience_) {
      is_closed_ = true;
      throw client::ClientError(fmt::format(
          "there was no answer in {} s. A write may still take effect", patience_->count()));
    }
    try {
      database_.host().Run([this] { TakeTurn(); });
    } catch (...) {
      is_closed_ = true;  // The commit failed, so the replies may be untrue.
      throw;
    }
  }
  const std::string_view rest = std::string_view(replies_).substr(taken_);
  const std::size_t size = framing.frame_size(rest.substr(0, framing.header_size));
  taken_ += size;
  return rest.substr(0, size);
}

void LocalConnection::TakeTurn() {
  std::unique_lock lock(mutex_);
  const bool resumes = std::exchange(wants_resume_, false);
  const bool rings = alarm_ != Moment::max() && alarm_ <= steady_clock::now();
  if (rings) alarm_ = Moment::max();
  lock.unlock();

  if (resumes && !is_closed_) session_->Resume();
  if (rings && !is_closed_) session_->Alarm();
  std::string_view waiting = input_;
  while (!waiting.empty() && !is_closed_) {
    const std::size_t size = session_->Receive(waiting);
    if (size == 0) break;
    waiting.remove_prefix(size);
  }
  input_.erase(0, input_.size() - waiting.size());
  replies_.clear();
  taken_ = 0;
  std::swap(replies_, output_);
}

bool LocalConnection::Sleep() {
  // A host with no thread does its housekeeping in its callers' turns, so there must be some.
  constexpr std::chrono::seconds kLongestSleep{1};
  std::unique_lock lock(mutex_);
  return woken_.wait_until(lock, std::min(alarm_, steady_clock::now() + kLongestSleep),
                           [this] { return wants_resume_; });
}

bool LocalConnection::HasClientLeft() try {
  if (check_) check_();
  return false;
} catch (const std::exception&) {
  return true;
}

void LocalConnection::Wake() {
  const std::scoped_lock lock(mutex_);
  wants_resume_ = true;
  woken_.notify_one();
}

void LocalConnection::SetAlarm(Duration delay) {
  const std::scoped_lock lock(mutex_);
  alarm_ = steady_clock::now() + delay;
}

void LocalConnection::CancelAlarm() {
  const std::scoped_lock lock(mutex_);
  alarm_ = Moment::max();
}

void LocalConnection::Close() {
  is_closed_ = true;
  Wake();
}

}  // namespace gemel::embed
