#include "base/crowd.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <utility>
#include <vector>

namespace gemel {
namespace {

/// Every connection has a buffer of this size anyway.
constexpr std::size_t kUncountedBytes = std::size_t{16} << 10;

std::size_t SoftLimit(int resource) {
  rlimit limit{};
  getrlimit(resource, &limit);
  return limit.rlim_cur;
}

std::size_t MostHeldBytes() {
  constexpr std::size_t kLeast = std::size_t{128} << 20;
  constexpr std::size_t kShareOfMemory = 8;
  const std::size_t installed = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  const std::size_t usable = std::min({installed, SoftLimit(RLIMIT_DATA), SoftLimit(RLIMIT_AS)});
  return std::max(kLeast, usable / kShareOfMemory);
}

}  // namespace

int DescriptorsForClients() {
  constexpr int kShareForFiles = 10;
  const auto all = static_cast<int>(std::min<std::size_t>(SoftLimit(RLIMIT_NOFILE), INT_MAX));
  return all - all / kShareForFiles;
}

Crowd::Member::Member(Crowd& crowd)
    : crowd_(crowd), among_members_(crowd.members_.insert(crowd.members_.end(), this)) {
  ++crowd_.size_;
}

Crowd::Member::~Member() {
  Release();
  crowd_.members_.erase(among_members_);
  --crowd_.size_;
}

void Crowd::Member::Release() {
  if (!among_holders_) return;
  crowd_.holders_.erase(*std::exchange(among_holders_, std::nullopt));
  crowd_.held_bytes_ -= std::exchange(held_bytes_, 0);
}

void Crowd::Member::NoteProgress(std::size_t held_bytes) {
  Release();
  if (held_bytes <= kUncountedBytes) return;
  among_holders_ = crowd_.holders_.insert(crowd_.holders_.end(), this);
  crowd_.held_bytes_ += held_bytes_ = held_bytes;
  while (crowd_.held_bytes_ > crowd_.most_held_bytes_ && crowd_.holders_.front() != this) {
    Member& slowest = *crowd_.holders_.front();
    fmt::print(stderr,
               "gemel: closing a stalled connection: unfinished requests and unread replies take "
               "more than {} MiB\n",
               crowd_.most_held_bytes_ >> 20);
    slowest.Release();
    slowest.Drop();
  }
}

Crowd::Crowd() : most_held_bytes_(MostHeldBytes()) {}

// The kernel gives the lowest descriptor that is free, so its number tells how many are in use.
bool Crowd::Admits(int descriptor) {
  const bool was_refusing = std::exchange(is_refusing_, descriptor >= DescriptorsForClients());
  if (is_refusing_ && !was_refusing) {
    fmt::print(stderr, "gemel: refusing connections: {} files are open. Raise `ulimit -n`\n",
               descriptor);
  }
  return !is_refusing_;
}

bool Crowd::FindsClientsWaiting() {
  bool is_any_waiting = waiting_callers > 0;
  std::vector<pollfd> sockets;
  sockets.reserve(members_.size());
  for (Member* member : members_) {
    is_any_waiting |= member->is_waiting();
    sockets.push_back({member->DescriptorToWatch().value_or(-1), POLLIN | POLLRDHUP, 0});
  }
  for (const int door : doors) sockets.push_back({door, POLLIN, 0});
  if (poll(sockets.data(), sockets.size(), 0) <= 0) return is_any_waiting;

  auto socket = sockets.begin();
  for (Member* member : members_) member->has_hung_up_ |= (socket++->revents & POLLRDHUP) != 0;
  return true;
}

}  // namespace gemel
