#include "document_layer/aggregate/limits.h"

#include "base/vigil.h"
#include "document_layer/bson/validate.h"
#include "document_layer/context.h"
#include "document_layer/error.h"

namespace gemel::document {
namespace {

/// Every stage can wrap a document in more levels, and comparing documents recurses.
constexpr int kMaxIntermediateDepth = 2000;
/// A level takes a type, the end of a name, a size and an end.
constexpr std::size_t kMinBytesPerLevel = 7;

/// The clock is read about once in a thousand steps.
constexpr int kBitsOfLookInterval = 10;

constexpr std::size_t kLargeDocumentBytes = 1 << 20;
constexpr std::size_t kLargeBytesPerStep = 8;

}  // namespace

void SpendSteps(Context& context, std::int64_t steps) {
  const std::int64_t before = context.budget.left();
  context.budget.Spend(steps);
  if (before >> kBitsOfLookInterval != context.budget.left() >> kBitsOfLookInterval) Vigil::Look();
  if (context.budget.left() < -kMaxEvaluationSteps) {
    Fail(Code::kMaxTimeMSExpired, "an expression takes more than {} steps for one document",
         kMaxEvaluationSteps);
  }
}

bson::Value Account(const Frame& frame, bson::Value made) {
  const std::size_t size = made.content().size();
  if (frame.arena.Charge(size) > kMaxEvaluationBytes) {
    Fail(Code::kExceededMemoryLimit, "expressions make more than {} bytes for one document",
         kMaxEvaluationBytes);
  }
  return AccountReading(frame, made);
}

void CheckMemory(std::size_t size_bytes, std::string_view what) {
  if (size_bytes > kMemoryBudget) {
    Fail(Code::kExceededMemoryLimit, "{} needs more than {} bytes", what, kMemoryBudget);
  }
}

void CheckStringSize(std::size_t size_bytes) {
  if (size_bytes >= bson::kMaxDocumentSize) {
    Fail(Location(16493), "a string must be shorter than {} bytes", bson::kMaxDocumentSize);
  }
}

bson::Document CheckIntermediate(bson::Document document, Context& context) {
  const std::size_t size = document.bytes().size();
  if (size < kMaxIntermediateDepth * kMinBytesPerLevel) return document;
  CheckMemory(size, "a document");
  // Every stage holds its own copy, so the steps of one document also bound their memory.
  if (size > kLargeDocumentBytes) SpendSteps(context, size / kLargeBytesPerStep);
  if (NestsDeeperThan(document, kMaxIntermediateDepth)) {
    Fail(Code::kOverflow, "a document has more than {} levels", kMaxIntermediateDepth);
  }
  return document;
}

}  // namespace gemel::document
