#include "document_layer/plan/index_scan.h"

#include <algorithm>

#include "document_layer/context.h"
#include "document_layer/geo/geo_scans.h"
#include "document_layer/index/index_keys.h"
#include "document_layer/store/catalog.h"

namespace gemel::document {
namespace {

using bson::Value;
using storage::KeyRange;
using storage::Order;

/// For each field, the starts of its path at which some document has had an array.
std::string DescribeArrays(const Index& index) {
  std::string bytes;
  bson::Builder fields(bytes);
  for (std::size_t field = 0; field < index.paths.size(); ++field) {
    const std::string_view path = index.paths[field].text();
    bson::Builder starts = fields.OpenArray(path);
    ArrayDepths depths = index.IsDerived(field) ? 0 : index.arrays[field];
    for (const std::string_view name : index.paths[field].Split()) {
      if ((depths & 1) != 0) starts.Push(std::string_view(path.begin(), name.end()));
      depths >>= 1;
    }
  }
  fields.Finish();
  return bytes;
}

}  // namespace

IndexScan::IndexScan(Source source, IndexAccess access)
    : Stage("IXSCAN"),
      source_(std::move(source)),
      access_(std::move(access)),
      bounds_(access_),
      scan_(source_.context.store, bounds_.TakeHull(), access_.direction),
      may_repeat_(!access_.is_in_record_order()) {}

std::optional<std::string> IndexScan::IndexKeyOf(const Row& row) const {
  const Index& index = *access_.index;
  if (!index.holds_plain_values()) {
    Unsupported("returnKey through a hashed, wildcard, geospatial or collated index");
  }
  IndexKeys keys;
  keys.Collect(index, row.document, row.record);
  const KeyRange hull = KeyBounds(access_).TakeHull();
  const IndexEntry* first = nullptr;
  for (const IndexEntry& entry : keys.entries()) {
    if (!hull.Contains(entry.key) || bounds_.NextEdge(entry.key, access_.direction)) continue;
    if (first == nullptr || access_.direction == Direction::kBackward) first = &entry;
  }
  return first == nullptr ? std::nullopt : std::optional(keys.Describe(index, *first));
}

std::size_t IndexScan::Upcoming(Foresight& records) {
  std::array<std::string_view, std::tuple_size_v<Foresight>> entries;
  const std::size_t count = scan_.Peek(entries);
  std::ranges::transform(std::span(entries).first(count), records.begin(), RecordOfEntry);
  return count;
}

std::string_view IndexScan::KeyPart(std::size_t field) const {
  std::string_view rest = scan_.key().substr(kIndexPrefixSize);
  for (std::size_t at = 0;; ++at) {
    const std::size_t size = bson::KeySize(rest, access_.index->orders[at] == Order::kDescending);
    if (at == field) return rest.substr(0, size);
    rest.remove_prefix(size);
  }
}

void IndexScan::SkipSame(std::size_t field) {
  skipped_prefix_.assign(scan_.key().begin(), KeyPart(field).end());
}

Pull IndexScan::Produce(Row& row) {
  source_.collection->CheckStillExists();
  access_.index->CheckStillExists();
  Budget& budget = source_.context.budget;
  for (bool on_key = false;;) {
    // Stopping on a key that a skip has just reached would lose it.
    if (!on_key && budget.spent()) return Pull::kYield;
    budget.Spend();
    if (!on_key && !scan_.Next()) return Pull::kEnd;
    ++source_.context.keys_examined;
    ++examined_;
    const bool is_skipped = !skipped_prefix_.empty() && scan_.key().starts_with(skipped_prefix_);
    if (const auto edge = is_skipped ? storage::KeyAfterPrefix(skipped_prefix_)
                                     : bounds_.NextEdge(scan_.key(), access_.direction)) {
      if (budget.spent()) return Pull::kYield;
      if (!scan_.SkipTo(*edge)) return Pull::kEnd;
      on_key = true;
      continue;
    }
    row = {.record = RecordOfEntry(scan_.value())};
    on_key = false;
    if (!may_repeat_ || !access_.index->is_multikey()) return Pull::kRow;
    if (seen_.insert(row.record).second) return Pull::kRow;
  }
}

void IndexScan::Describe(bson::Builder& out, bool with_counts) const {
  const Index& index = *access_.index;
  const bool backward = access_.direction == Direction::kBackward;
  const std::string array_paths = DescribeArrays(index);
  out.Add("keyPattern", index.key_pattern)
      .Add("indexName", index.name)
      .Add("isMultiKey", index.is_multikey())
      .Add("multiKeyPaths", bson::Document(array_paths))
      .Add("isUnique", index.unique)
      .Add("isSparse", index.sparse)
      .Add("isPartial", index.partial_filter.has_value())
      .Add("indexVersion", index.specification().Get("v"))
      .Add("direction", backward ? "backward" : "forward");
  bson::Builder fields = out.OpenDocument("indexBounds");
  for (std::size_t field = 0; field < index.paths.size() && !access_.key_range; ++field) {
    const bool reversed = backward != (index.orders[field] == Order::kDescending);
    Intervals intervals = access_.bounds[field];
    if (reversed) std::ranges::reverse(intervals);
    bson::Builder texts = fields.OpenArray(index.paths[field].text());
    for (const Interval& interval : intervals) texts.Push(interval.ToText(reversed));
  }
  fields.Finish();
  if (with_counts) out.Add("keysExamined", Value::Integer(examined_));
}

StagePtr MakeIndexScan(Source source, IndexAccess access) {
  ++access.index->uses;
  if (access.region != nullptr) return geo::MakeRegionScan(std::move(source), access);
  return std::make_unique<IndexScan>(std::move(source), std::move(access));
}

}  // namespace gemel::document
