#include "storage/rocksdb/guarded_files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <rocksdb/file_system.h>
#include <xxhash.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "storage/checking.h"
#include "storage/ledger.h"

namespace gemel::storage::rocks {
namespace fs = std::filesystem;

namespace {

using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

constexpr std::string_view kCurrent = "CURRENT";
constexpr std::string_view kManifestPrefix = "MANIFEST-";
constexpr std::uint64_t kEndOfTableBytes = 4096;

bool IsTable(const fs::path& file) { return file.extension() == ".sst"; }

bool IsAppendedTo(const fs::path& file) {
  return file.extension() == ".log" || file.filename().string().starts_with(kManifestPrefix);
}

std::string ReadWhole(const fs::path& path) {
  const RandomAccessFile file(path, O_RDONLY);
  return file.ReadAt(0, file.Size());
}

std::uint64_t HashOfEnd(const RandomAccessFile& table) {
  const std::uint64_t size = table.Size();
  const std::string end = table.ReadAt(size - std::min(size, kEndOfTableBytes), kEndOfTableBytes);
  return XXH3_64bits(end.data(), end.size());
}

/// It has the name of the manifest.
void CheckCurrent(const fs::path& folder) {
  if (!fs::exists(folder / kCurrent)) return;
  std::string name = ReadWhole(folder / kCurrent);
  if (!name.starts_with(kManifestPrefix) || !name.ends_with('\n')) {
    FailAsDamaged(folder / kCurrent, "it names no manifest");
  }
  name.pop_back();
  if (name.find('\0') == std::string::npos && fs::exists(folder / name)) return;
  FailAsDamaged(folder / kCurrent, fmt::format("it names {}, which is missing", name));
}

void CheckAgainst(const Ledger::Entry& synced, const fs::path& path) {
  // RocksDB knows whether it needs the table.
  if (IsTable(path) && !fs::exists(path)) return;
  const RandomAccessFile file(path, O_RDONLY);
  if (file.Size() < synced.bytes) {
    FailAsDamaged(
        path, fmt::format("it has {} bytes of the {} that were synced", file.Size(), synced.bytes));
  }
  const std::uint64_t hash =
      IsTable(path) ? HashOfEnd(file) : XXH3_64bits(file.Map().bytes().data(), synced.bytes);
  if (hash != synced.mark) FailAsDamaged(path, "it does not match its checksum");
}

/// RocksDB's own threads write files too.
class SharedLedger {
 public:
  explicit SharedLedger(const fs::path& folder) : ledger_(folder) {}

  std::vector<Ledger::Entry> entries() const {
    const std::scoped_lock lock(mutex_);
    return ledger_.entries();
  }

  template <class Change>
  IOStatus Write(Change change) try {
    const std::scoped_lock lock(mutex_);
    change(ledger_);
    return IOStatus::OK();
  } catch (const StorageError& failure) {
    return IOStatus::IOError(failure.what());
  }

 private:
  mutable std::mutex mutex_;
  Ledger ledger_;
};

class GuardedLog final : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  GuardedLog(std::unique_ptr<rocksdb::FSWritableFile> file, fs::path path, SharedLedger& ledger)
      : FSWritableFileOwnerWrapper(std::move(file)), path_(std::move(path)), ledger_(ledger) {
    XXH3_64bits_reset(hash_.get());
  }

  IOStatus Append(const rocksdb::Slice& bytes, const IOOptions& options,
                  IODebugContext* context) override {
    XXH3_64bits_update(hash_.get(), bytes.data(), bytes.size());
    written_bytes_ += bytes.size();
    if (status_.ok()) status_ = target()->Append(bytes, options, context);
    return Outcome();
  }
  IOStatus Append(const rocksdb::Slice& bytes, const IOOptions& options,
                  const rocksdb::DataVerificationInfo&, IODebugContext* context) override {
    return Append(bytes, options, context);
  }

  IOStatus Sync(const IOOptions& options, IODebugContext* context) override {
    if (status_.ok()) status_ = target()->Sync(options, context);
    if (status_.ok() && written_bytes_ > synced_bytes_) status_ = NoteSync();
    return Outcome();
  }
  IOStatus Fsync(const IOOptions& options, IODebugContext* context) override {
    return Sync(options, context);
  }

  IOStatus Close(const IOOptions& options, IODebugContext* context) override {
    CutBack();
    return target()->Close(options, context);
  }

 private:
  IOStatus NoteSync() {
    return ledger_.Write([this](Ledger& ledger) {
      if (synced_bytes_ == 0) RandomAccessFile(path_.parent_path(), O_RDONLY).Sync();
      ledger.Note({path_.filename(), written_bytes_, XXH3_64bits_digest(hash_.get())});
      synced_bytes_ = written_bytes_;
    });
  }

  IOStatus Outcome() {
    if (!status_.ok()) CutBack();
    return status_;
  }

  // If even this fails, the rest is what a crash might have left.
  void CutBack() {
    if (std::exchange(written_bytes_, synced_bytes_) == synced_bytes_) return;
    target()->Truncate(synced_bytes_, {}, nullptr).PermitUncheckedError();
  }

  fs::path path_;
  SharedLedger& ledger_;
  std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> hash_{XXH3_createState(),
                                                                 XXH3_freeState};
  std::uint64_t written_bytes_ = 0;
  std::uint64_t synced_bytes_ = 0;
  /// A failure is final: a second sync could succeed without the pages that the first one lost.
  IOStatus status_;
};

/// It is synced once, when it is whole.
class GuardedTable final : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  GuardedTable(std::unique_ptr<rocksdb::FSWritableFile> file, fs::path path, SharedLedger& ledger)
      : FSWritableFileOwnerWrapper(std::move(file)), path_(std::move(path)), ledger_(ledger) {}

  IOStatus Sync(const IOOptions& options, IODebugContext* context) override {
    if (IOStatus status = target()->Sync(options, context); !status.ok()) return status;
    return ledger_.Write([this](Ledger& ledger) {
      const RandomAccessFile table(path_, O_RDONLY);
      ledger.Note({path_.filename(), table.Size(), HashOfEnd(table)});
    });
  }

 private:
  fs::path path_;
  SharedLedger& ledger_;
};

class GuardedFileSystem final : public rocksdb::FileSystemWrapper {
 public:
  explicit GuardedFileSystem(const fs::path& folder)
      : FileSystemWrapper(FileSystem::Default()), ledger_(folder) {}

  const char* Name() const override { return "gemel-guarded"; }
  const SharedLedger& ledger() const { return ledger_; }

  IOStatus NewWritableFile(const std::string& name, const rocksdb::FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* file,
                           IODebugContext* context) override {
    // An opening that failed may have used the same name.
    IOStatus status = Forget(name);
    if (status.ok()) status = target()->NewWritableFile(name, options, file, context);
    if (status.ok() && IsAppendedTo(name)) {
      *file = std::make_unique<GuardedLog>(std::move(*file), name, ledger_);
    } else if (status.ok() && IsTable(name)) {
      *file = std::make_unique<GuardedTable>(std::move(*file), name, ledger_);
    }
    return status;
  }

  // When a table file is missing, RocksDB tries LevelDB's name for it and then complains of that.
  IOStatus NewRandomAccessFile(const std::string& name, const rocksdb::FileOptions& options,
                               std::unique_ptr<rocksdb::FSRandomAccessFile>* file,
                               IODebugContext* context) override {
    fs::path path = name;
    if (path.extension() == ".ldb") path.replace_extension(".sst");
    return target()->NewRandomAccessFile(path, options, file, context);
  }

  IOStatus DeleteFile(const std::string& name, const IOOptions& options,
                      IODebugContext* context) override {
    const IOStatus status = Forget(name);
    return status.ok() ? target()->DeleteFile(name, options, context) : status;
  }

 private:
  IOStatus Forget(const fs::path& file) {
    return ledger_.Write([&](Ledger& ledger) { ledger.Forget(file.filename().string()); });
  }

  SharedLedger ledger_;
};

/// Null for a file that was already being deleted.
std::unique_ptr<RandomAccessFile> OpenIfStillThere(const fs::path& path) try {
  return std::make_unique<RandomAccessFile>(path, O_RDONLY);
} catch (const StorageError&) {
  if (fs::exists(path)) throw;
  return nullptr;
}

// In this order, all that one file refers to is there when the next is looked at. The copy may get
// files that are obsolete or half written, which RocksDB removes as it does after a crash.
FrozenFiles FreezeFiles(const fs::path& folder, const SharedLedger& ledger) {
  FrozenFiles frozen;
  frozen.files.push_back({std::string(kCurrent), ReadWhole(folder / kCurrent)});
  const std::vector<Ledger::Entry> synced = ledger.entries();
  std::vector<Ledger::Entry> copied;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (!IsAppendedTo(name) && !IsTable(name)) continue;
    std::unique_ptr<RandomAccessFile> file = OpenIfStillThere(entry.path());
    if (!file) continue;
    const auto noted = std::ranges::find(synced, name, &Ledger::Entry::log);
    if (noted != synced.end()) copied.push_back(*noted);
    const std::uint64_t size = noted != synced.end() ? noted->bytes : file->Size();
    frozen.files.push_back({name, "", std::move(file), size});
  }
  frozen.files.push_back({std::string(kLedgerFile), Ledger::TextOf(copied)});
  return frozen;
}

}  // namespace

std::unique_ptr<rocksdb::Env> MakeGuardedEnvironment(const fs::path& folder) {
  const auto files = std::make_shared<GuardedFileSystem>(folder);
  for (const Ledger::Entry& entry : files->ledger().entries()) {
    if (!entry.log.empty()) CheckAgainst(entry, folder / entry.log);
  }
  CheckCurrent(folder);
  return rocksdb::NewCompositeEnv(files);
}

std::uint64_t BytesOfLogs(const fs::path& folder) {
  const Ledger ledger(folder);
  std::uint64_t bytes = 0;
  for (const Ledger::Entry& entry : ledger.entries()) bytes += IsTable(entry.log) ? 0 : entry.bytes;
  return bytes;
}

FrozenFiles FreezeGuardedFiles(rocksdb::DB& database) {
  // A database that only reads refuses both calls, and deletes nothing.
  database.DisableFileDeletions().PermitUncheckedError();
  const auto resume = [](rocksdb::DB* paused) {
    paused->EnableFileDeletions(/*force=*/false).PermitUncheckedError();
  };
  const std::unique_ptr<rocksdb::DB, decltype(resume)> pause(&database);
  const auto& files = static_cast<const GuardedFileSystem&>(*database.GetEnv()->GetFileSystem());
  return FreezeFiles(database.GetName(), files.ledger());
}

}  // namespace gemel::storage::rocks
