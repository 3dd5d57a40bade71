// A shard key names the fields whose values decide where a document lives.
//
//   {day: 1}                    ranged: neighbours stay together, so a range is on few shards,
//                               and values that keep rising all go to the last chunk
//   {day: "hashed"}             hashed: neighbours are scattered, and so are writes and ranges
//   {region: 1, id: "hashed"}   compound: by the first field, and within that by the second
//
// A missing field counts as null. An array would give a document several homes, and is refused.
#pragma once

#include <compare>
#include <optional>
#include <string>
#include <vector>

#include "cluster_sim/sharding/keys/key_ranges.h"
#include "document_layer/query/path.h"

namespace gemel::sim::sharding {

/// MongoDB's hash, so that a document falls in the same chunk here as there.
std::int64_t HashOf(Value value);

/// A place among the keys, such as where a chunk begins.
struct Bound {
  Bound() = default;
  /// `values` has one for each field of the key, and for a hashed field the hash.
  explicit Bound(Bson values);

  Bson values;
  /// All MinKeys give the empty string, and all MaxKeys give kAfterAllKeys.
  std::string key;
};

class ShardKey {
 public:
  ShardKey() = default;
  /// Fails unless it is the pattern of a shard key.
  explicit ShardKey(Document pattern);

  const Bson& pattern() const { return pattern_; }
  const std::vector<document::Path>& paths() const { return paths_; }
  std::optional<std::size_t> hashed_field() const { return hashed_field_; }
  bool Has(std::string_view field) const { return !pattern_.Get(field).missing(); }

  /// Nothing if a field of the key is an array or lies in one.
  std::optional<Bson> ValuesOf(Document document) const;
  std::optional<std::string> KeyOf(Document document) const;
  bool IsIn(const KeyRanges& ranges, Document document) const;

  /// Fills up with `rest` the fields that `values` lacks. Fails if it is no prefix of the key.
  Bound Extend(Document values, Value rest = Value::MinKey()) const;

  /// Whether an index begins with these fields. With `exactly`, hashed in the same way too.
  bool IsPrefixOf(Document index_pattern, bool exactly) const;

 private:
  Bson pattern_;
  std::vector<document::Path> paths_;  // They point into the pattern.
  std::optional<std::size_t> hashed_field_;
};

}  // namespace gemel::sim::sharding
