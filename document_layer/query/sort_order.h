// A sort, as a way to turn a document into bytes that compare as it should.
//
// A missing field sorts as null. An array sorts by its least element, or by its greatest when
// descending, and an empty one comes before null. All of that follows from one rule: a document's
// key is the least of the keys that an index in this order would give it.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "document_layer/bson/compare.h"
#include "document_layer/query/key_tuples.h"
#include "document_layer/query/metadata.h"
#include "storage/key_encoding.h"

namespace gemel::document {

/// Appends one part of an index key or a sort key. A missing value counts as null.
void AppendKeyPart(std::string& key, bson::Value value, storage::Order order,
                   const bson::Collator* collator);

class SortOrder {
 public:
  SortOrder() = default;
  /// The order points into `specification`, such as {age: -1, name: 1}.
  SortOrder(bson::Document specification, const bson::Collator* collator)
      : SortOrder(specification, collator, nullptr) {}
  /// An order for the rows of a plan, which may also sort by {$meta: ...}.
  SortOrder(bson::Document specification, const Context& context);

  bool empty() const { return paths_.empty(); }
  bson::Document specification() const { return specification_; }
  std::span<const Path> paths() const { return paths_; }
  std::span<const storage::Order> orders() const { return orders_; }

  /// Of the rows that are sorted, or null.
  Metadata* metadata() const { return metadata_.get(); }
  bool IsOnlyBy(std::string_view metadata_name) const {
    return paths_.size() == 1 && metadata_names_[0] == metadata_name;
  }

  /// The key lasts until the next call.
  std::string_view KeyOf(bson::Document document);

 private:
  SortOrder(bson::Document specification, const bson::Collator* collator, const Context* context);

  bool MakePlainKey(bson::Document document);

  bson::Document specification_;
  const bson::Collator* collator_ = nullptr;
  std::vector<Path> paths_;
  std::vector<storage::Order> orders_;
  std::shared_ptr<Metadata> metadata_;
  std::vector<std::string_view> metadata_names_;  // Empty for a field of the document.

  KeyTuples tuples_;
  std::string least_;
  std::string candidate_;
};

}  // namespace gemel::document
