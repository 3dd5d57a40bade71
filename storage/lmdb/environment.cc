#include "storage/lmdb/environment.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <utility>

#include "base/bytes.h"
#include "base/check.h"
#include "base/files.h"
#include "storage/lmdb/redo_log.h"

namespace gemel::storage::lmdb {
namespace fs = std::filesystem;
using namespace std::chrono_literals;

namespace {

constexpr std::size_t kFirstMapBytes = std::size_t{4} << 20;
constexpr std::size_t kLargestGrowthBytes = std::size_t{1} << 30;
constexpr std::size_t kLeastGrowthBytes = std::size_t{1} << 20;
// Room for the first thousand snapshots.
constexpr std::size_t kLockBytesToReserve = std::size_t{64} << 10;
constexpr std::size_t kLeastBytesForHugePages = std::size_t{16} << 20;
constexpr std::size_t kHugePageBytes = std::size_t{2} << 20;
constexpr std::size_t kBytesToPrepare = 16 * kHugePageBytes;
constexpr unsigned kMostSpaces = 256;
constexpr unsigned kMostSnapshots = 1 << 15;

constexpr std::string_view kLockFile = "lock.mdb";
constexpr std::string_view kCopyFolder = "compacting";

unsigned FlagsFor(const fs::path& folder, Durability durability, Purpose purpose) {
  if (purpose == Purpose::kUse) {
    return durability == Durability::kSynced ? 0 : MDB_NOSYNC | MDB_WRITEMAP;
  }
  // A log is applied in a write transaction, though that is never committed.
  return MDB_NOLOCK | (fs::exists(folder / kLogFile) ? 0 : MDB_RDONLY);
}

}  // namespace

Environment::Environment(fs::path folder, Durability durability, Purpose purpose)
    : folder_(std::move(folder)),
      durability_(durability),
      flags_(FlagsFor(folder_, durability, purpose)) {
  if (purpose == Purpose::kCheck) {
    Open();
    return;
  }
  fs::create_directories(folder_);
  fs::remove_all(folder_ / kCopyFolder);
  if (!fs::exists(folder_ / kDataFile)) Create();
  has_unsynced_name_ = is_synced();  // Also if the last run ended just after naming the file.
  Open();
}

void Environment::Create() {
  // LMDB maps this file for writing.
  RandomAccessFile(folder_ / kLockFile, O_RDWR | O_CREAT).Reserve(kLockBytesToReserve);
  // Half of a new file would later be taken for a damaged one, so it gets its name when whole.
  const fs::path draft = folder_ / kCopyFolder;
  fs::create_directory(draft);
  OpenIn(draft, MDB_NOLOCK);
  handle_.reset();
  if (is_synced()) SyncPath(draft / kDataFile);
  fs::rename(draft / kDataFile, folder_ / kDataFile);
  fs::remove(draft);
}

void Environment::Open() {
  OpenIn(folder_, flags_ | MDB_NOTLS);
  ReserveOnDisk(Info().me_mapsize);
  AskForHugePages();
}

void Environment::OpenIn(const fs::path& folder, unsigned flags) {
  MDB_env* environment = nullptr;
  ThrowIfFailed(mdb_env_create(&environment));
  handle_.reset(environment);
  ThrowIfFailed(mdb_env_set_maxdbs(environment, kMostSpaces));
  ThrowIfFailed(mdb_env_set_maxreaders(environment, kMostSnapshots));
  // LMDB raises this to what an existing file needs.
  ThrowIfFailed(mdb_env_set_mapsize(environment, kFirstMapBytes));

  if (const int code = mdb_env_open(environment, folder.c_str(), flags, 0666)) {
    throw StorageError("cannot open " + (folder / kDataFile).string() + ": " + mdb_strerror(code));
  }
}

void Environment::ReserveOnDisk(std::size_t bytes) const {
  if (durability_ == Durability::kSynced) return;
  RandomAccessFile(folder_ / kDataFile, O_RDWR).Reserve(bytes);
}

void Environment::Grow() {
  const std::size_t mapped = Info().me_mapsize;
  // A map that is reserved takes at most half of what is left of its disk.
  const std::size_t room = is_synced() ? mapped : fs::space(folder_).available / 2;
  const std::size_t step = std::min({mapped, room, kLargestGrowthBytes});
  const std::size_t wanted = mapped + std::max(step - step % kLeastGrowthBytes, kLeastGrowthBytes);
  ReserveOnDisk(wanted);
  ForgetMap();
  // The old map is gone by the time this can fail, so there would be nothing left to read from.
  Check(mdb_env_set_mapsize(handle_.get(), wanted) == 0, "the address space can hold LMDB's file");
  AskForHugePages();
  HaveNextPagesCleared();
}

void Environment::AskForHugePages() {
  const std::size_t mapped = Info().me_mapsize;
  if (is_synced() || mapped < kLeastBytesForHugePages) return;
  char* map = MapAddress();
  if (map == nullptr) return;
  map_ = {map, mapped};
  // It is only advice, so a kernel that cannot take it is no error.
  madvise(map, mapped, MADV_HUGEPAGE);
}

void Environment::ForgetMap() {
  preparing_ = {};
  map_ = {};
  prepared_bytes_ = 0;
}

void Environment::PrepareNextPages() try {
  const bool is_near_end = !map_.empty() && UsedBytes() + kBytesToPrepare > map_.size();
  is_near_end ? Grow() : HaveNextPagesCleared();
} catch (const StorageError&) {
  return;  // A full disk is reported by the write that needs the room.
}

void Environment::HaveNextPagesCleared() {
  if (map_.empty()) return;
  const std::size_t used = UsedBytes() / kHugePageBytes * kHugePageBytes;
  const std::size_t first = std::max(prepared_bytes_, used);
  const std::size_t end = std::min(used + kBytesToPrepare, map_.size());
  if (first >= end) return;
  if (preparing_.valid() && preparing_.wait_for(0s) != std::future_status::ready) return;

  prepared_bytes_ = end;
  // Reading leaves a page clean, so one that is never used is never written to the disk.
  preparing_ = std::async([pages = map_.subspan(first, end - first)] {
    madvise(pages.data(), pages.size(), MADV_POPULATE_READ);
  });
}

std::size_t Environment::UsedBytes() const { return Info().me_last_pgno * PageBytes(); }

std::size_t Environment::PageBytes() const {
  MDB_stat sizes{};
  ThrowIfFailed(mdb_env_stat(handle_.get(), &sizes));
  return sizes.ms_psize;
}

// LMDB does not say where its map is. But a key lies in a page, and a page starts with its number.
char* Environment::MapAddress() const {
  const TransactionHandle reading = BeginRead();
  MDB_dbi names = 0;
  ThrowIfFailed(mdb_dbi_open(reading.get(), nullptr, 0, &names));
  MDB_val key{};
  const CursorHandle cursor = OpenCursor(reading.get(), names);
  if (!Found(mdb_cursor_get(cursor.get(), &key, nullptr, MDB_FIRST))) return nullptr;

  char* page = static_cast<char*>(key.mv_data);
  page -= reinterpret_cast<std::uintptr_t>(page) % PageBytes();
  return page - LoadLittle<std::size_t>(page) * PageBytes();
}

bool Environment::HasPanicked() const {
  MDB_txn* transaction = nullptr;
  const int code = mdb_txn_begin(handle_.get(), nullptr, MDB_RDONLY, &transaction);
  mdb_txn_abort(transaction);
  return code == MDB_PANIC;
}

void Environment::Reopen() {
  ForgetMap();
  handle_.reset();
  Open();
}

void Environment::Rewrite() {
  const fs::path copy = folder_ / kCopyFolder;
  std::error_code ignored;
  try {
    fs::create_directory(copy);
    ThrowIfFailed(mdb_env_copy2(handle_.get(), copy.c_str(), MDB_CP_COMPACT));
    // Reserving comes first, while a failure still leaves the old file.
    const RandomAccessFile file(copy / kDataFile, O_RDWR);
    is_synced() ? file.Sync() : file.Reserve(kFirstMapBytes);
    fs::rename(copy / kDataFile, folder_ / kDataFile);
  } catch (const std::runtime_error& failure) {
    fs::remove_all(copy, ignored);
    throw StorageError("cannot compact " + (folder_ / kDataFile).string() + ": " + failure.what());
  }
  fs::remove(copy, ignored);
  has_unsynced_name_ = is_synced();
  Reopen();
}

void Environment::SyncName() {
  if (has_unsynced_name_) RandomAccessFile(folder_, O_RDONLY).Sync();
  has_unsynced_name_ = false;
}

MDB_envinfo Environment::Info() const {
  MDB_envinfo info{};
  ThrowIfFailed(mdb_env_info(handle_.get(), &info));
  return info;
}

TransactionHandle Environment::Begin(unsigned flags) const {
  MDB_txn* transaction = nullptr;
  ThrowIfFailed(mdb_txn_begin(handle_.get(), nullptr, flags, &transaction));
  return TransactionHandle(transaction);
}

}  // namespace gemel::storage::lmdb
