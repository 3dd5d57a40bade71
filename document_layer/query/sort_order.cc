#include "document_layer/query/sort_order.h"

#include <algorithm>

#include "document_layer/bson/text.h"
#include "document_layer/error.h"

namespace gemel::document {
namespace {

constexpr std::size_t kMaxSortFields = 32;

storage::Order ParseDirection(const bson::Field& field) {
  if (field.value.is_document() && field.value.document().First().name == "$meta") {
    Unsupported("sorting by $meta");
  }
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

SortOrder::SortOrder(bson::Document specification, const bson::Collator* collator)
    : specification_(specification), collator_(collator) {
  for (const bson::Field& field : specification) {
    orders_.push_back(ParseDirection(field));
    SplitFieldPath(field.name);
    if (std::ranges::find(paths_, Path(field.name)) != paths_.end()) {
      Fail(Location(7472500), "the sort names '{}' twice", field.name);
    }
    paths_.emplace_back(field.name);
    if (paths_.size() > kMaxSortFields) {
      Fail(Location(13103), "a sort has more than {} fields", kMaxSortFields);
    }
  }
}

std::string_view SortOrder::KeyOf(bson::Document document) {
  if (!tuples_.Extract(document, paths_)) {
    Fail(Code::kBadValue, "cannot sort by {}: two of them are arrays", ToText(specification_));
  }
  for (std::size_t tuple = 0; tuple < tuples_.size(); ++tuple) {
    candidate_.clear();
    for (std::size_t i = 0; i < paths_.size(); ++i) {
      AppendKeyPart(candidate_, tuples_[tuple][i], orders_[i], collator_);
    }
    if (tuple == 0 || candidate_ < least_) least_.swap(candidate_);
  }
  return least_;
}

}  // namespace gemel::document
