#include "base/socket_channel.h"

#include <asio/post.hpp>
#include <cstdio>
#include <optional>
#include <utility>

namespace gemel {
namespace {

// A client that does not read its replies gets no more work done until it does.
constexpr std::size_t kMostUnsentBytes = std::size_t{4} << 20;
// Above any protocol's largest frame, so only requests sent far ahead can reach it.
constexpr std::size_t kMostWaitingBytes = std::size_t{128} << 20;
// A quicker commit synced nothing, and is not worth sharing.
constexpr std::chrono::microseconds kSlowCommit{100};

}  // namespace

void Turn::HoldUntilEnd(std::shared_ptr<SocketChannel> channel) {
  const bool completes_group = expected_back_.erase(channel.get()) > 0 && expected_back_.empty();
  if (held_.empty() || completes_group) asio::post(events_, [this] { EndOrWait(); });
  held_.push_back(std::move(channel));
}

void Turn::EndOrWait() {
  if (expected_back_.empty() || !service_.HasUncommittedWrites() ||
      std::chrono::steady_clock::now() >= patience_.expiry()) {
    return End();
  }
  patience_.async_wait([this](asio::error_code moved) {
    if (!moved) End();
  });
}

void Turn::Commit() {
  const auto start = std::chrono::steady_clock::now();
  service_.Commit();
  is_failing_ = false;
  const auto time = std::chrono::steady_clock::now() - start;
  expected_back_.clear();
  patience_.expires_after(time / 2);
  if (time < kSlowCommit) return;
  for (const auto& channel : releasing_) expected_back_.insert(channel.get());
}

void Turn::End() {
  std::swap(held_, releasing_);
  try {
    if (service_.HasUncommittedWrites()) Commit();
  } catch (const std::exception& failure) {
    // Unlike fmt, it does not throw if the messages go to the same full disk.
    if (!is_failing_) std::fprintf(stderr, "gemel: a commit failed: %s\n", failure.what());
    is_failing_ = true;
    for (const auto& channel : releasing_) channel->RetractOutput(failure.what());
  }
  for (const auto& channel : releasing_) channel->ReleaseOutput();
  releasing_.clear();
  ScheduleTick();
}

void Turn::ScheduleTick() {
  const auto due = std::chrono::steady_clock::now() + service_.UntilTickIsDue();
  // Moving the timer costs a system call, which a millisecond is not worth.
  if (due + std::chrono::milliseconds(1) >= tick_.expiry()) return;
  tick_.expires_at(due);
  tick_.async_wait([this](asio::error_code moved) {
    if (!moved) Tick();
  });
}

void Turn::Tick() {
  tick_.expires_at(asio::steady_timer::time_point::max());
  try {
    service_.Tick();
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "gemel: housekeeping failed: %s\n", failure.what());
  }
  End();
}

SocketChannel::SocketChannel(Socket socket, Service& service, Turn& turn, Crowd& crowd)
    : Member(crowd), socket_(std::move(socket)), service_(service), turn_(turn) {}

void SocketChannel::Start() {
  // If these fail the client has already gone, which the first read will find.
  asio::error_code ignored;
  std::ignore = socket_.set_option(asio::ip::tcp::no_delay(true), ignored);
  // Nothing else would tell of a client whose machine has gone.
  std::ignore = socket_.set_option(Socket::keep_alive(true), ignored);
  std::ignore = socket_.non_blocking(true, ignored);
  session_ = service_.Connect(*this);
  Read();
}

Endpoint SocketChannel::LocalEndpoint() const {
  asio::error_code ignored;
  const asio::ip::tcp::endpoint local = socket_.local_endpoint(ignored);
  return {local.address().to_string(), local.port()};
}

std::optional<int> SocketChannel::DescriptorToWatch() {
  if (input_ended_ || closing_ || paused_) return std::nullopt;
  return socket_.native_handle();
}

// A new client's first request may have been read already, and be queued behind the work in hand.
bool SocketChannel::is_waiting() const {
  return work_posted_ || !output_.empty() || !has_been_heard_;
}

void SocketChannel::Drop() {
  closing_ = true;
  asio::error_code ignored;
  std::ignore = socket_.close(ignored);
}

void SocketChannel::CountHeldBytes() {
  NoteProgress(socket_.is_open() ? input_.waiting().size() + kept_input_bytes_ + unsent_.size()
                                 : 0);
}

void SocketChannel::Wake() {
  wants_resume_ = true;
  PostWork();
}

void SocketChannel::SetAlarm(Duration delay) {
  CancelAlarm();
  alarm_.expires_after(delay);
  // The alarm does not keep the channel alive: nobody waits for it once the client has left.
  alarm_.async_wait([channel = weak_from_this(), number = alarms_set_](asio::error_code) {
    const std::shared_ptr<SocketChannel> self = channel.lock();
    if (!self || number != self->alarms_set_) return;
    self->alarm_is_due_ = true;
    self->Work(Resuming::kYes);
  });
}

void SocketChannel::CancelAlarm() {
  ++alarms_set_;
  alarm_is_due_ = false;
}

void SocketChannel::PostWork() {
  // A session may be woken by another while this channel is being destroyed.
  std::shared_ptr<SocketChannel> self = weak_from_this().lock();
  if (!self || std::exchange(work_posted_, true)) return;
  asio::post(socket_.get_executor(), [self = std::move(self)] {
    self->work_posted_ = false;
    self->Work(Resuming::kYes);
  });
}

void SocketChannel::Work(Resuming resuming) {
  try {
    RunSession(resuming);
  } catch (const std::exception& failure) {
    // The output may end in half a frame, so there is no way to tell this client.
    std::fprintf(stderr, "gemel: closing a connection: %s\n", failure.what());
    output_.clear();
    closing_ = true;
  }

  turn_.HoldUntilEnd(shared_from_this());
  if (turn_.is_failing()) turn_.End();
  Read();
}

void SocketChannel::RunSession(Resuming resuming) {
  if (resuming == Resuming::kYes && MayWork() && std::exchange(wants_resume_, false)) {
    session_->Resume();
  }
  if (MayWork() && std::exchange(alarm_is_due_, false)) session_->Alarm();
  while (!input_.waiting().empty() && MayWork()) {
    const std::size_t taken = session_->Receive(input_.waiting());
    if (taken == 0) break;
    input_.Consume(taken);
    if (turn_.is_failing()) return PostWork();
  }
}

bool SocketChannel::MayWork() {
  if (output_.size() + unsent_.size() > kMostUnsentBytes) paused_ = true;
  return !paused_ && !closing_;
}

void SocketChannel::Read() {
  if (reading_ || input_ended_ || closing_ || paused_) return;
  if (input_.waiting().size() > kMostWaitingBytes) return;

  reading_ = true;
  const std::span<char> room = input_.Room();
  socket_.async_read_some(asio::buffer(room.data(), room.size()),
                          [self = shared_from_this()](asio::error_code error, std::size_t count) {
                            self->reading_ = false;
                            self->has_been_heard_ = true;
                            self->input_ended_ = static_cast<bool>(error);
                            self->input_.Filled(count);
                            self->Work(Resuming::kNo);
                          });
}

void SocketChannel::RetractOutput(std::string_view cause) {
  output_ = session_->Retract(output_, cause);
}

void SocketChannel::ReleaseOutput() {
  if (unsent_.empty()) {
    std::swap(unsent_, output_);
  } else {
    unsent_ += output_;
    output_.clear();
  }
  if (awaiting_room_) return CountHeldBytes();
  Send();
}

void SocketChannel::Send() {
  asio::error_code error;
  while (sent_ < unsent_.size() && !error) {
    sent_ += socket_.write_some(asio::buffer(unsent_) + sent_, error);
  }
  awaiting_room_ = error == asio::error::would_block;
  if (awaiting_room_) {
    socket_.async_wait(Socket::wait_write,
                       [self = shared_from_this()](asio::error_code) { self->Send(); });
    return CountHeldBytes();
  }

  // All was sent, or the client has gone and nothing can be.
  sent_ = 0;
  unsent_.clear();
  if (unsent_.capacity() > kMostUnsentBytes) unsent_.shrink_to_fit();
  if (closing_ && output_.empty()) std::ignore = socket_.close(error);
  CountHeldBytes();
  if (std::exchange(paused_, false)) PostWork();
}

}  // namespace gemel
