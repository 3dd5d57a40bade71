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
  Meta(std::string_view name, const Context& context)
      : name_(name), metadata_(Metadata::Request(name, context)) {}

  bson::Value Evaluate(const Frame& /*frame*/) const override { return metadata_->Get(name_); }

 private:
  std::string_view name_;
  std::shared_ptr<const Metadata> metadata_;
};

}  // namespace

std::shared_ptr<Metadata> Metadata::Request(std::string_view name, const Context& context) {
  const std::shared_ptr<Metadata>& metadata = context.metadata;
  const SearchKind wanted = name == kTextScore ? SearchKind::kText : SearchKind::kNear;
  if (metadata == nullptr || metadata->source_ != wanted) {
    Fail(Location(40218), "query requires {} metadata, but it is not available", name);
  }
  if (!metadata->lost_at_.empty())
    Unsupported(fmt::format("$meta in or after {}", metadata->lost_at_));
  metadata->is_requested_ = true;
  return metadata;
}

std::unique_ptr<Expression> ParseMeta(bson::Value operand, Context& context) {
  if (!operand.is_string()) Fail(Location(17307), "$meta takes a string");
  const std::string_view name = operand.string();
  if (std::ranges::count(kUnsupportedNames, name) > 0)
    Unsupported(fmt::format("$meta: '{}'", name));
  if (name != Metadata::kTextScore && name != Metadata::kDistance && name != Metadata::kLocation) {
    Fail(Location(17308), "there is no $meta named '{}'", name);
  }
  return std::make_unique<Meta>(name, context);
}

}  // namespace gemel::document
