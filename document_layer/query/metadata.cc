#include "document_layer/query/metadata.h"

#include <algorithm>

#include "document_layer/aggregate/expression.h"
#include "document_layer/context.h"
#include "document_layer/error.h"

namespace gemel::document {
namespace {

constexpr std::string_view kUnsupportedNames[] = {
    "indexKey",         "randVal",          "recordId",           "sortKey",
    "searchScore",      "searchHighlights", "searchScoreDetails", "searchSequenceToken",
    "vectorSearchScore"};

class Meta final : public Expression {
 public:
  explicit Meta(std::string_view name) : name_(name) {}

  bson::Value Evaluate(const Frame& frame) const override {
    return frame.context.metadata.Get(name_);
  }

 private:
  std::string_view name_;
};

}  // namespace

void Metadata::Request(std::string_view name) {
  if (source_ != (name == kTextScore ? SearchKind::kText : SearchKind::kNear)) {
    Fail(Location(40218), "query requires {} metadata, but it is not available", name);
  }
  is_requested_ = true;
}

std::unique_ptr<Expression> ParseMeta(bson::Value operand, Context& context) {
  if (!operand.is_string()) Fail(Location(17307), "$meta takes a string");
  const std::string_view name = operand.string();
  if (std::ranges::count(kUnsupportedNames, name) > 0)
    Unsupported(fmt::format("$meta: '{}'", name));
  if (name != Metadata::kTextScore && name != Metadata::kDistance && name != Metadata::kLocation) {
    Fail(Location(17308), "there is no $meta named '{}'", name);
  }
  context.metadata.Request(name);
  return std::make_unique<Meta>(name);
}

}  // namespace gemel::document
