// A few bytes of pipeline can ask for any amount of memory or time, so whatever grows is checked.
// The limits on single values are MongoDB's. Those on a whole evaluation are Gemel's own: it has
// one thread, and cannot serve another client in the middle of an expression.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "document_layer/aggregate/expression.h"

namespace gemel::document {

/// For one array, one accumulator, or all that a stage holds before it spills to disk.
inline constexpr std::size_t kMemoryBudget = std::size_t{100} << 20;
/// For all the values that are made while evaluating the expressions of one document.
inline constexpr std::size_t kMaxEvaluationBytes = 5 * kMemoryBudget;
/// For the work on one document, in steps of the context's budget: some tens of seconds.
inline constexpr std::int64_t kMaxEvaluationSteps = 200'000'000;

/// Counts work that is done within one evaluation, and fails if there has been too much.
void SpendSteps(Context& context, std::int64_t steps);

/// Counts the work of going through a value once.
inline bson::Value AccountReading(const Frame& frame, bson::Value value) {
  constexpr std::size_t kBytesPerStep = 128;
  const std::size_t size = value.content().size();
  if (size >= kBytesPerStep) SpendSteps(frame.context, size / kBytesPerStep);
  return value;
}

/// Counts the memory and work of a value that was just made in the frame's arena.
bson::Value Account(const Frame& frame, bson::Value made);

/// Fails with ExceededMemoryLimit if `what` has grown past the memory budget.
void CheckMemory(std::size_t size_bytes, std::string_view what);

/// Fails if a string is too long to be a value.
void CheckStringSize(std::size_t size_bytes);

/// Fails if a document that a stage made is too large or too deep to be worked on. It may be larger
/// than one that can be stored or returned.
bson::Document CheckIntermediate(bson::Document document, Context& context);

/// Builds an array in a frame's arena, within the limits.
class ArrayResult {
 public:
  explicit ArrayResult(const Frame& frame) : frame_(frame), builder_(frame.arena.NewBuffer()) {}

  void Push(bson::Value value) {
    builder_.Push(value);
    if (builder_.size_bytes() > kMemoryBudget) CheckMemory(builder_.size_bytes(), "an array");
  }
  std::int64_t size() const { return static_cast<std::int64_t>(builder_.pushed()); }
  bson::Value Finish() { return Account(frame_, builder_.FinishArray()); }

 private:
  const Frame& frame_;
  bson::Builder builder_;
};

}  // namespace gemel::document
