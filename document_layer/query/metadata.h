// What a search knows about a row besides its document: a text score, or a distance. $meta reads
// it.
//
// Rows pass through a chain of stages one at a time, so a search needs only one Metadata, that of
// the row which was pulled last. Whatever reads it takes a share in it while compiling. A stage
// that holds rows back packs it with each, and unpacks it again.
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

  /// `lost_at` names a stage that MongoDB's metadata passes and Gemel's does not.
  explicit Metadata(SearchKind source, std::string_view lost_at = {})
      : source_(source), lost_at_(lost_at) {}

  /// Announces that `name` will be read. Fails if the context has no search that offers it.
  static std::shared_ptr<Metadata> Request(std::string_view name, const Context& context);

  SearchKind source() const { return source_; }
  /// If not, the search need not work it out.
  bool is_requested() const { return is_requested_; }

  bson::Value Get(std::string_view name) const {
    return values_.empty() ? bson::Value() : bson::Document(values_).Get(name);
  }
  /// Forgets the last row's values, and takes those of the next.
  bson::Builder Replace() {
    values_.clear();
    return bson::Builder(values_);
  }

  /// The row's document, and then its values if `metadata` is not null. The view lasts until the
  /// next call or pull.
  friend std::string_view Pack(bson::Document document, Metadata* metadata) {
    if (metadata == nullptr || !metadata->is_requested_) return document.bytes();
    return metadata->packed_.assign(document.bytes()).append(metadata->values_);
  }
  friend bson::Document Unpack(std::string_view packed, Metadata* metadata) {
    const bson::Document document(packed);
    if (metadata != nullptr) metadata->values_ = packed.substr(document.bytes().size());
    return document;
  }

 private:
  SearchKind source_;
  std::string_view lost_at_;
  bool is_requested_ = false;
  std::string values_;  // Empty, or a BSON document.
  std::string packed_;
};

/// The expression {$meta: operand}.
std::unique_ptr<Expression> ParseMeta(bson::Value operand, Context& context);

}  // namespace gemel::document
