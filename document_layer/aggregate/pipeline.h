// A pipeline becomes a chain of plan stages. A leading $match, $sort, $skip and $limit are handed
// to the planner as one query, so that they use indexes exactly as find does.
#pragma once

#include <memory>

#include "document_layer/plan/stages.h"

namespace gemel::document {

struct Collection;

/// `stages` is the array of them. A null collection has no documents.
StagePtr PlanPipeline(bson::Document stages, const std::shared_ptr<Collection>& collection,
                      bson::Value hint, Context& context);

/// One stage of an update's pipeline. Only those that make one document of one are allowed.
Transform ParseUpdateStage(bson::Value stage, Context& context);

}  // namespace gemel::document
