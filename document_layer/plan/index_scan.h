// Walks the keys of an index that lie within bounds, and yields each record once.
#pragma once

#include <unordered_set>

#include "document_layer/plan/key_bounds.h"
#include "document_layer/plan/scans.h"

namespace gemel::document {

class IndexScan : public Stage {
 public:
  IndexScan(Source source, IndexAccess access);

  /// Of the document's keys, the first that the scan would meet.
  std::optional<std::string> IndexKeyOf(const Row& row) const override;

  std::size_t Upcoming(Foresight& records) override;

  const IndexAccess& access() const { return access_; }
  /// The part of the last row's key that holds one field. It lasts as long as a row does.
  std::string_view KeyPart(std::size_t field) const;

 protected:
  Pull Produce(Row& row) override;

  /// Passes over the keys that agree with the last row's up to and with this field. Only forwards.
  void SkipSame(std::size_t field);

  const Source& source() const { return source_; }
  std::string_view entry_value() const { return scan_.value(); }

 private:
  void Describe(bson::Builder& out, bool with_counts) const override;

  Source source_;
  IndexAccess access_;
  KeyBounds bounds_;
  Scan scan_;
  bool may_repeat_;
  std::unordered_set<RecordId> seen_;
  std::string skipped_prefix_;
  std::int64_t examined_ = 0;
};

}  // namespace gemel::document
