// The accumulators that keep some of their values as they are.
#include <map>
#include <string>
#include <utility>

#include "document_layer/aggregate/accumulators/kinds.h"
#include "document_layer/aggregate/editing.h"
#include "document_layer/error.h"

namespace gemel::document {
namespace {

using bson::Arena;
using bson::OwnedValue;
using bson::Value;
using Settings = AccumulatorSettings;

Value OrNull(Value value) { return value.missing() ? Value::Null() : value; }

/// Which of the values that are kept make the result.
struct Selection {
  bool from_back = false;
  /// The result is one value, or null, instead of an array.
  bool single = false;
  bool skips_missing = false;
  bool skips_nullish = false;

  bool Skips(Value value) const {
    return (skips_missing && value.missing()) || (skips_nullish && value.is_nullish());
  }
};

/// Keeps values in the order in which they came, as the fields of one buffer. Dropping the first
/// only moves an offset.
class Sequence final : public Accumulator {
 public:
  Sequence(const Settings& settings, Selection selection)
      : n_(settings.n), slides_(settings.slides), selection_(selection) {}

  void Add(Value value) override {
    if (selection_.Skips(value)) return;
    ++in_window_;
    if (kept_ == n_ && selection_.from_back) DropFirst();
    if (kept_ >= n_ && !slides_) return;
    bytes_ += {static_cast<char>(OrNull(value).type()), '\0'};
    value.AppendPayload(bytes_);
    ++kept_;
    SetSize(bytes_.size() - start_);
  }

  void Remove(Value oldest) override {
    if (!selection_.Skips(oldest) && --in_window_ < kept_) DropFirst();
  }

  Value Result(Arena& arena) override {
    if (selection_.single) return kept_ == 0 ? Value::Null() : *First<Value>();
    bson::Builder list(arena.NewBuffer());
    auto value = First<Value>();
    for (std::int64_t left = std::min(n_, kept_); left > 0; --left, ++value) list.Push(*value);
    return list.FinishArray();
  }

 private:
  /// The zero after a string's last byte ends the fields.
  template <class Item>
  bson::Iterator<Item> First() const {
    return bson::Iterator<Item>(bytes_.c_str() + start_);
  }

  void DropFirst() {
    start_ += (*First<bson::Field>()).bytes.size();
    --kept_;
    if (start_ > bytes_.size() / 2) bytes_.erase(0, std::exchange(start_, 0));
  }

  std::int64_t n_;
  bool slides_;
  Selection selection_;
  std::string bytes_;
  std::size_t start_ = 0;
  std::int64_t kept_ = 0;
  std::int64_t in_window_ = 0;
};

/// $min and $max, when nothing is ever removed.
class Extreme final : public Accumulator {
 public:
  Extreme(const Settings& settings, bool greatest)
      : collator_(settings.collator), greatest_(greatest) {}

  void Add(Value value) override {
    if (value.is_nullish()) return;
    if (const Value best = best_.get(); !best.missing()) {
      const std::weak_ordering order = Compare(value, best, collator_);
      if (greatest_ ? order <= 0 : order >= 0) return;
    }
    best_.Assign(value);
    SetSize(value.content().size());
  }

  Value Result(Arena& /*arena*/) override { return OrNull(best_.get()); }

 private:
  const bson::Collator* collator_;
  bool greatest_;
  OwnedValue best_;
};

/// Keeps values sorted. Unless they may be removed, only the best n are kept.
class Ranking final : public Accumulator {
 public:
  enum class Key { kValue, kDistinctValue, kGiven };

  Ranking(const Settings& settings, Key key, Selection selection)
      : collator_(settings.collator),
        n_(settings.n),
        slides_(settings.slides),
        key_kind_(key),
        selection_(selection) {}

  void Add(Value value) override {
    if (selection_.Skips(value)) return;
    ReadKey(value);
    if (!slides_ && key_kind_ == Key::kDistinctValue && entries_.contains(key_)) return;
    if (!slides_ && std::ssize(entries_) == n_) {
      const auto worst = selection_.from_back ? entries_.begin() : std::prev(entries_.end());
      if (selection_.from_back ? key_ <= worst->first : key_ >= worst->first) return;
      Erase(worst);
    }
    if (key_kind_ == Key::kGiven) value = value.document().Get("value");
    SetSize(size_bytes() + SizeOf(*entries_.emplace(key_, OrNull(value))));
  }

  void Remove(Value oldest) override {
    if (selection_.Skips(oldest)) return;
    ReadKey(oldest);
    Erase(entries_.lower_bound(key_));
  }

  Value Result(Arena& arena) override {
    const std::int64_t count = std::min(n_, std::ssize(entries_));
    auto entry = selection_.from_back ? std::prev(entries_.end(), count) : entries_.begin();
    if (selection_.single) return count == 0 ? Value::Null() : entry->second.get();
    bson::Builder list(arena.NewBuffer());
    if (key_kind_ == Key::kDistinctValue) {
      for (; entry != entries_.end(); entry = entries_.upper_bound(entry->first)) {
        list.Push(entry->second.get());
      }
    } else if (key_kind_ == Key::kValue && selection_.from_back) {
      for (auto back = entries_.end(); back != entry;) list.Push((--back)->second.get());
    } else {
      for (std::int64_t left = count; left > 0; --left) list.Push((entry++)->second.get());
    }
    return list.FinishArray();
  }

 private:
  using Entries = std::multimap<std::string, OwnedValue>;

  /// Near what MongoDB counts, so that the same sets fit.
  static std::size_t SizeOf(const Entries::value_type& entry) {
    return sizeof(Value) + entry.first.size() + entry.second.get().content().size();
  }

  void ReadKey(Value value) {
    key_.clear();
    if (key_kind_ == Key::kGiven) {
      key_ = value.document().Get("key").string();
    } else {
      AppendKey(key_, value, collator_);
    }
  }

  void Erase(Entries::iterator entry) {
    SetSize(size_bytes() - SizeOf(*entry));
    entries_.erase(entry);
  }

  const bson::Collator* collator_;
  std::int64_t n_;
  bool slides_;
  Key key_kind_;
  Selection selection_;
  Entries entries_;
  std::string key_;
};

class MergedObjects final : public Accumulator {
 public:
  void Add(Value value) override {
    if (value.is_nullish()) return;
    if (!value.is_document()) {
      Fail(Location(40400), "$mergeObjects needs documents, not {}", value.type_name());
    }
    for (const bson::Field& field : value.document()) fields_.Set(field.name, field.value);
    SetSize(fields_.size_bytes());
  }

  Value Result(Arena& arena) override { return fields_.Finish(arena); }

 private:
  FieldMerger fields_;
};

Settings Unlimited(Settings settings) {
  settings.n = INT64_MAX;
  return settings;
}

AccumulatorPtr InOrder(const Settings& settings, Selection selection) {
  return std::make_unique<Sequence>(settings, selection);
}

AccumulatorPtr ByValue(const Settings& settings, Selection selection) {
  selection.skips_nullish = true;
  if (selection.single && !settings.slides) {
    return std::make_unique<Extreme>(settings, selection.from_back);
  }
  return std::make_unique<Ranking>(settings, Ranking::Key::kValue, selection);
}

AccumulatorPtr BySort(const Settings& settings, Selection selection) {
  return std::make_unique<Ranking>(settings, Ranking::Key::kGiven, selection);
}

constexpr Selection kFirst{.single = true};
constexpr Selection kLast{.from_back = true, .single = true};
constexpr Selection kFirstN{};
constexpr Selection kLastN{.from_back = true};
constexpr Selection kAllPresent{.skips_missing = true};

}  // namespace

AccumulatorPtr MakeFirst(const Settings& settings) { return InOrder(settings, kFirst); }
AccumulatorPtr MakeLast(const Settings& settings) { return InOrder(settings, kLast); }
AccumulatorPtr MakeFirstN(const Settings& settings) { return InOrder(settings, kFirstN); }
AccumulatorPtr MakeLastN(const Settings& settings) { return InOrder(settings, kLastN); }

AccumulatorPtr MakeMin(const Settings& settings) { return ByValue(settings, kFirst); }
AccumulatorPtr MakeMax(const Settings& settings) { return ByValue(settings, kLast); }
AccumulatorPtr MakeMinN(const Settings& settings) { return ByValue(settings, kFirstN); }
AccumulatorPtr MakeMaxN(const Settings& settings) { return ByValue(settings, kLastN); }

AccumulatorPtr MakeTop(const Settings& settings) { return BySort(settings, kFirst); }
AccumulatorPtr MakeBottom(const Settings& settings) { return BySort(settings, kLast); }
AccumulatorPtr MakeTopN(const Settings& settings) { return BySort(settings, kFirstN); }
AccumulatorPtr MakeBottomN(const Settings& settings) { return BySort(settings, kLastN); }

AccumulatorPtr MakePush(const Settings& settings) {
  return InOrder(Unlimited(settings), kAllPresent);
}

AccumulatorPtr MakeAddToSet(const Settings& settings) {
  return std::make_unique<Ranking>(Unlimited(settings), Ranking::Key::kDistinctValue, kAllPresent);
}

AccumulatorPtr MakeMergeObjects(const Settings& /*settings*/) {
  return std::make_unique<MergedObjects>();
}

}  // namespace gemel::document
