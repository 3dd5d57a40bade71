// What a search knows about a row besides its document: a text score, or a distance. $meta reads
// it.
//
// Rows pass through a chain of stages one at a time, so a statement needs only one Metadata, that
// of the row which was pulled last. A stage that holds rows back packs it with each and unpacks it
// again.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "document_layer/bson/builder.h"

namespace gemel::document {

struct Context;
class Expression;

enum class SearchKind : std::uint8_t { kNone, kText, kNear };

class Metadata {
 public:
  static constexpr std::string_view kTextScore = "textScore";
  static constexpr std::string_view kDistance = "geoNearDistance";
  static constexpr std::string_view kLocation = "geoNearPoint";

  // While compiling.
  void Offer(SearchKind source) { source_ = source; }
  /// Fails if no search offers `name`.
  void Request(std::string_view name);

  /// If not, a search need not work it out.
  bool is_requested() const { return is_requested_; }

  bson::Value Get(std::string_view name) const {
    return values_.empty() ? bson::Value() : bson::Document(values_).Get(name);
  }
  /// Forgets the last row's values, and takes those of the next.
  bson::Builder Replace() {
    values_.clear();
    return bson::Builder(values_);
  }

  /// The row's document and then its values. The view lasts until the next call or pull.
  std::string_view Pack(bson::Document document) {
    return is_requested_ ? packed_.assign(document.bytes()).append(values_) : document.bytes();
  }
  bson::Document Unpack(std::string_view packed) {
    const bson::Document document(packed);
    if (is_requested_) values_ = packed.substr(document.bytes().size());
    return document;
  }

 private:
  SearchKind source_ = SearchKind::kNone;
  bool is_requested_ = false;
  std::string values_;  // Empty, or a BSON document.
  std::string packed_;
};

/// The expression {$meta: operand}.
std::unique_ptr<Expression> ParseMeta(bson::Value operand, Context& context);

}  // namespace gemel::document
