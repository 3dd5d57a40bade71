// A query runs as a chain of stages, each pulling rows from the one before it:
//
//   IXSCAN -> FETCH -> SORT -> LIMIT -> $group -> ...
//
// The database has one thread, so no stage may work for long. Whatever produces rows spends the
// context's budget, and answers kYield once it is spent. Each stage passes that on and keeps its
// place; other clients get their turn, and the request is pulled again later.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "document_layer/bson/builder.h"
#include "document_layer/store/layout.h"

namespace gemel::document {

enum class Pull { kRow, kYield, kEnd };

/// The document usually lies in the engine's own memory. It lasts only until the next pull from any
/// stage, the next write, or the end of the turn, so a stage that needs it for longer copies it.
struct Row {
  bson::Document document;
  RecordId record = 0;
};

/// As many records as are worth asking for at once.
using Foresight = std::array<RecordId, 16>;

class Stage {
 public:
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;
  virtual ~Stage() = default;

  /// After kEnd it keeps answering kEnd.
  Pull Next(Row& row) {
    const Pull pull = Produce(row);
    if (pull == Pull::kRow) ++returned_;
    if (pull == Pull::kEnd) has_ended_ = true;
    return pull;
  }

  /// Writes this stage and those before it as explain shows them, with or without their counts.
  virtual void Explain(bson::Builder& out, bool with_counts) const;

  /// Whether the rows are made from an index alone.
  virtual bool is_covered() const { return input_ != nullptr && input_->is_covered(); }

  /// The stage that this one pulls from or stands for, if there is just one.
  virtual Stage* upstream() const { return input_.get(); }

  /// The index key by which a row of this stage was found, as a document; nothing if by none.
  virtual std::optional<std::string> IndexKeyOf(const Row& row) const {
    return upstream() == nullptr ? std::nullopt : upstream()->IndexKeyOf(row);
  }

  /// Just after a row: the records that will probably follow it, and how many. It is only a hint.
  virtual std::size_t Upcoming(Foresight& /*records*/) { return 0; }

  std::string_view name() const { return name_; }
  std::int64_t returned() const { return returned_; }

 protected:
  explicit Stage(std::string_view name, std::unique_ptr<Stage> input = nullptr)
      : name_(name), input_(std::move(input)) {}

  virtual Pull Produce(Row& row) = 0;
  /// Adds this stage's own fields to its explanation.
  virtual void Describe(bson::Builder& /*out*/, bool /*with_counts*/) const {}

  Stage& input() const { return *input_; }

 private:
  std::string_view name_;
  std::unique_ptr<Stage> input_;
  std::int64_t returned_ = 0;
  bool has_ended_ = false;
};

using StagePtr = std::unique_ptr<Stage>;

}  // namespace gemel::document
