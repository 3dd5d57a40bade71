// Which documents a statement can see, where that is not simply those that are stored here. A
// shard stores some that belong to another, and a router stores none. Any part may be null.
#pragma once

#include <functional>
#include <string_view>

#include "document_layer/plan/planner.h"

namespace gemel::document {

struct Horizon {
  /// What a stored document must pass to count, or null if they all do. It lasts as long as this.
  std::function<const Condition*(const Collection&)> filter_of;
  /// Fails if an update must not make `after` of `before`, which is null for an upsert. False if
  /// the document belongs elsewhere from now on, and is to be removed here.
  std::function<bool(const bson::Document* before, bson::Document after, bool is_of_many)>
      keeps_updated;
  /// Fails if $out must not replace this collection.
  std::function<void(const Collection&)> check_replaceable;
  /// Gives a pipeline its documents, in place of the planner.
  std::function<StagePtr(std::string_view collection, const std::shared_ptr<const Query>&,
                         Context&)>
      fetch;
  /// The same for a $geoNear whose options are constants. `query` has its filter and its limit.
  std::function<StagePtr(std::string_view collection, bson::Document options,
                         const std::shared_ptr<const Query>& query, Context&)>
      fetch_near;
};

}  // namespace gemel::document
