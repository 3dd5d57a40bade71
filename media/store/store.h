// Descriptions in a database. The two implementations give the same answers from different
// layouts, which document_store.cc and column_store.cc open with. Each speaks only its database's
// public protocol, so it cannot tell Gemel from the real server.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "base/clock.h"
#include "base/random.h"
#include "client/target.h"
#include "media/mpeg7/summary.h"
#include "media/store/entry.h"
#include "media/store/terms.h"

namespace gemel::media {

struct BinTotal {
  std::int64_t scenes = 0;
  std::int64_t weight = 0;

  void Add(std::int32_t weight_in_a_scene) {
    ++scenes;
    weight += weight_in_a_scene;
  }
  bool operator==(const BinTotal&) const = default;
};
using Totals = std::map<Bin, BinTotal>;

/// How documents are summed. CQL has neither, so there the client maps and reduces a scan.
enum class Aggregation { kPipeline, kMapReduce };

enum class Indexes { kUsed, kAvoided };

/// How often each value occurs.
using Tally = std::map<std::string, std::int64_t, std::less<>>;

using SummaryVisitor = std::function<void(std::string_view name, const Summary&)>;

struct StoreOptions {
  /// The database or keyspace.
  std::string database;
  /// CQL cannot be told to avoid an index, so for Indexes::kAvoided it needs a table without any.
  bool can_avoid_indexes = false;
  StorageTerms terms;
  /// For GridFS's ids and dates.
  const Clock& clock;
  Random& random;
};

/// One connection. Errors of the server are thrown as client::ClientError.
class Store {
 public:
  virtual ~Store() = default;

  /// Makes whatever is missing. Nothing else may be called on a store that does not exist.
  virtual void Create() = 0;
  virtual bool Exists() = 0;

  /// The names must differ. Returns how many replaced an earlier entry.
  virtual std::size_t Put(std::span<const Entry> entries) = 0;

  // Nothing if there is no entry of that name.
  virtual std::optional<std::string> Xml(const std::string& name) = 0;
  virtual std::optional<std::string> Original(const std::string& name) = 0;

  /// In no particular order.
  virtual void Search(const Filter& filter, Indexes indexes, const SummaryVisitor& visit) = 0;
  virtual Totals SumHistograms(Aggregation aggregation) = 0;
  /// The values of an attribute in all descriptions, by its path without positions.
  virtual Tally ReadField(const std::string& path) = 0;

  // These come in halves, so that one thread can keep several stores busy.

  virtual void SendFetch(const std::string& name) = 0;
  /// Returns the number of bytes in the description's values.
  virtual std::int64_t ReceiveFetch() = 0;

  /// Makes `descriptor` the last child of the description's root, which must have no other child
  /// of that name. It replaces the one that was added before, which must have had the same form.
  virtual void SendDescriptor(const std::string& name, const std::string& root_name,
                              pugi::xml_node descriptor) = 0;
  virtual void ReceiveAcknowledgement() = 0;
};

std::unique_ptr<Store> OpenDocumentStore(client::MongoClient client, const StoreOptions& options);
std::unique_ptr<Store> OpenColumnStore(client::CqlClient client, const StoreOptions& options);

inline std::unique_ptr<Store> OpenStore(const client::Target& target, const StoreOptions& options) {
  return target.protocol == Protocol::kMongodb ? OpenDocumentStore(target.Mongo(), options)
                                               : OpenColumnStore(target.Cql(), options);
}

/// A good number of entries for one Put.
inline constexpr std::size_t kEntriesPerPut = 100;
/// GridFS's usual size, which suits a CQL row too.
inline constexpr std::size_t kChunkBytes = 255 << 10;

}  // namespace gemel::media
