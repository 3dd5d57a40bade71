#include "storage/lmdb/entry_sum.h"

#include <xxhash.h>

#include <cstring>

namespace gemel::storage::lmdb {

std::uint64_t HashOfName(std::string_view database) {
  return XXH3_64bits(database.data(), database.size());
}

std::uint64_t HashOfEntry(std::uint64_t hash_of_name, std::string_view key,
                          std::string_view value) {
  // The value seeds the key, because a seed slows the hash of a long input.
  return XXH3_64bits_withSeed(key.data(), key.size(),
                              hash_of_name + XXH3_64bits(value.data(), value.size()));
}

void EntrySum::Name(MDB_dbi database, std::string_view name) {
  if (names_.size() <= database) names_.resize(database + 1);
  names_[database] = HashOfName(name);
}

void EntrySum::StoreIn(MDB_txn* transaction) const {
  MDB_dbi list = 0;
  ThrowIfFailed(mdb_dbi_open(transaction, nullptr, 0, &list));
  MDB_val key = ToValue(kSumKey);
  MDB_val value{};
  StoredSum stored{.sum = sum_at_open_};
  const bool has_sum = Found(mdb_get(transaction, list, &key, &value));
  if (has_sum) std::memcpy(&stored, value.mv_data, sizeof stored);
  if (change_ == 0 && (has_sum || sum_at_open_ == 0)) return;

  stored = {stored.sum + change_, stored.version + 1};
  value = {sizeof stored, &stored};
  ThrowIfFailed(mdb_put(transaction, list, &key, &value, 0));
}

}  // namespace gemel::storage::lmdb
