#include "document_layer/commands/cursors.h"

#include "base/random.h"
#include "document_layer/commands/commands.h"
#include "document_layer/error.h"

namespace gemel::document {
namespace {

constexpr std::chrono::minutes kIdleLimit{10};

/// What became of a batch.
struct Batch {
  std::optional<std::int64_t> size;
  bool was_last = false;
};

Task FillBatch(Cursor& cursor, bson::Builder& reply, std::string_view name, Batch& batch) {
  bson::Builder documents = reply.OpenArray(name);
  for (std::string left_over; batch.size != documents.pushed() && !batch.was_last;) {
    Row row;
    if (!cursor.left_over.empty()) {
      left_over = std::exchange(cursor.left_over, {});
      row.document = bson::Document(left_over);
    } else if (!co_await NextRow(*cursor.plan, row)) {
      batch.was_last = true;
      break;
    }
    const std::size_t size = row.document.bytes().size();
    if (size > bson::kMaxCarrierSize) {
      Fail(Code::kBSONObjectTooLarge, "a result has {} bytes, too many for a document", size);
    }
    if (documents.pushed() > 0 && documents.size_bytes() + size > bson::kMaxDocumentSize) {
      cursor.left_over = row.document.bytes();
      break;
    }
    documents.Push(row.document);
    batch.was_last = cursor.remaining && --*cursor.remaining == 0;
  }
}

void NoteTimeLeft(Cursor& cursor, const Request& request) {
  if (request.deadline) cursor.time_left = *request.deadline - request.state.clock.Now();
}

}  // namespace

Cursors::Id Cursors::Keep(std::unique_ptr<Cursor> cursor, Time now) {
  Id id = 0;
  while (id == 0 || entries_.contains(id)) id = static_cast<Id>(random_.Next() >> 1);
  entries_[id] = {std::move(cursor), now};
  return id;
}

std::unique_ptr<Cursor> Cursors::Borrow(Id id, std::string_view full_name) {
  const auto entry = entries_.find(id);
  if (entry == entries_.end()) Fail(Code::kCursorNotFound, "cursor id {} not found", id);
  std::unique_ptr<Cursor>& cursor = entry->second.cursor;
  if (cursor == nullptr) Fail(Code::kCursorInUse, "cursor id {} is already in use", id);
  if (cursor->FullName() != full_name) {
    Fail(Code::kUnauthorized, "cursor id {} does not belong to {}", id, full_name);
  }
  return std::move(cursor);
}

bool Cursors::GiveBack(Id id, std::unique_ptr<Cursor> cursor, Time now) {
  const auto entry = entries_.find(id);
  if (entry != entries_.end()) entry->second = {std::move(cursor), now};
  return entry != entries_.end();
}

void Cursors::KillIdle(Time now) {
  std::erase_if(entries_, [now](const auto& entry) {
    const auto& [cursor, last_used] = entry.second;
    return cursor != nullptr && cursor->times_out && now - last_used > kIdleLimit;
  });
}

Task ReplyWithCursor(Request& request, std::unique_ptr<Cursor> cursor, FirstBatch first) {
  bson::Builder reply = request.reply.OpenDocument("cursor");
  Batch batch{first.size};
  co_await FillBatch(*cursor, reply, "firstBatch", batch);
  const std::string full_name = cursor->FullName();
  Cursors::Id id = 0;
  if (!batch.was_last && !first.is_only) {
    NoteTimeLeft(*cursor, request);
    id = request.state.cursors.Keep(std::move(cursor), request.now);
  }
  reply.Add("id", id).Add("ns", full_name);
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
  Batch batch{arguments.TakeCount("batchSize")};
  if (batch.size == 0) batch.size.reset();
  arguments.Finish();

  Cursors& cursors = request.state.cursors;
  std::unique_ptr<Cursor> cursor = cursors.Borrow(id, full_name);
  // Unless it is given back the cursor ends: with its last batch, an error, or its client.
  const auto kill = [id](Cursors* owner) { owner->Kill(id); };
  std::unique_ptr<Cursors, decltype(kill)> ending(&cursors, kill);
  if (cursor->time_left) request.deadline = request.now + *cursor->time_left;

  bson::Builder reply = request.reply.OpenDocument("cursor");
  co_await FillBatch(*cursor, reply, "nextBatch", batch);
  if (!batch.was_last) {
    NoteTimeLeft(*cursor, request);
    if (!ending.release()->GiveBack(id, std::move(cursor), request.now)) {
      Fail(Code::kCursorKilled, "cursor id {} was killed", id);
    }
  }
  reply.Add("id", batch.was_last ? 0 : id).Add("ns", full_name);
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
  request.reply.Add("cursorsKilled", killed.FinishArray())
      .Add("cursorsNotFound", not_found.FinishArray())
      .Add("cursorsAlive", bson::Value::Array({}))
      .Add("cursorsUnknown", bson::Value::Array({}));
}

}  // namespace gemel::document
