#include "document_layer/plan/scans.h"

#include <array>
#include <unordered_set>

#include "document_layer/context.h"
#include "document_layer/index/index_keys.h"
#include "document_layer/store/catalog.h"

namespace gemel::document {
namespace {

using bson::Value;

void DescribeFilter(bson::Builder& out, const Query& query) {
  if (!query.written_filter.empty()) out.Add("filter", query.written_filter);
}

class CollectionScan final : public Stage {
 public:
  CollectionScan(Source source, Direction direction)
      : Stage("COLLSCAN"),
        source_(std::move(source)),
        direction_(direction),
        scan_(source_.context.store,
              storage::KeyRange::WithPrefix(RecordPrefix(source_.collection->id)), direction) {}

 private:
  Pull Produce(Row& row) override {
    const Collection& collection = *source_.collection;
    Context& context = source_.context;
    collection.CheckStillExists();
    while (!context.budget.spent()) {
      if (!scan_.Next()) return Pull::kEnd;
      context.budget.Spend();
      ++context.documents_examined;
      ++examined_;
      row.document = collection.Decode(scan_.value(), buffer_);
      if (!source_.query->filter.Matches(row.document)) continue;
      row.record = RecordOfKey(scan_.key());
      return Pull::kRow;
    }
    return Pull::kYield;
  }

  void Describe(bson::Builder& out, bool with_counts) const override {
    DescribeFilter(out, *source_.query);
    out.Add("direction", direction_ == Direction::kForward ? "forward" : "backward");
    if (with_counts) out.Add("docsExamined", Value::Integer(examined_));
  }

  Source source_;
  Direction direction_;
  Scan scan_;
  std::string buffer_;
  std::int64_t examined_ = 0;
};

class IdLookup final : public Stage {
 public:
  IdLookup(Source source, Value id)
      : Stage("EXPRESS_IXSCAN"), source_(std::move(source)), id_(id) {}

  std::optional<std::string> IndexKeyOf(const Row& row) const override {
    std::string key;
    bson::Builder(key).Add("_id", row.document.Get("_id"));
    return key;
  }

 private:
  const Index& index() const { return *source_.collection->indexes.front(); }

  Pull Produce(Row& row) override {
    if (std::exchange(done_, true)) return Pull::kEnd;
    source_.collection->CheckStillExists();
    source_.context.budget.Spend();
    ++source_.collection->indexes.front()->uses;
    std::string key = IndexPrefix(index().id);
    bson::AppendKey(key, id_, index().collation.get());
    const std::optional<std::string_view> entry = source_.context.store.Get(key);
    if (!entry) return Pull::kEnd;
    ++source_.context.keys_examined;
    row.record = RecordOfEntry(*entry);
    return source_.Fetch(row, buffer_) ? Pull::kRow : Pull::kEnd;
  }

  void Describe(bson::Builder& out, bool with_counts) const override {
    out.Add("keyPattern", "{ _id: 1 }").Add("indexName", index().name);
    if (!with_counts) return;
    out.Add("keysExamined", Value::Integer(returned()))
        .Add("docsExamined", Value::Integer(returned()));
  }

  Source source_;
  Value id_;
  std::string buffer_;
  bool done_ = false;
};

class Fetch final : public Stage {
 public:
  Fetch(StagePtr records, Source source, bool exact)
      : Stage("FETCH", std::move(records)), source_(std::move(source)), exact_(exact) {}

 private:
  Pull Produce(Row& row) override {
    for (;;) {
      const Pull pull = input().Next(row);
      if (pull != Pull::kRow) return pull;
      // Many reads want one row, so looking ahead begins at the second.
      if (input().returned() % std::tuple_size_v<Foresight> == 2) LookAhead();
      if (source_.Fetch(row, buffer_) && source_.query->filter.Matches(row.document)) return pull;
    }
  }

  void LookAhead() {
    Foresight records;
    source_.Foresee(std::span(records).first(input().Upcoming(records)));
  }

  void Describe(bson::Builder& out, bool with_counts) const override {
    if (!exact_) DescribeFilter(out, *source_.query);
    if (with_counts) out.Add("docsExamined", Value::Integer(input().returned()));
  }

  Source source_;
  bool exact_;
  std::string buffer_;
};

class Union final : public Stage {
 public:
  explicit Union(std::vector<StagePtr> inputs) : Stage("OR"), inputs_(std::move(inputs)) {}

  std::optional<std::string> IndexKeyOf(const Row& row) const override {
    return FirstIndexKeyOf(row, inputs_);
  }

 private:
  Pull Produce(Row& row) override {
    while (current_ < inputs_.size()) {
      const Pull pull = inputs_[current_]->Next(row);
      if (pull == Pull::kEnd) {
        ++current_;
      } else if (pull == Pull::kYield || seen_.insert(row.record).second) {
        return pull;
      }
    }
    return Pull::kEnd;
  }

  void Describe(bson::Builder& out, bool with_counts) const override {
    DescribeInputs(out, inputs_, with_counts);
  }

  std::vector<StagePtr> inputs_;
  std::size_t current_ = 0;
  std::unordered_set<RecordId> seen_;
};

class Intersection final : public Stage {
 public:
  Intersection(StagePtr left, StagePtr right)
      : Stage("AND_SORTED"), inputs_{std::move(left), std::move(right)} {}

  std::optional<std::string> IndexKeyOf(const Row& row) const override {
    return FirstIndexKeyOf(row, inputs_);
  }

 private:
  /// Advances whichever side is behind, until both stand on one record.
  Pull Produce(Row& row) override {
    do {
      const std::size_t behind = at_[0] <= at_[1] ? 0 : 1;
      if (const Pull pull = inputs_[behind]->Next(row); pull != Pull::kRow) return pull;
      at_[behind] = row.record;
    } while (at_[0] != at_[1]);
    return Pull::kRow;
  }

  void Describe(bson::Builder& out, bool with_counts) const override {
    DescribeInputs(out, inputs_, with_counts);
  }

  std::array<StagePtr, 2> inputs_;
  std::array<RecordId, 2> at_{};
};

}  // namespace

void DescribeInputs(bson::Builder& out, std::span<const StagePtr> inputs, bool with_counts) {
  bson::Builder list = out.OpenArray("inputStages");
  for (const StagePtr& input : inputs) {
    bson::Builder one = list.PushDocument();
    input->Explain(one, with_counts);
  }
}

std::optional<std::string> FirstIndexKeyOf(const Row& row, std::span<const StagePtr> inputs) {
  for (const StagePtr& input : inputs) {
    if (auto key = input->IndexKeyOf(row)) return key;
  }
  return std::nullopt;
}

bool Source::Fetch(Row& row, std::string& buffer) const {
  context.budget.Spend(Budget::kStepsPerFetch);
  ++context.documents_examined;
  const auto record = context.store.Get(RecordKey(collection->id, row.record));
  if (record) row.document = collection->Decode(*record, buffer);
  return record.has_value();
}

void Source::Foresee(std::span<const RecordId> records) const {
  std::array<std::string, std::tuple_size_v<Foresight>> keys;
  const std::size_t count = std::min(records.size(), keys.size());
  for (std::size_t i = 0; i < count; ++i) keys[i] = RecordKey(collection->id, records[i]);
  context.store.Foresee(std::span(keys).first(count));
}

StagePtr MakeCollectionScan(Source source, Direction direction) {
  return std::make_unique<CollectionScan>(std::move(source), direction);
}

StagePtr MakeIdLookup(Source source, Value id) {
  return std::make_unique<IdLookup>(std::move(source), id);
}

StagePtr MakeFetch(StagePtr records, Source source, bool exact) {
  return std::make_unique<Fetch>(std::move(records), std::move(source), exact);
}

StagePtr MakeUnion(std::vector<StagePtr> inputs) {
  return std::make_unique<Union>(std::move(inputs));
}

StagePtr MakeIntersection(StagePtr left, StagePtr right) {
  return std::make_unique<Intersection>(std::move(left), std::move(right));
}

}  // namespace gemel::document
