// Rows into and out of a CQL table.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/clock.h"
#include "base/random.h"
#include "transfer/layers/destination.h"

namespace gemel::transfer {

/// The key of a table that was made for records with none. Import fills it in.
inline constexpr std::string_view kGeneratedKey = "import_id";

struct TableColumn {
  std::string name;
  wide_column::TypePtr type;
  bool is_static = false;
};

struct Table {
  Place place;
  /// The partition key comes first, and then the clustering columns.
  std::vector<TableColumn> columns;
  std::size_t partition_key_size = 0;
  std::size_t key_size = 0;

  /// As CQL writes it.
  std::string FullName() const;
  /// Such as `a, "B"`.
  std::string NamesOf(std::size_t first, std::size_t end) const;
};

/// Nothing if there is no such table. As in CQL, a name may also be given in another letter case.
std::optional<Table> FindTable(client::CqlClient& client, const Place& place);

/// Makes the keyspace too, if that is missing, and returns the table as the server describes it.
Table CreateTable(client::CqlClient& client, const Table& table, const Notify& notify);

/// Finds the column for a field or a header: that of its name, or else the only one that differs
/// from it just in letter case, spaces and punctuation.
class ColumnMatcher {
 public:
  explicit ColumnMatcher(const Table& table);
  std::optional<std::size_t> Find(const std::string& name) const;

 private:
  std::unordered_map<std::string, std::size_t> exact_;
  std::unordered_map<std::string, std::optional<std::size_t>> folded_;
};

struct TableLoadOptions {
  wide_column::Consistency consistency;
  // For generated keys.
  const Clock& clock;
  Random& random;
};

/// The client and the table must outlive it.
std::unique_ptr<Loader> MakeTableLoader(client::CqlClient& client, const Table& table,
                                        TableLoadOptions options, LoadContext context);

/// Reads the columns in `names`. Null ones are left out of the record. With `nests`, their names
/// are taken as paths.
void ScanTable(client::CqlClient& client, const Table& table, const std::vector<std::string>& names,
               wide_column::Consistency consistency, bool nests, const VisitRecord& visit);

}  // namespace gemel::transfer
