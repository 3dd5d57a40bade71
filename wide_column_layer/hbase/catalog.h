// What tables there are, and the rules for their names and families. Each is one record:
//
//   't' name  ->  id  enabled  flushed  written  kept  family count  families...
//
// A family's fields are wrapped as one string of bytes, so either list can grow at its end.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "wide_column_layer/hbase/entries.h"

namespace gemel::hbase {

struct Table {
  std::string name;
  std::uint64_t id = 0;
  bool is_enabled = true;
  /// In order of name.
  std::vector<Store> stores;

  /// Entries up to this one count as being in files, and later ones as in memory. See compaction.h.
  Sequence flushed = 0;
  /// Bytes of entries: those written since the last major compaction, and those that it kept.
  std::uint64_t written_bytes = 0;
  std::uint64_t kept_bytes = 0;

  /// Throws if there is none.
  const Store& StoreOf(std::string_view family) const;

  void Save(storage::WriteBatch& batch) const;
  /// With all of its cells.
  void Erase(storage::WriteBatch& batch) const;
};

using Tables = std::map<std::string, Table, std::less<>>;

Tables LoadTables(const storage::Reader& reader);

/// "default:t" is "t". Throws if no table can have the name.
std::string_view CheckTableName(std::string_view name);

/// Sorts them, and spells their options as HBase does. Throws if a table cannot have them.
std::vector<Family> CheckFamilies(std::vector<Family> families);

storage::Tuning TuningOf(const Family& family);

}  // namespace gemel::hbase
