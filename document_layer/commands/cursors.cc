#include "document_layer/commands/cursors.h"

#include "base/random.h"
#include "document_layer/commands/commands.h"
#include "document_layer/error.h"

namespace gemel::document {
namespace {

constexpr std::chrono::minutes kIdleLimit{10};
constexpr std::size_t kMaxCursors = 100'000;

constexpr std::chrono::seconds kUsualWait{1};

struct Batch {
  std::optional<std::int64_t> size;
  /// It ends once it has this many bytes.
  std::size_t enough_bytes = SIZE_MAX;
  /// How long to wait for a first row, if the cursor is one that does.
  std::optional<Duration> wait;
  /// Killing this cursor ends the wait.
  Cursors::Id id = 0;

  // What became of it.
  bool was_last = false;
  bool was_empty = true;
  /// Where a change stream would resume after it.
  std::optional<StreamPosition> position;
};

/// Drivers stream the chunks of a GridFS file. Three of the usual size fit the buffers that both
/// ends keep, where a full batch has them take 16 MiB of fresh pages each time.
std::size_t EnoughBytesFor(const Cursor& cursor) {
  constexpr std::size_t kEnoughChunks = 640 << 10;
  return cursor.collection_name.ends_with(".chunks") ? kEnoughChunks : SIZE_MAX;
}

[[noreturn]] void FailAsKilled(Cursors::Id id) {
  Fail(Code::kCursorKilled, "cursor id {} was killed", id);
}

/// As NextRow, but also ends when a tailable cursor has caught up, and fails once it is killed.
class NextRowSoFar final : public Work {
 public:
  NextRowSoFar(Cursor& cursor, Row& row, const Cursors& owner, Cursors::Id id)
      : cursor_(cursor), row_(row), owner_(owner), id_(id) {}

  bool Advance() override {
    if (std::exchange(has_had_turn_, true) && id_ != 0 && !owner_.Has(id_)) FailAsKilled(id_);
    if (cursor_.tail) cursor_.tail->is_caught_up = false;
    pull_ = cursor_.plan->Next(row_);
    return pull_ != Pull::kYield || (cursor_.tail && cursor_.tail->is_caught_up);
  }
  Pull await_resume() const {
    Work::await_resume();
    return pull_;
  }

 private:
  Cursor& cursor_;
  Row& row_;
  const Cursors& owner_;
  Cursors::Id id_;
  bool has_had_turn_ = false;
  Pull pull_ = Pull::kYield;
};

Task FillBatch(Request& request, Cursor& cursor, bson::Builder& reply, std::string_view name,
               Batch& batch) {
  bson::Builder documents = reply.OpenArray(name);
  const auto note_position = [&] {
    if (cursor.tail) batch.position = cursor.tail->position;
  };
  note_position();
  const bool waits = batch.wait.has_value();
  for (std::string left_over; batch.size != documents.pushed() && !batch.was_last;) {
    Row row;
    if (!cursor.left_over.empty()) {
      left_over = std::exchange(cursor.left_over, {});
      row.document = bson::Document(left_over);
    } else if (const Pull pull =
                   co_await NextRowSoFar(cursor, row, request.state.cursors, batch.id);
               pull != Pull::kRow) {
      note_position();
      batch.was_last = pull == Pull::kEnd;
      if (batch.was_last || !waits || !batch.was_empty || request.alarm_rang) break;
      if (!request.state.cursors.Has(batch.id)) break;
      // Every write grows the oplog, so it also tells of those to a capped collection.
      request.state.budget.Sleep(
          {&request.state.oplog.grown(), std::exchange(batch.wait, std::nullopt)});
      co_await YieldIfSpent(request.state.budget);
      continue;
    }
    const std::size_t size = row.document.bytes().size();
    if (size > bson::kMaxCarrierSize) {
      Fail(Code::kBSONObjectTooLarge, "a result has {} bytes, too many for a document", size);
    }
    if (!batch.was_empty && documents.size_bytes() + size > bson::kMaxDocumentSize) {
      cursor.left_over = row.document.bytes();
      break;
    }
    documents.Push(row.document);
    note_position();
    batch.was_empty = false;
    batch.was_last = cursor.remaining && --*cursor.remaining == 0;
    if (documents.size_bytes() >= batch.enough_bytes) break;
  }
}

void FinishReply(const Request& request, const Batch& batch, Cursors::Id id,
                 std::string_view full_name, bson::Builder& reply) {
  if (batch.position) batch.position->AddToken("postBatchResumeToken", reply);
  reply.Add("id", id).Add("ns", full_name).Add("atClusterTime", request.SnapshotTime());
}

void CheckOwner(const Cursor& cursor, const RequestOptions& options) {
  if (cursor.session_id != options.session_id) {
    Fail(Location(cursor.session_id.empty()    ? 50736
                  : options.session_id.empty() ? 50737
                                               : 50738),
         "a getMore must be in the same session as its cursor");
  }
  if (cursor.transaction_number != options.transaction_number) {
    Fail(Location(!cursor.transaction_number    ? 50739
                  : !options.transaction_number ? 50740
                                                : 50741),
         "a getMore must be in the same transaction as its cursor");
  }
}

/// For a cursor that waits, maxTimeMS is how long, and running out of it is no error.
std::optional<Duration> TakeWait(Request& request, const Cursor& cursor) {
  if (!cursor.tail || !cursor.tail->awaits_rows) return std::nullopt;
  const std::optional<Time> deadline = std::exchange(request.deadline, std::nullopt);
  if (deadline) return *deadline - request.now;
  return request.arguments.Take("maxTimeMS").is_nullish() ? kUsualWait : Duration::zero();
}

void NoteTimeLeft(Cursor& cursor, const Request& request) {
  if (!request.deadline || cursor.tail) return;
  cursor.time_left = *request.deadline - request.state.clock.Now();
}

}  // namespace

Cursors::Id Cursors::Keep(std::unique_ptr<Cursor> cursor, Time now) {
  if (entries_.size() >= kMaxCursors) {
    Fail(Code::kExceededMemoryLimit, "there are already {} open cursors. Close those not in use",
         kMaxCursors);
  }
  Id id = 0;
  while (id == 0 || entries_.contains(id)) id = static_cast<Id>(random_.Next() >> 1);
  std::string session_id = cursor->session_id;
  entries_[id] = {std::move(cursor), now, std::move(session_id)};
  return id;
}

const Cursor& Cursors::Find(Id id) const {
  const auto entry = entries_.find(id);
  if (entry == entries_.end()) Fail(Code::kCursorNotFound, "cursor id {} not found", id);
  const std::unique_ptr<Cursor>& cursor = entry->second.cursor;
  if (cursor == nullptr) Fail(Code::kCursorInUse, "cursor id {} is already in use", id);
  return *cursor;
}

bool Cursors::GiveBack(Id id, std::unique_ptr<Cursor> cursor, Time now) {
  const auto entry = entries_.find(id);
  if (entry == entries_.end()) return false;
  entry->second.cursor = std::move(cursor);
  entry->second.last_used = now;
  return true;
}

void Cursors::KillIdle(Time now) {
  std::erase_if(entries_, [now](const auto& entry) {
    const Cursor* cursor = entry.second.cursor.get();
    return cursor != nullptr && cursor->times_out && now - entry.second.last_used > kIdleLimit;
  });
}

void Cursors::KillIf(const std::function<bool(std::string_view)>& is_doomed) {
  std::erase_if(entries_, [&](const auto& entry) { return is_doomed(entry.second.session_id); });
}

Task ReplyWithCursor(Request& request, std::unique_ptr<Cursor> cursor, FirstBatch first) {
  bson::Builder reply = request.reply.OpenDocument("cursor");
  Batch batch{first.size, first.is_only ? SIZE_MAX : EnoughBytesFor(*cursor)};
  co_await FillBatch(request, *cursor, reply, "firstBatch", batch);
  const std::string full_name = cursor->FullName();
  Cursors::Id id = 0;
  if (!batch.was_last && !first.is_only) {
    NoteTimeLeft(*cursor, request);
    cursor->session_id = request.options.session_id;
    cursor->transaction_number = request.options.transaction_number;
    if (!request.options.is_in_transaction) cursor->snapshot = request.transaction;
    id = request.state.cursors.Keep(std::move(cursor), request.now);
  }
  FinishReply(request, batch, id, full_name, reply);
}

FirstBatch TakeCursorOptions(Arguments& arguments, std::optional<std::int64_t> default_size) {
  Arguments options(arguments.TakeDocument("cursor"), "cursor");
  const std::optional<std::int64_t> size = options.TakeCount("batchSize");
  options.Finish();
  return {size ? size : default_size};
}

Task GetMore(Request& request) {
  Arguments& arguments = request.arguments;
  const Cursors::Id id = arguments.Require("getMore", bson::Type::kInt64).integer();
  const std::string full_name = fmt::format(
      "{}.{}", request.database, arguments.Require("collection", bson::Type::kString).string());
  Batch batch{.size = arguments.TakeCount("batchSize"), .id = id};
  if (batch.size == 0) batch.size.reset();
  arguments.Finish();

  Cursors& cursors = request.state.cursors;
  if (cursors.Find(id).FullName() != full_name) {
    Fail(Code::kUnauthorized, "cursor id {} does not belong to {}", id, full_name);
  }
  CheckOwner(cursors.Find(id), request.options);
  std::unique_ptr<Cursor> cursor = cursors.Borrow(id);
  // Unless it is given back the cursor ends: with its last batch, an error, or its client.
  const auto kill = [id](Cursors* owner) { owner->Kill(id); };
  std::unique_ptr<Cursors, decltype(kill)> ending(&cursors, kill);
  if (cursor->time_left) request.deadline = request.now + *cursor->time_left;
  if (cursor->snapshot != nullptr) request.Enter(cursor->snapshot);
  batch.wait = TakeWait(request, *cursor);
  const bool waits = batch.wait > Duration::zero();

  bson::Builder reply = request.reply.OpenDocument("cursor");
  batch.enough_bytes = EnoughBytesFor(*cursor);
  co_await FillBatch(request, *cursor, reply, "nextBatch", batch);
  if (!batch.was_last) {
    NoteTimeLeft(*cursor, request);
    if (!ending.release()->GiveBack(id, std::move(cursor), request.now)) {
      FailAsKilled(id);
    }
    // Empty batches that take no time would flood the client.
    if (waits || !batch.was_empty) request.sequel = Sequel::kMayRepeat;
  }
  FinishReply(request, batch, batch.was_last ? 0 : id, full_name, reply);
}

void KillCursors(Request& request) {
  request.CollectionName();
  const bson::Value ids = request.arguments.Require("cursors", bson::Type::kArray);
  request.arguments.Finish();
  bson::Arena arena;
  bson::Builder killed(arena.NewBuffer());
  bson::Builder not_found(arena.NewBuffer());
  for (const bson::Value id : ids.elements()) {
    if (id.type() != bson::Type::kInt64) Fail(Code::kTypeMismatch, "a cursor's id is a long");
    (request.state.cursors.Kill(id.integer()) ? killed : not_found).Push(id);
  }
  request.state.oplog.grown().Notify();  // A getMore may be waiting on one of them.
  request.reply.Add("cursorsKilled", killed.FinishArray())
      .Add("cursorsNotFound", not_found.FinishArray())
      .Add("cursorsAlive", bson::Value::Array({}))
      .Add("cursorsUnknown", bson::Value::Array({}));
}

}  // namespace gemel::document
