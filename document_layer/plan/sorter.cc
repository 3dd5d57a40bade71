#include "document_layer/plan/sorter.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <functional>
#include <numeric>
#include <utility>

#include "base/bytes.h"
#include "document_layer/error.h"

namespace gemel::document {
namespace {

constexpr std::size_t kMaxRunItems = 1 << 15;
constexpr std::size_t kMaxRunBytes = 16 << 20;

[[noreturn]] void FailOnDisk() {
  Fail(Code::kInternalError, "cannot use a temporary file for a sort: {}", std::strerror(errno));
}

}  // namespace

Sorter::Prefix Sorter::PrefixOf(std::string_view key) {
  std::array<char, sizeof(Prefix)> bytes{};
  key.copy(bytes.data(), bytes.size());
  return {LoadBig<std::uint64_t>(bytes.data()),
          LoadBig<std::uint64_t>(&bytes[sizeof(std::uint64_t)])};
}

Sorter::Item Sorter::Run::ItemOf(const Entry& entry) const {
  const char* key = bytes + entry.offset;
  return {{key, entry.key_size}, {key + entry.key_size, entry.payload_size}, entry.tag};
}

Sorter::Sorter(std::optional<std::int64_t> limit, bool allow_disk_use)
    : limit_(limit.value_or(INT64_MAX)), allow_disk_use_(allow_disk_use) {}

Sorter::~Sorter() {
  if (mapping_ != nullptr) munmap(mapping_, file_size_);
}

void Sorter::Add(std::string_view key, std::string_view payload, std::uint64_t tag) {
  if (cutoff_ && key >= *cutoff_) return;
  open_.entries.push_back({PrefixOf(key), tag, open_.memory.size(),
                           static_cast<std::uint32_t>(key.size()),
                           static_cast<std::uint32_t>(payload.size())});
  open_.memory.append(key).append(payload);
  if (open_.entries.size() / 2 > limit_) KeepLeast();
  if (open_.entries.size() >= kMaxRunItems || open_.memory.size() >= kMaxRunBytes) CloseRun();
}

void Sorter::SortOpenRun() {
  open_.bytes = open_.memory.data();
  std::ranges::sort(open_.entries, [this](const Entry& left, const Entry& right) {
    if (left.key_prefix != right.key_prefix) return left.key_prefix < right.key_prefix;
    const auto order = open_.ItemOf(left).key <=> open_.ItemOf(right).key;
    return order != 0 ? order < 0 : left.offset < right.offset;
  });
}

void Sorter::KeepLeast() {
  SortOpenRun();
  cutoff_ = open_.ItemOf(open_.entries[limit_]).key;
  open_.entries.resize(limit_);
  std::string kept;
  for (Entry& entry : open_.entries) {
    const Item item = open_.ItemOf(entry);
    entry.offset = kept.size();
    kept.append(item.key).append(item.payload);
  }
  open_.memory.assign(kept);
}

void Sorter::CloseRun() {
  if (open_.entries.empty()) return;
  SortOpenRun();
  if (memory_used_ + open_.memory.size() > kMemoryLimit) Spill(open_);
  memory_used_ += open_.memory.size();
  runs_.push_back(std::exchange(open_, {}));
}

void Sorter::Spill(Run& run) {
  if (!allow_disk_use_) {
    Fail(Code::kQueryExceededMemoryLimitNoDiskUseAllowed,
         "a sort needs more than {} bytes of memory, and allowDiskUse is false", kMemoryLimit);
  }
  if (file_ == nullptr) file_.reset(std::tmpfile());
  if (file_ == nullptr) FailOnDisk();
  run.file_offset = file_size_;
  // In order, so that the merge reads each run from front to back.
  for (Entry& entry : run.entries) {
    const std::size_t size = entry.key_size + entry.payload_size;
    if (std::fwrite(run.bytes + entry.offset, 1, size, file_.get()) != size) FailOnDisk();
    entry.offset = file_size_ - run.file_offset;
    file_size_ += size;
  }
  std::string().swap(run.memory);
}

void Sorter::StartMerge() {
  merging_ = true;
  CloseRun();
  if (file_ != nullptr) {
    if (std::fflush(file_.get()) != 0) FailOnDisk();
    void* mapping = mmap(nullptr, file_size_, PROT_READ, MAP_SHARED, fileno(file_.get()), 0);
    if (mapping == MAP_FAILED) FailOnDisk();
    mapping_ = mapping;
  }
  for (Run& run : runs_) {
    const bool spilled = run.memory.empty() && mapping_ != nullptr;
    run.bytes = spilled ? static_cast<const char*>(mapping_) + run.file_offset : run.memory.data();
  }
  heap_.resize(runs_.size());
  std::iota(heap_.begin(), heap_.end(), 0);
  std::ranges::make_heap(heap_, std::bind_front(&Sorter::ComesLater, this));
}

bool Sorter::ComesLater(std::size_t left_run, std::size_t right_run) const {
  const Run& left = runs_[left_run];
  const Run& right = runs_[right_run];
  const Entry& one = left.entries[left.next];
  const Entry& other = right.entries[right.next];
  if (one.key_prefix != other.key_prefix) return one.key_prefix > other.key_prefix;
  const auto order = left.ItemOf(one).key <=> right.ItemOf(other).key;
  return order != 0 ? order > 0 : left_run > right_run;
}

std::optional<Sorter::Item> Sorter::Next() {
  if (!merging_) StartMerge();
  if (heap_.empty() || produced_ == limit_) return std::nullopt;
  ++produced_;
  const auto comes_later = std::bind_front(&Sorter::ComesLater, this);
  std::ranges::pop_heap(heap_, comes_later);
  Run& run = runs_[heap_.back()];
  const Item item = run.ItemOf(run.entries[run.next++]);
  if (run.next == run.entries.size()) {
    heap_.pop_back();
  } else {
    std::ranges::push_heap(heap_, comes_later);
  }
  return item;
}

}  // namespace gemel::document
