#pragma once

#include <optional>
#include <string>

#include "document_layer/aggregate/editing.h"
#include "document_layer/aggregate/limits.h"
#include "document_layer/aggregate/stages/stages.h"

namespace gemel::document {

/// What $lookup and $graphLookup share: for each document, gather others into an array in it.
class GatheringStage : public Stage {
 public:
  /// For when the array is unwound next. A long one then comes in pieces, each in its own copy of
  /// the document, and so has no limit.
  void GivePieces() { gives_pieces_ = true; }
  /// Where in the whole array the last row's piece begins.
  std::int64_t first_position() const { return first_position_; }

 protected:
  GatheringStage(std::string_view name, StagePtr input, Path as, Code too_large, Context& context)
      : Stage(name, std::move(input)), as_(as), too_large_(too_large), context_(context) {}

  Context& context() const { return context_; }

 private:
  /// The frame's document and arena last until NextFound has ended.
  virtual void StartSearch(const Frame& frame) = 0;
  virtual Pull NextFound(Row& row) = 0;

  Pull Produce(Row& row) final {
    while (true) {
      if (!is_searching_) {
        if (const Pull pull = input().Next(row); pull != Pull::kRow) return pull;
        held_ = row.document.bytes();
        search_arena_.Reset();
        StartSearch({bson::Document(held_), search_arena_, context_});
        is_searching_ = true;
        gathered_ = 0;
      }
      if (!found_) {
        arena_.Reset();
        found_.emplace(arena_.NewBuffer());
        first_position_ = gathered_;
      }
      if (Gather(row) == Pull::kYield) return Pull::kYield;
      const bson::Value array = found_->FinishArray();
      found_.reset();
      // The piece before it turned out to be the last.
      if (gathered_ > 0 && gathered_ == first_position_) continue;
      row = {
          CheckIntermediate(WithNestedField(bson::Document(held_), as_, array, arena_), context_)};
      return Pull::kRow;
    }
  }

  /// Fills `found_`, until the search ends or a piece is full.
  Pull Gather(Row& row) {
    for (Pull pull; (pull = NextFound(row)) != Pull::kEnd;) {
      if (pull == Pull::kYield) return pull;
      ++gathered_;
      const std::size_t bytes = found_->Push(row.document).size_bytes();
      if (gives_pieces_ && bytes > kPieceBytes) return Pull::kRow;
      if (bytes > kMemoryBudget) {
        Fail(too_large_, "the documents that match one document pass {} bytes", kMemoryBudget);
      }
    }
    is_searching_ = false;
    return Pull::kEnd;
  }

  static constexpr std::size_t kPieceBytes = std::size_t{256} << 10;

  Path as_;
  Code too_large_;
  Context& context_;
  bool gives_pieces_ = false;

  bool is_searching_ = false;
  std::string held_;
  bson::Arena search_arena_;
  std::int64_t gathered_ = 0;

  bson::Arena arena_;
  std::optional<bson::Builder> found_;
  std::int64_t first_position_ = 0;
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
