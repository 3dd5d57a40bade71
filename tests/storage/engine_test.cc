// The contract, as every engine must keep it.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/files.h"
#include "base/random.h"
#include "storage/cache/run_cache.h"
#include "storage/cache/value_cache.h"
#include "storage/image.h"
#include "storage/open_engine.h"

namespace gemel::storage {
namespace {

using Entries = std::vector<std::pair<std::string, std::string>>;

// Associative but not commutative, so it shows a merge in the wrong order.
std::string Concatenate(std::span<const std::string_view> values) {
  std::string all;
  for (const std::string_view value : values) all += value;
  return all;
}

Entries ReadAll(const Reader& reader, Space space, const KeyRange& range = {}) {
  Entries entries;
  const auto cursor = reader.Scan(space, range);
  for (cursor->SeekToFirst(); cursor->valid(); cursor->Next()) {
    entries.emplace_back(cursor->key(), cursor->value());
  }
  return entries;
}

struct Setting {
  const char* name;
  EngineKind kind;
  Durability durability;
  std::size_t row_cache_bytes = 0;
};

constexpr std::array kSettings{
    Setting{"memory", EngineKind::kMemory, Durability::kUnsynced},
    Setting{"lmdb", EngineKind::kLmdb, Durability::kSynced},
    Setting{"lmdb_unsynced", EngineKind::kLmdb, Durability::kUnsynced},
    Setting{"rocksdb", EngineKind::kRocksdb, Durability::kSynced, 1 << 28},
    Setting{"rocksdb_small_cache", EngineKind::kRocksdb, Durability::kUnsynced, 1 << 14},
    Setting{"rocksdb_no_cache", EngineKind::kRocksdb, Durability::kUnsynced},
};

class EngineTest : public testing::TestWithParam<Setting> {
 protected:
  EngineTest() { Reopen(); }

  void Reopen() {
    const auto [name, kind, durability, row_cache_bytes] = GetParam();
    if (engine) engine->Commit();
    if (engine && kind == EngineKind::kMemory) return;
    engine.reset();
    engine = OpenEngine({kind, folder.path(), durability, Concatenate, row_cache_bytes});
  }

  void Put(std::string_view key, std::string_view value, Space space = kDefaultSpace) {
    WriteBatch batch;
    batch.Put(space, key, value);
    engine->Write(batch);
  }

  TemporaryFolder folder;
  std::unique_ptr<Engine> engine;
};

TEST_P(EngineTest, AWriteIsVisibleBeforeItIsCommitted) {
  Put("key", "value");
  EXPECT_TRUE(engine->HasUncommittedWrites());
  EXPECT_EQ(engine->Get(kDefaultSpace, "key"), "value");
  engine->Commit();
  EXPECT_FALSE(engine->HasUncommittedWrites());
}

TEST_P(EngineTest, AnImagePutsBackAllButTheSparedKeys) {
  const std::array spared{KeyRange::WithPrefix("3")};
  const auto is_spared = [&](const auto& entry) { return spared[0].Contains(entry.first); };
  SeededRandom random(1);
  std::vector<std::pair<Image, Entries>> saved(1);
  for (int round = 0; round < 20; ++round) {
    WriteBatch changes;
    for (auto left = random.Below(2) == 0 ? 10 : 2000; left > 0; --left) {
      const std::string key = std::to_string(random.Below(5000));
      random.Below(4) == 0 ? changes.Erase(kDefaultSpace, key)
                           : changes.Merge(kDefaultSpace, key, random.Bytes(1));
    }
    engine->Write(changes);
    saved.emplace_back(Image(*engine, spared), ReadAll(*engine, kDefaultSpace));

    const auto& [image, contents] = saved[random.Below(saved.size())];
    Entries expected = ReadAll(*engine, kDefaultSpace, spared[0]);
    std::ranges::remove_copy_if(contents, std::back_inserter(expected), is_spared);
    std::ranges::sort(expected);
    image.WriteTo(*engine, spared);
    engine->Commit();
    ASSERT_EQ(ReadAll(*engine, kDefaultSpace), expected) << "in round " << round;
  }
}

TEST_P(EngineTest, AnEmptyValueIsNotAMissingOne) {
  Put("empty", "");
  EXPECT_EQ(engine->Get(kDefaultSpace, "empty"), "");
  EXPECT_EQ(engine->Get(kDefaultSpace, "missing"), std::nullopt);
}

TEST_P(EngineTest, ASnapshotSeesNothingOfANewerSpace) {
  Put("key", "value");
  const auto snapshot = engine->TakeSnapshot();
  const Space newer = engine->OpenSpace("newer");
  Put("key", "value", newer);
  EXPECT_EQ(snapshot->Get(newer, "key"), std::nullopt);
  EXPECT_THAT(ReadAll(*snapshot, newer), testing::IsEmpty());
}

TEST_P(EngineTest, GrowsUnderASnapshotAndUncommittedWrites) {
  Put("before", "old");
  const auto snapshot = engine->TakeSnapshot();
  EXPECT_EQ(snapshot->Get(kDefaultSpace, "before"), "old");

  Put("before", "new");
  const std::string megabyte(1 << 20, 'x');
  for (int i = 0; i < 40; ++i) Put(std::to_string(i), megabyte);
  engine->Commit();

  EXPECT_EQ(ReadAll(*snapshot, kDefaultSpace), (Entries{{"before", "old"}}));
  EXPECT_EQ(engine->Get(kDefaultSpace, "before"), "new");
  for (int i = 0; i < 40; ++i)
    EXPECT_TRUE(engine->Get(kDefaultSpace, std::to_string(i)) == megabyte);
}

TEST_P(EngineTest, NoAmountOfReadingHidesALaterChange) {
  const Space other = engine->OpenSpace("other");
  Put("key", "elsewhere", other);
  for (const std::string_view value : {"first", "second", "third"}) {
    Put("key", value);
    for (int pass = 0; pass < 3; ++pass) {
      for (int i = 0; i < 2000; ++i) {
        ASSERT_EQ(engine->Get(kDefaultSpace, "key"), value);
        ASSERT_EQ(engine->Get(other, "key"), "elsewhere");
      }
      pass == 0 ? engine->Commit() : engine->Compact();
    }
  }
}

TEST_P(EngineTest, ReadsSeeEachOfManyMergesIntoOneKey) {
  SeededRandom random(1);
  std::string expected;
  for (int i = 0; i < 300; ++i) {
    WriteBatch batch;
    for (std::uint64_t merges = random.Below(3); merges > 0; --merges) {
      const std::string operand = random.Bytes(100);
      batch.Merge(kDefaultSpace, "key", operand);
      expected += operand;
    }
    engine->Write(batch);
    ASSERT_TRUE(engine->Get(kDefaultSpace, "key").value_or("") == expected) << i;
  }
}

TEST_P(EngineTest, HoldsMoreSnapshotsThanLmdbsUsualReaderTable) {
  std::vector<std::unique_ptr<Reader>> snapshots;
  for (int i = 0; i < 200; ++i) {
    Put("count", std::to_string(i));
    snapshots.push_back(engine->TakeSnapshot());
  }
  for (int i = 0; i < 200; ++i) {
    EXPECT_EQ(snapshots[i]->Get(kDefaultSpace, "count"), std::to_string(i));
  }
}

// LMDB's engine remembers more the longer that it reads without a write.
TEST_P(EngineTest, ALongRunOfReadsLeavesNothingStaleAfterAWrite) {
  constexpr int kKeys = 400;
  constexpr int kReads = 22'000;
  SeededRandom random(1);
  std::vector<std::string> values(kKeys);
  for (int round = 0; round < 2; ++round) {
    WriteBatch batch;
    for (int i = 0; i < kKeys; ++i) {
      values[i] = random.Bytes(random.OneIn(20) ? 5000 : 50);
      batch.Put(kDefaultSpace, std::to_string(i), values[i]);
    }
    engine->Write(batch);
    engine->Commit();
    // The odd keys are first asked for when their neighbours have already led to them.
    for (int read = 0; read < kReads + kKeys; ++read) {
      const std::size_t i = read < kReads ? random.Below(kKeys / 2) * 2 : read - kReads;
      ASSERT_EQ(engine->Get(kDefaultSpace, std::to_string(i)), values[i]);
    }
  }
}

TEST_P(EngineTest, CompactionGivesSpaceBack) {
  SeededRandom random(1);
  for (int i = 0; i < 2000; ++i) Put("key" + std::to_string(i), random.Bytes(1000));
  engine->Flush();
  const auto size = [&] { return engine->Statistics().back().value; };
  const std::uint64_t full = size();

  WriteBatch batch;
  batch.EraseRange(kDefaultSpace, KeyRange::WithPrefix("key"));
  engine->Write(batch);
  engine->Compact();
  EXPECT_LT(size(), full / 10);
}

TEST_P(EngineTest, ALongRangeIsTunedInStepsThatEachLeaveItWhole) {
  const std::string value(10'000, 'x');
  for (int i = 100; i < 400; ++i) Put(std::to_string(i), value);
  const Entries before = ReadAll(*engine, kDefaultSpace);
  int steps = 1;
  for (; !engine->Tune(kDefaultSpace, {"11", "39"}, {.compression = Compression::kLz4}); ++steps) {
    Reopen();
    ASSERT_TRUE(ReadAll(*engine, kDefaultSpace) == before);
  }
  EXPECT_TRUE(ReadAll(*engine, kDefaultSpace) == before);
  EXPECT_EQ(steps, GetParam().kind == EngineKind::kRocksdb ? 3 : 1);
}

/// Counts the reads that get past a cache.
class CountingReader final : public Reader {
 public:
  explicit CountingReader(const Reader& source) : source_(source) {}

  std::optional<std::string_view> Get(Space space, std::string_view key) const override {
    ++reads;
    return source_.Get(space, key);
  }
  std::unique_ptr<Cursor> Scan(Space space, KeyRange range) const override {
    ++reads;
    return source_.Scan(space, std::move(range));
  }

  mutable int reads = 0;

 private:
  const Reader& source_;
};

TEST(RowCacheTest, AFullCacheKeepsWhatIsReadOften) {
  constexpr std::size_t kCapacity = 100'000;
  constexpr int kColdKeys = 2000;
  const auto engine = OpenEngine({.kind = EngineKind::kMemory});
  WriteBatch batch;
  for (int i = 0; i <= kColdKeys; ++i) {
    batch.Put(kDefaultSpace, std::to_string(i), std::string(1000, 'x'));
  }
  engine->Write(batch);

  const CountingReader source(*engine);
  ValueCache values(kCapacity, Concatenate);
  RunCache runs(kCapacity);
  std::size_t open_cursors = 0;
  const auto read_both_ways = [&](const std::string& key) {
    values.Get(source, kDefaultSpace, key);
    runs.Scan(source, kDefaultSpace, {key, KeyAfter(key)}, open_cursors)->SeekToFirst();
  };
  values.Get(source, kDefaultSpace, "0");
  EXPECT_EQ(values.used_bytes(), 0) << "one read is no reason to keep a value";
  for (int i = 1; i <= kColdKeys; ++i) {
    read_both_ways("0");
    values.Get(source, kDefaultSpace, std::to_string(i));
    read_both_ways(std::to_string(i));
  }
  EXPECT_EQ(source.reads, 3 * (kColdKeys + 1));
  for (const std::size_t used : {values.used_bytes(), runs.used_bytes()}) {
    EXPECT_LE(used, kCapacity);
    EXPECT_GT(used, kCapacity * 9 / 10);
  }
}

TEST(EngineDeathTest, ACursorMustNotLiveAcrossAWrite) {
  const auto engine = OpenEngine({.kind = EngineKind::kMemory});
  const auto cursor = engine->Scan(kDefaultSpace, {});
  EXPECT_DEATH(engine->Write({}), "no cursor lives across");
}

/// Does random things to an engine and to plain maps, and compares what they hold.
class ModelTest : public EngineTest {
 protected:
  using Map = std::map<std::string, std::string>;
  using Model = std::array<Map, 2>;

  void Run(std::uint64_t seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    random_ = SeededRandom(seed);
    for (int step = 0; step < 1500 && !HasFailure(); ++step) {
      WriteSomething();
      CheckSomething(*engine, model_);
      if (snapshot_) CheckSomething(*snapshot_, snapshot_model_);
      Disturb();
    }
    snapshot_.reset();
    Reopen();
    second_space_.reset();
    for (const std::size_t i : {0, 1}) {
      EXPECT_TRUE(ReadAll(*engine, SpaceAt(i)) == Entries(model_[i].begin(), model_[i].end()));
    }
  }

 private:
  Space SpaceAt(std::size_t index) {
    if (index == 0) return kDefaultSpace;
    if (!second_space_) second_space_ = engine->OpenSpace("second");
    return *second_space_;
  }

  // Few letters make keys collide. The lengths straddle LMDB's limit and the trie's chunks.
  std::string AnyKey() {
    constexpr std::array kStems{0, 0, 0, 497, 498, 509, 998, 1499};
    constexpr std::array kLetters{'\0', 'a', 'k', '\xff'};
    std::string key(kStems[random_.Below(kStems.size())], random_.OneIn(4) ? 'a' : 'k');
    for (std::uint64_t more = 1 + random_.Below(4); more > 0; --more) {
      key += kLetters[random_.Below(kLetters.size())];
    }
    return key;
  }

  void WriteSomething() {
    WriteBatch batch;
    for (std::uint64_t changes = 1 + random_.Below(5); changes > 0; --changes) {
      const std::size_t index = random_.Below(2);
      Map& map = model_[index];
      const std::string key = AnyKey();
      const std::string value = random_.Bytes(random_.Below(random_.OneIn(20) ? 9000 : 30));
      if (random_.OneIn(150)) {
        const KeyRange range{key, AnyKey()};
        batch.EraseRange(SpaceAt(index), range);
        std::erase_if(map, [&](const auto& entry) { return range.Contains(entry.first); });
      } else if (random_.OneIn(3)) {
        batch.Erase(SpaceAt(index), key);
        map.erase(key);
      } else if (random_.OneIn(2)) {
        batch.Merge(SpaceAt(index), key, value);
        map[key] += value;
      } else {
        batch.Put(SpaceAt(index), key, value);
        map[key] = value;
      }
    }
    engine->Write(batch);
  }

  void CheckSomething(const Reader& reader, const Model& model) {
    const std::size_t index = random_.Below(2);
    const Map& map = model[index];
    const std::string key = AnyKey();
    const auto expected = map.contains(key) ? std::optional(map.at(key)) : std::nullopt;
    ASSERT_TRUE(reader.Get(SpaceAt(index), key) == expected);

    const KeyRange range{random_.OneIn(2) ? "" : AnyKey(), random_.OneIn(2) ? "" : AnyKey()};
    Walk(*reader.Scan(SpaceAt(index), range), map, range);
  }

  void Walk(Cursor& cursor, const Map& map, const KeyRange& range) {
    const auto first_from = [&](const std::string& key) {
      return map.lower_bound(std::max(key, range.begin));
    };
    const auto last_before = [&](const std::string& key) {
      const std::string& bound = key.empty() || range.IsPastEnd(key) ? range.end : key;
      const auto after = bound.empty() ? map.end() : map.lower_bound(bound);
      return after == map.begin() ? map.end() : std::prev(after);
    };

    auto expected = map.end();
    for (int moves = 0; moves < 12; ++moves) {
      const bool forward = random_.OneIn(2);
      if (cursor.valid() && !random_.OneIn(4)) {
        forward ? cursor.Next() : cursor.Prev();
        expected = forward ? first_from(KeyAfter(expected->first)) : last_before(expected->first);
      } else if (random_.OneIn(4)) {
        forward ? cursor.SeekToFirst() : cursor.SeekToLast();
        expected = forward ? first_from("") : last_before("");
      } else {
        const std::string key = AnyKey();
        forward ? cursor.Seek(key) : cursor.SeekBefore(key);
        expected = forward ? first_from(key) : last_before(key);
      }
      ASSERT_EQ(cursor.valid(), expected != map.end() && range.Contains(expected->first));
      if (!cursor.valid()) continue;
      ASSERT_TRUE(cursor.key() == expected->first && cursor.value() == expected->second);
      if (random_.OneIn(2)) CheckPeek(cursor, map, range);
    }
  }

  /// The walk's next move shows whether the cursor has stayed where it was.
  static void CheckPeek(Cursor& cursor, const Map& map, const KeyRange& range) {
    std::array<std::string_view, 5> values;
    auto next = map.find(std::string(cursor.key()));
    for (const std::string_view value : std::span(values).first(cursor.Peek(values))) {
      ++next;
      ASSERT_TRUE(next != map.end() && range.Contains(next->first) && value == next->second);
    }
  }

  void TuneSomething() {
    constexpr std::array kTunings{
        Tuning{}, Tuning{Compaction::kSizeTiered, Compression::kLz4},
        Tuning{Compaction::kTimeWindow, Compression::kZstd, 0, false, false}};
    const KeyRange range{random_.OneIn(4) ? "" : AnyKey(), AnyKey()};
    engine->Tune(SpaceAt(random_.Below(2)), range, kTunings[random_.Below(kTunings.size())]);
  }

  void Disturb() {
    if (random_.OneIn(30)) TuneSomething();
    if (random_.OneIn(10)) engine->Commit();
    if (random_.OneIn(100)) engine->Flush();
    if (random_.OneIn(100)) {
      snapshot_ = engine->TakeSnapshot();
      snapshot_model_ = model_;
    }
    if (random_.OneIn(150)) {
      snapshot_.reset();
      random_.OneIn(2) ? engine->Compact() : Reopen();
      second_space_.reset();
    }
  }

  SeededRandom random_{0};
  Model model_;
  std::optional<Space> second_space_;
  std::unique_ptr<Reader> snapshot_;
  Model snapshot_model_;
};

TEST_P(ModelTest, AgreesWithAMapAcrossSnapshotsCompactionsAndReopens) {
  for (const std::uint64_t seed : {1, 2, 3}) Run(seed);
}

std::string NameOf(const testing::TestParamInfo<Setting>& info) { return info.param.name; }

INSTANTIATE_TEST_SUITE_P(, EngineTest, testing::ValuesIn(kSettings), NameOf);
INSTANTIATE_TEST_SUITE_P(, ModelTest, testing::ValuesIn(kSettings), NameOf);

}  // namespace
}  // namespace gemel::storage
