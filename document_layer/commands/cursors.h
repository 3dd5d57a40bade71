// A cursor is a plan that has been left part-way. It pins nothing in storage between getMores.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "document_layer/commands/task.h"

namespace gemel::document {

struct Cursor {
  explicit Cursor(Context context) : context(std::move(context)) {}

  Context context;
  StagePtr plan;
  std::string_view collection_name;
  /// How many more documents a limit allows, so that the last batch can say that it is the last.
  std::optional<std::int64_t> remaining;
  /// A document that was pulled but did not fit in its batch.
  std::string left_over;
  bool times_out = true;
  /// What is left of maxTimeMS, which counts work and not the waits in between.
  std::optional<Time::duration> time_left;

  std::string FullName() const {
    return std::string(context.database).append(1, '.').append(collection_name);
  }
};

class Cursors {
 public:
  using Id = std::int64_t;

  explicit Cursors(Random& random) : random_(random) {}

  /// Returns a new id, which cannot be guessed.
  Id Keep(std::unique_ptr<Cursor> cursor, Time now);

  /// Lends a cursor for one getMore. Fails if there is none, or it is lent or of another
  /// collection.
  std::unique_ptr<Cursor> Borrow(Id id, std::string_view full_name);
  /// Returns false if the cursor was killed in the meantime.
  bool GiveBack(Id id, std::unique_ptr<Cursor> cursor, Time now);

  /// Returns false if there was no such cursor.
  bool Kill(Id id) { return entries_.erase(id) > 0; }
  void KillIdle(Time now);

  std::size_t size() const { return entries_.size(); }

 private:
  struct Entry {
    std::unique_ptr<Cursor> cursor;  // Null while it is lent.
    Time last_used;
  };

  Random& random_;
  std::map<Id, Entry> entries_;
};

}  // namespace gemel::document
