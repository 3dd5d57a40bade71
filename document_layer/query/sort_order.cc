#include "document_layer/query/sort_order.h"

#include <algorithm>

#include "document_layer/bson/text.h"
#include "document_layer/context.h"
#include "document_layer/error.h"

namespace gemel::document {
namespace {

constexpr std::size_t kMaxSortFields = 32;

/// The name in {$meta: name}, or nothing if that is not what `direction` is.
std::string_view ParseMetadataName(bson::Value direction, const Context* context) {
  if (!direction.is_document() || direction.document().First().name != "$meta") return {};
  if (direction.document().CountFields() > 1) Fail(Code::kFailedToParse, "$meta must be alone");
  const std::string_view name = direction.document().First().value.content();
  if (context == nullptr || name == "randVal") Unsupported("sorting by this $meta");
  if (name != Metadata::kTextScore && name != Metadata::kDistance) {
    Fail(Location(31138), "cannot sort by {}", ToText(direction));
  }
  Metadata::Request(name, *context);
  return name;
}

storage::Order ParseDirection(const bson::Field& field) {
  if (field.value.is_document()) Fail(Location(17312), "only $meta can be sorted by");
  if (!field.value.is_number()) {
    Fail(Location(15974), "the direction of '{}' must be a number", field.name);
  }
  const std::int64_t direction = field.value.ToInt64();
  if (direction != 1 && direction != -1) {
    Fail(Location(15975), "the direction of '{}' must be 1 or -1", field.name);
  }
  return direction == 1 ? storage::Order::kAscending : storage::Order::kDescending;
}

}  // namespace

void AppendKeyPart(std::string& key, bson::Value value, storage::Order order,
                   const bson::Collator* collator) {
  const std::size_t start = key.size();
  bson::AppendKey(key, value.missing() ? bson::Value::Null() : value, collator);
  if (order == storage::Order::kDescending) storage::InvertKeyFrom(key, start);
}

SortOrder::SortOrder(bson::Document specification, const Context& context)
    : SortOrder(specification, context.collator(), &context) {
  metadata_ = context.metadata;
}

SortOrder::SortOrder(bson::Document specification, const bson::Collator* collator,
                     const Context* context)
    : specification_(specification), collator_(collator) {
  for (const bson::Field& field : specification) {
    const bool is_metadata =
        !metadata_names_.emplace_back(ParseMetadataName(field.value, context)).empty();
    orders_.push_back(is_metadata ? storage::Order::kDescending : ParseDirection(field));
    SplitFieldPath(field.name);
    if (std::ranges::find(paths_, Path(field.name)) != paths_.end()) {
      Fail(Location(7472500), "the sort names '{}' twice", field.name);
    }
    paths_.emplace_back(is_metadata ? "$meta" : field.name);  // No index has such a path.
    if (paths_.size() > kMaxSortFields) {
      Fail(Location(13103), "a sort has more than {} fields", kMaxSortFields);
    }
  }
}

/// Returns false if it takes more than a look at each field, which is rare.
bool SortOrder::MakePlainKey(bson::Document document) {
  least_.clear();
  for (std::size_t i = 0; i < paths_.size(); ++i) {
    const bson::Value value = document.Get(paths_[i].head());
    if (value.is_array() || paths_[i].has_tail() || !metadata_names_[i].empty()) return false;
    AppendKeyPart(least_, value, orders_[i], collator_);
  }
  return true;
}

std::string_view SortOrder::KeyOf(bson::Document document) {
  if (MakePlainKey(document)) return least_;
  if (!tuples_.Extract(document, paths_)) {
    Fail(Code::kBadValue, "cannot sort by {}: two of them are arrays", ToText(specification_));
  }
  for (std::size_t tuple = 0; tuple < tuples_.size(); ++tuple) {
    candidate_.clear();
    for (std::size_t i = 0; i < paths_.size(); ++i) {
      const std::string_view name = metadata_names_[i];
      AppendKeyPart(candidate_, name.empty() ? tuples_[tuple][i] : metadata_->Get(name), orders_[i],
                    collator_);
    }
    if (tuple == 0 || candidate_ < least_) least_.swap(candidate_);
  }
  return least_;
}

}  // namespace gemel::document
