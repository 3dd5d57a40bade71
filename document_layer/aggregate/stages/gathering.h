#pragma once

#include <optional>
#include <string>

#include "document_layer/aggregate/editing.h"
#include "document_layer/aggregate/limits.h"
#include "document_layer/aggregate/stages/stages.h"

namespace gemel::document {

/// What $lookup and $graphLookup share: for each document, gather others into an array in it.
class GatheringStage : public Stage {
 protected:
  GatheringStage(std::string_view name, StagePtr input, Path as, Code too_large, Context& context)
      : Stage(name, std::move(input)), as_(as), too_large_(too_large), context_(context) {}

  Context& context() const { return context_; }

 private:
  /// The frame's document and arena last until NextFound has ended.
  virtual void StartSearch(const Frame& frame) = 0;
  virtual Pull NextFound(Row& row) = 0;

  Pull Produce(Row& row) final {
    if (!found_) {
      if (const Pull pull = input().Next(row); pull != Pull::kRow) return pull;
      held_ = row.document.bytes();
      arena_.Reset();
      StartSearch({bson::Document(held_), arena_, context_});
      found_.emplace(arena_.NewBuffer());
    }
    for (Pull pull; (pull = NextFound(row)) != Pull::kEnd;) {
      if (pull == Pull::kYield) return pull;
      if (found_->Push(row.document).size_bytes() > kMemoryBudget) {
        Fail(too_large_, "the documents that match one document pass {} bytes", kMemoryBudget);
      }
    }
    row = {CheckIntermediate(
        WithNestedField(bson::Document(held_), as_, found_->FinishArray(), arena_), context_)};
    found_.reset();
    return Pull::kRow;
  }

  Path as_;
  Code too_large_;
  Context& context_;
  std::string held_;
  bson::Arena arena_;
  std::optional<bson::Builder> found_;
};

/// The step for such a stage, which changes only the field `as`.
inline Step GatheringStep(decltype(Step::open) open, Path as) {
  return {.open = std::move(open),
          .overwrites = {as.text()},
          .keeps_rows = true,
          .copies_documents = true,
          .preserves = [as](std::string_view field) { return field != as.head(); }};
}

}  // namespace gemel::document
