#include "wide_column_layer/hbase/check_data.h"

#include <fmt/core.h>

#include <set>

#include "base/wording.h"
#include "storage/checking.h"
#include "storage/key_encoding.h"
#include "wide_column_layer/hbase/catalog.h"

namespace gemel::hbase {
namespace {

using storage::KeyRange;
using storage::ShowKey;

/// Nothing unless `encoded` has the end that AppendKeyBytes gives.
std::optional<std::string> Decoded(std::string_view encoded) {
  if (!encoded.ends_with(std::string_view("\0\0", 2))) return std::nullopt;
  return storage::KeyReader(encoded).ReadBytes();
}

/// Takes an entry apart, and sees whether the parts make the same entry again.
bool IsWellFormed(const Store& store, std::string_view key, std::string_view value) try {
  const EntryKey entry(key);
  const std::optional<std::string> row = Decoded(entry.EncodedRow());
  if (!row) return false;
  const std::string prefix = store.PrefixOf(*row);
  const std::optional<std::string> qualifier =
      Decoded(entry.ColumnPrefix().substr(prefix.size() + 1));
  const Timestamp timestamp = entry.timestamp();

  storage::WriteBatch batch;
  AddEntry(batch, prefix, qualifier, timestamp, entry.sequence(),
           entry.is_marker() ? std::nullopt : std::optional(value));
  const storage::Change again = *batch.begin();
  return again.key == key && again.value == value;
} catch (const std::out_of_range&) {
  return false;
}

}  // namespace

Findings CheckData(const storage::Reader& reader) {
  Findings findings;
  std::set<std::string> owned;
  std::uint64_t entries = 0;
  const Tables tables = LoadTables(reader);
  for (const auto& [name, table] : tables) {
    for (const Store& store : table.stores) {
      owned.insert(store.Prefix());
      const auto cursor = reader.Scan(storage::kDefaultSpace, KeyRange::WithPrefix(store.Prefix()));
      for (cursor->SeekToFirst(); cursor->valid(); cursor->Next(), ++entries) {
        if (IsWellFormed(store, cursor->key(), cursor->value())) continue;
        findings.AddFault(
            fmt::format("{}: the cell under {} cannot be read", name, ShowKey(cursor->key())));
      }
    }
  }

  const KeyRange cells{Store{.id = 0}.Prefix(), Store{.id = UINT64_MAX}.Prefix()};
  for (const std::string& prefix : storage::PrefixesIn(reader, cells, cells.begin.size())) {
    if (owned.contains(prefix)) continue;
    findings.AddFault(fmt::format("the keys under {} belong to no table", ShowKey(prefix)));
  }
  findings.summary =
      fmt::format("{}, {}", Counted(tables.size(), "table"), Counted(entries, "cell"));
  return findings;
}

}  // namespace gemel::hbase
