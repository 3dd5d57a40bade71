#include "wide_column_layer/inspection/stored_cells.h"

#include <fmt/core.h>

#include "base/wording.h"
#include "storage/key_encoding.h"

namespace gemel::hbase {
namespace {

constexpr std::size_t kMostValueBytes = 200;

std::string Show(std::string_view bytes) {
  return Shortened(Printable(bytes.substr(0, kMostValueBytes + 1)), kMostValueBytes);
}

StoredKey Explain(const Store& store, StoreCursor& cursor, Sieve& sieve) {
  const EntryKey entry(cursor.raw().key());
  const std::optional<std::string_view> qualifier = cursor.qualifier();
  StoredCell cell{.column = store.family.name + (qualifier ? ':' + Show(*qualifier) : ""),
                  .value = Show(cursor.raw().value()),
                  .timestamp = entry.timestamp()};
  const Sieve::Fate fate = sieve.Judge(entry);
  if (entry.is_marker()) {
    cell.state = "tombstone";
  } else if (fate != Sieve::Fate::kLive) {
    cell.state = "hidden";
    cell.detail = "deleted, replaced, expired or beyond the versions that are kept";
  }
  return {std::string(cursor.raw().key()),
          entry.is_marker() ? "delete marker" : "put",
          "in row " + Show(storage::KeyReader(entry.EncodedRow()).ReadBytes()),
          {cell}};
}

/// Returns whether the listing had room for all of the store's entries.
bool AddStore(const Store& store, StoreCursor cursor, Timestamp now, std::size_t limit,
              KeyListing& listing) {
  Sieve sieve(store.family, now);
  for (cursor.raw().SeekToFirst(); cursor.raw().valid();) {
    cursor.EnterRow();
    sieve.StartRow();
    while (cursor.EnterColumn()) {
      sieve.StartColumn(/*is_of_family_markers=*/!cursor.qualifier());
      for (; cursor.IsInColumn(); cursor.raw().Next()) {
        if (listing.keys.size() == limit) return false;
        listing.keys.push_back(Explain(store, cursor, sieve));
      }
    }
  }
  return true;
}

}  // namespace

std::optional<KeyListing> ListKeys(const Database& database, const storage::Reader& engine,
                                   const KeyQuery& query) {
  const auto table = database.tables().find(query.full_name());
  if (table == database.tables().end()) return std::nullopt;
  KeyListing listing;
  for (const Store& store : table->second.stores) {
    const auto keys =
        storage::KeyRange::WithPrefix(query.key ? store.PrefixOf(*query.key) : store.Prefix());
    listing.has_more =
        !AddStore(store, StoreCursor(engine, keys), database.Now(), query.limit, listing);
    if (listing.has_more) break;
  }
  return listing;
}

}  // namespace gemel::hbase
