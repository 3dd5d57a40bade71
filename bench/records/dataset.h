// One set of records, in the shapes that both models need.
//
// Records are numbered from 0, and every thousand form a bucket. As a document, a record keeps its
// nesting. As a row, each field with one plain type gets a column, and the others share a blob:
//
//   {_id: 7, bucket: 0, revision: 0, place: {name: "Oslo", at: [59.9, 10.7]}, rain: 2.5}
//
//   bucket | id | revision | c0 (place.name) | c1 (rain) | rest
//        0 |  7 |        0 |          'Oslo' |       2.5 | BSON of {place.at: [59.9, 10.7]}
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "document_layer/bson/builder.h"

namespace gemel::bench {

namespace bson = document::bson;

/// Each is a BSON document.
using Records = std::vector<std::string>;

using RecordId = std::int64_t;
inline constexpr RecordId kBucketSize = 1000;
inline constexpr RecordId kRecordsPerTag = 10;

inline RecordId BucketEnd(RecordId id) { return (id / kBucketSize + 1) * kBucketSize; }
inline std::int64_t TagOf(RecordId id) { return id / kRecordsPerTag; }

// A document has these only if the workload has an index, or a time to live.
inline constexpr std::string_view kTagField = "_tag";
inline constexpr std::string_view kTimeField = "_written";
inline constexpr std::array<std::string_view, 5> kAddedFields{"_id", "bucket", "revision",
                                                              kTagField, kTimeField};

/// Visits what is not a document, or is an empty one, at any depth. A path joins names with dots,
/// and a dot or a backslash within a name is escaped by a backslash.
void ForEachLeaf(bson::Document record,
                 const std::function<void(const std::string& path, bson::Value)>& visit);

/// Digests add up to that of a record, in any order. A null counts as absent and a number by its
/// value alone, since a row cannot tell those apart.
std::uint64_t DigestLeaf(std::string_view path, bson::Value value);
std::uint64_t DigestRecord(bson::Document record);

struct Column {
  std::string path;
  /// kInt64, kDouble, kString, kBool or kDate.
  bson::Type type;
};

class Dataset {
 public:
  /// A field that is called like one of the added ones, or starts with $, gets a _ in front.
  explicit Dataset(Records records);
  /// Records like YCSB's: a number, and texts of random letters.
  static Dataset Generate(std::size_t count, int texts, std::size_t letters, std::uint64_t seed);

  RecordId size() const { return static_cast<RecordId>(records_.size()); }
  double mean_bytes() const { return static_cast<double>(size_bytes_) / size(); }
  /// Any id has a record: past the last, they start again.
  bson::Document record(RecordId id) const { return bson::Document(records_[id % size()]); }

  /// What an update puts in the last column. Nothing for a user's records, which it leaves alone.
  std::optional<std::string_view> RewrittenText(RecordId id, std::int64_t revision) const;
  /// Builds the record as it is stored, with its id, bucket and revision.
  void AddFields(RecordId id, std::int64_t revision, bson::Builder& document) const;
  /// That of the record's own fields at this revision.
  std::uint64_t Digest(RecordId id, std::int64_t revision) const;

  const std::vector<Column>& columns() const { return columns_; }
  std::optional<std::size_t> FindColumn(std::string_view path) const;

  /// The column that the aggregation sums: the first numeric one. If there is none, it sums ids.
  std::optional<std::size_t> summed_column() const { return summed_column_; }
  std::string SummedPath() const;
  double Summand(RecordId id) const { return summed_column_ ? summands_[id % size()] : id; }
  double SummandIn(bson::Document stored) const;

 private:
  void ChooseColumns();

  Records records_;
  std::uint64_t size_bytes_ = 0;
  std::vector<Column> columns_;
  std::map<std::string, std::size_t, std::less<>> column_by_path_;
  std::optional<std::size_t> summed_column_;
  std::vector<double> summands_;
  /// The length of each generated text.
  std::optional<std::size_t> letters_;
};

}  // namespace gemel::bench
