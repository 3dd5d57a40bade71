// The B-tree engine.
//
// LMDB never overwrites a page that a committed tree uses. A write copies the path from the root to
// its leaf, and a commit switches to the new root. So the file needs no repair after a crash, a
// snapshot is only an old root, and a read is a walk through mapped memory.
//
// The cost is that a small write rewrites several whole pages. So here one LMDB transaction stays
// open for thousands of writes, which share those pages, and its commit is called a checkpoint. In
// between, the engine's own Commit only appends to a log (redo_log.h).
#include "storage/lmdb/lmdb_engine.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "base/check.h"
#include "storage/basic_engine.h"
#include "storage/engine_facts.h"
#include "storage/inspection.h"
#include "storage/lmdb/environment.h"
#include "storage/lmdb/file_check.h"
#include "storage/lmdb/recent_places.h"
#include "storage/lmdb/redo_log.h"
#include "storage/lmdb/snapshot.h"
#include "storage/lmdb/tree_cursor.h"
#include "storage/lmdb/write_transaction.h"
#include "storage/on_disk.h"

namespace gemel::storage {
namespace lmdb {
namespace {

constexpr std::size_t kKeysPerErasure = 64;

/// How much may be written before a checkpoint is due.
struct Backlog {
  std::size_t keys;
  std::size_t bytes;
};
// Every client waits during a checkpoint, which takes long only if its pages must be synced.
constexpr Backlog kMostSynced{.keys = 2 << 10, .bytes = 4 << 20};
constexpr Backlog kMostUnsynced{.keys = 32 << 10, .bytes = 16 << 20};

class TreeMeter final : public Meter {
 public:
  TreeMeter(const Reader& engine, std::uint64_t depth) : Meter(engine), depth_(depth) {}

  std::vector<std::string> Report() const override {
    return {fmt::format("B-tree depth: {}", depth_)};
  }

 private:
  std::uint64_t depth_;
};

class LmdbEngine final : public BasicEngine, public Inspectable, public OnDisk {
 public:
  LmdbEngine(const EngineOptions& options, Purpose purpose, std::unique_ptr<EntrySum> sum)
      : options_(options),
        environment_(options.folder, options.durability, purpose),
        log_(options.folder),
        sum_(std::move(sum)) {
    OpenDatabases();
    logged_ = log_.Recover(environment_.Info().me_last_txnid);
    if (!logged_.empty()) Transact([] {});
  }

  ~LmdbEngine() override {
    if (!has_written_) return;
    try {
      if (!uncommitted_.empty()) DropUncommitted();
      FlushFiles();
    } catch (const std::exception& failure) {
      std::fprintf(stderr, "gemel: the last checkpoint failed: %s\n", failure.what());
    }
  }

  std::optional<std::string_view> Get(Space space, std::string_view key) const override {
    const Tree tree = CurrentTree(space);
    return places_.Get(tree, fingers_.In(tree), key);
  }

  void Foresee(Space /*space*/, std::span<const std::string> keys) const override {
    places_.Foresee(keys);
  }

  std::unique_ptr<Cursor> Scan(Space space, KeyRange range) const override {
    return std::make_unique<TreeCursor>(CurrentTree(space), std::move(range), open_cursors(),
                                        trail_);
  }

  std::vector<Statistic> Statistics() const override {
    const EngineShape shape = Shape();
    TreeShape total;
    for (const TreeShape& tree : shape.trees) {
      total.depth = std::max(total.depth, tree.depth);
      total.entries += tree.entries;
      total.branch_pages += tree.branch_pages;
      total.leaf_pages += tree.leaf_pages;
      total.overflow_pages += tree.overflow_pages;
    }
    return {{"entries", total.entries},
            {"tree_depth", total.depth},
            {"branch_pages", total.branch_pages},
            {"leaf_pages", total.leaf_pages},
            {"overflow_pages", total.overflow_pages},
            {std::string(kSyncsCommits), environment_.is_synced()},
            {"file_bytes", shape.file_bytes}};
  }

  EngineShape Shape() const override {
    EngineShape shape;
    for (const Database& space : databases_.spaces) {
      MDB_stat tree{};
      ThrowIfFailed(mdb_stat(CurrentTransaction(), space.handle, &tree));
      shape.page_bytes = tree.ms_psize;
      shape.trees.push_back({space.name, tree.ms_depth, tree.ms_branch_pages, tree.ms_leaf_pages,
                             tree.ms_overflow_pages, tree.ms_entries});
    }
    shape.file_bytes = (environment_.Info().me_last_pgno + 1) * shape.page_bytes;
    return shape;
  }

  std::unique_ptr<Meter> MakeMeter() const override {
    return std::make_unique<TreeMeter>(*this, Shape().trees.front().depth);
  }

  const EngineOptions& options() const override { return options_; }
  bool is_failing() const override { return last_commit_failed(); }

  // While a reader pins the last checkpoint, only the meta pages and free pages can change.
  FrozenFiles Freeze() const override {
    const std::shared_ptr<MDB_txn> pin = environment_.BeginRead();
    pinned_.emplace_back(pin);
    FrozenFiles frozen{.pin = pin};
    auto data = std::make_unique<RandomAccessFile>(options_.folder / kDataFile, O_RDONLY);
    std::string meta_pages = data->ReadAt(0, kMetaPages * environment_.PageBytes());
    const std::uint64_t size = data->Size();
    frozen.files.push_back({std::string(kDataFile), std::move(meta_pages), std::move(data), size});
    if (logged_.empty()) return frozen;
    for (const std::string_view name : {kLogFile, kLedgerFile}) {
      const std::filesystem::path file = options_.folder / name;
      if (exists(file)) frozen.files.push_back({std::string(name), ReadFile(file)});
    }
    return frozen;
  }

 private:
  MDB_txn* CurrentTransaction() const {
    if (writing_) return writing_->get();
    if (!logged_.empty()) throw StorageError("LMDB cannot be read until a write succeeds");
    if (!reading_) reading_ = environment_.BeginRead();
    return reading_.get();
  }

  void StopReading() {
    if (reading_) fingers_.Lift();
    reading_.reset();
    places_.ForgetAll();
  }

  std::unique_ptr<WriteTransaction> StopWriting() {
    fingers_.Lift();
    return std::move(writing_);
  }

  Tree CurrentTree(Space space) const { return databases_.TreeOf(space, CurrentTransaction()); }

  // Runs `step` in the write transaction. A transaction that fills the map cannot go on, so it is
  // begun again in a larger map, from the copy of its batches.
  template <class Step>
  void Transact(Step step) {
    StopReading();
    try {
      while (!Attempt(step)) environment_.Grow();
    } catch (const LibraryError& failure) {
      DropUncommitted();
      throw StorageError(
          fmt::format("{}: {}", (options_.folder / kDataFile).string(), failure.what()));
    } catch (...) {
      DropUncommitted();
      throw;
    }
  }

  void DropUncommitted() {
    StopReading();
    StopWriting();
    uncommitted_.Clear();
    try {
      if (!IsPinned() && environment_.HasPanicked()) RecoverFromPanic();
      while (!logged_.empty() && !Attempt([] {})) environment_.Grow();
    } catch (...) {
      StopWriting();
      throw;
    }
  }

  void RecoverFromPanic() try {
    environment_.Reopen();
    // This commits, so what is logged must stay out of it.
    WriteBatch logged = std::exchange(logged_, {});
    OpenDatabases();
    logged_ = std::move(logged);
    DisownOlderMetaPage(options_.folder / kDataFile);
  } catch (const StorageError& failure) {
    // Opening writes nothing. If the file cannot even be read, there is nothing left to serve.
    Abort(failure.what());
  }

  bool IsPinned() const { return !std::ranges::all_of(pinned_, &std::weak_ptr<MDB_txn>::expired); }

  template <class Step>
  bool Attempt(Step step) {
    try {
      if (!writing_) {
        writing_ = std::make_unique<WriteTransaction>(environment_);
        keys_changed_ = 0;
        if (sum_) sum_->BeginTransaction();
        ApplyChanges(logged_);
        ApplyChanges(uncommitted_);
      }
      step();
      return true;
    } catch (const MapFull&) {
      StopWriting();
      return false;
    }
  }

  void CommitTransaction() {
    if (sum_) sum_->StoreIn(writing_->get());
    StopWriting()->Commit();
    logged_.Clear();
    uncommitted_.Clear();
  }

  void Checkpoint() {
    if (logged_.empty() && uncommitted_.empty()) return;
    Transact([this] { CommitTransaction(); });
    environment_.PrepareNextPages();
  }

  void Apply(const WriteBatch& batch) override {
    Transact([&] {
      environment_.SyncName();
      ApplyChanges(batch);
    });
    uncommitted_.Append(batch);
  }

  void Persist() override {
    has_written_ = true;
    const Backlog& most = environment_.is_synced() ? kMostSynced : kMostUnsynced;
    if (keys_changed_ >= most.keys ||
        logged_.size_bytes() + uncommitted_.size_bytes() >= most.bytes) {
      return Checkpoint();
    }
    if (environment_.is_synced()) {
      const TransactionId last = environment_.Info().me_last_txnid;
      if (!log_.CanAppend(last, uncommitted_)) return Checkpoint();
      Transact([&] { log_.Append(last, uncommitted_); });
    }
    logged_.Append(uncommitted_);
    uncommitted_.Clear();
  }

  void ApplyChanges(const WriteBatch& batch) {
    for (const Change& change : batch) {
      ++keys_changed_;
      const Tree tree = CurrentTree(change.space);
      TreeWriter writer(tree, fingers_.In(tree),
                        databases_.spaces[static_cast<std::size_t>(change.space)].ceiling,
                        sum_.get());
      switch (change.kind) {
        case Change::Kind::kMerge:
          if (const auto old_value = tree.Get(change.key)) {
            writer.Put(change.key, options_.merge(std::array{*old_value, change.value}));
            break;
          }
          [[fallthrough]];
        case Change::Kind::kPut:
          writer.Put(change.key, change.value);
          break;
        case Change::Kind::kErase:
          writer.Erase(change.key);
          break;
        case Change::Kind::kEraseRange:
          EraseRange(tree, writer, {std::string(change.key), std::string(change.value)});
          break;
      }
    }
  }

  void EraseRange(const Tree& tree, TreeWriter& writer, KeyRange range) {
    TreeCursor cursor(tree, std::move(range), open_cursors(), trail_);
    // Erasing from the end spares LMDB from closing up each page. An erasure moves the cursor's
    // keys, so a run of them is copied first.
    std::vector<std::string> run(kKeysPerErasure);
    for (cursor.SeekToLast(); cursor.valid(); cursor.SeekToLast()) {
      std::size_t count = 0;
      for (; cursor.valid() && count < run.size(); cursor.Prev()) run[count++] = cursor.key();
      for (const std::string& key : std::span(run).first(count)) writer.Erase(key);
      keys_changed_ += count;
    }
  }

  void Open(Database& database) {
    ThrowIfFailed(
        mdb_dbi_open(writing_->get(), database.name.c_str(), MDB_CREATE, &database.handle));
    if (sum_) sum_->Name(database.handle, database.name);
    database.ceiling = LastKey(writing_->get(), database.handle);
  }

  void OpenDatabases() {
    Transact([this] {
      Open(databases_.branches);
      for (Database& space : databases_.spaces) Open(space);
      CommitTransaction();
    });
  }

  Space FindOrMakeSpace(std::string_view name) override {
    std::vector<Database>& spaces = databases_.spaces;
    const std::size_t index = std::ranges::find(spaces, name, &Database::name) - spaces.begin();
    if (index == spaces.size()) {
      Database space{.name = std::string(name)};
      Transact([&] {
        Open(space);
        CommitTransaction();
      });
      spaces.push_back(std::move(space));
    }
    return Space{static_cast<std::uint32_t>(index)};
  }

  std::unique_ptr<Reader> PinSnapshot() override {
    Checkpoint();
    CurrentTransaction();
    std::erase_if(pinned_, [](const auto& transaction) { return transaction.expired(); });
    pinned_.emplace_back(reading_);
    return std::make_unique<Snapshot>(reading_, databases_, open_cursors(), trail_);
  }

  void FlushFiles() override {
    Checkpoint();
    log_.Clear();
  }

  void CompactFiles() override {
    StopReading();
    if (IsPinned()) throw StorageError("LMDB cannot compact its file during a snapshot or backup");
    environment_.Rewrite();
    OpenDatabases();
  }

  EngineOptions options_;
  Environment environment_;
  RedoLog log_;
  std::unique_ptr<EntrySum> sum_;  // Null if the file is not meant to last.
  Databases databases_;

  // Since the last checkpoint: the transaction, and a copy of its writes up to and after Commit.
  std::unique_ptr<WriteTransaction> writing_;
  WriteBatch logged_;
  WriteBatch uncommitted_;
  std::size_t keys_changed_ = 0;
  bool has_written_ = false;
  // Serves reads between writes. Snapshots of one state share it, and so one reader slot.
  mutable std::shared_ptr<MDB_txn> reading_;
  mutable std::vector<std::weak_ptr<MDB_txn>> pinned_;
  mutable Fingers fingers_;  // In whichever of the two transactions is current.
  mutable RecentPlaces places_;
  mutable PageTrail trail_;
};

}  // namespace
}  // namespace lmdb

std::unique_ptr<Engine> OpenLmdbEngine(const EngineOptions& options) {
  std::unique_ptr<lmdb::EntrySum> sum;
  if (options.durability == Durability::kSynced) {
    const lmdb::FileFacts file = lmdb::CheckDataFile(options.folder / lmdb::kDataFile);
    sum = std::make_unique<lmdb::EntrySum>(file.sum_of_entries);
  }
  return std::make_unique<lmdb::LmdbEngine>(options, Purpose::kUse, std::move(sum));
}

std::unique_ptr<Engine> OpenLmdbToCheck(const EngineOptions& options) {
  // Opening a file that has no databases yet would add them.
  if (!lmdb::CheckDataFile(options.folder / lmdb::kDataFile).has_databases) return OpenEngine({});
  return std::make_unique<lmdb::LmdbEngine>(options, Purpose::kCheck, nullptr);
}

}  // namespace gemel::storage
