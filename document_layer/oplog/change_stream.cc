#include "document_layer/oplog/change_stream.h"

#include <algorithm>

#include "document_layer/aggregate/pipeline.h"
#include "document_layer/arguments.h"
#include "document_layer/error.h"
#include "document_layer/oplog/change_events.h"

namespace gemel::document {
namespace {

using bson::Document;
using bson::Type;
using bson::Value;
using Image = StreamOptions::Image;
using Kind = StreamPosition::Kind;

/// Each looks at one event at a time.
constexpr std::string_view kAllowedStages[] = {"$match", "$project",     "$addFields",   "$set",
                                               "$unset", "$replaceRoot", "$replaceWith", "$redact"};

constexpr std::size_t kBytesPerStep = 1024;

class EventSource final : public Stage {
 public:
  EventSource(const StreamOptions& options, Oplog& oplog, Tail& tail, Context& context)
      : Stage("$changeStream"),
        oplog_(oplog),
        tail_(tail),
        position_(*tail.position),
        context_(context),
        events_(options, oplog, context) {
    if (position_.kind != Kind::kHighWater) ResumeWithinEntry();
  }

 private:
  Pull Produce(Row& row) override {
    if (has_ended_) return Pull::kEnd;
    while (!context_.budget.spent()) {
      if (std::exchange(must_invalidate_, false)) {
        has_ended_ = true;
        position_.kind = Kind::kInvalidate;
        row.document = events_.MakeInvalidate(CurrentChange());
        return Pull::kRow;
      }
      if (next_operation_ == operations_.size() && !TakeNextEntry()) {
        tail_.is_caught_up = true;
        break;
      }
      context_.budget.Spend();
      position_ = {entry_time_, next_operation_++};
      if (CurrentChange().operation.Get("fromMigrate").IsTrue()) continue;
      if (const std::optional<Document> event = events_.Make(CurrentChange())) {
        must_invalidate_ = events_.Invalidates(CurrentChange());
        row.document = *event;
        return Pull::kRow;
      }
    }
    return Pull::kYield;
  }

  LoggedChange CurrentChange() const {
    return {Document(entry_), operations_[position_.operation], position_};
  }

  void CheckOplogReaches(Timestamp first_needed) {
    if (first_needed > oplog_.dropped_through() || oplog_.dropped_through() == 0) return;
    Fail(Code::kChangeStreamHistoryLost, "the oplog no longer reaches back to the stream's place");
  }

  bool TakeNextEntry() {
    const Timestamp committed = oplog_.committed();
    if (position_.time < committed) {
      CheckOplogReaches(position_.time + 1);
      if (!scan_) scan_.emplace(context_.store, RecordsFrom(kOplogId, position_.time + 1));
      if (scan_->Next() && RecordOfKey(scan_->key()) <= committed) {
        Keep(RecordOfKey(scan_->key()), Document(scan_->value()));
        return true;
      }
    }
    scan_.reset();
    // An empty oplog has a time all the same.
    if (position_.time < committed) position_ = StreamPosition::After(committed);
    return false;
  }

  /// A transaction's entry may take many turns, so it is copied.
  void Keep(Timestamp time, Document stored) {
    const Document entry(entry_.assign(stored.bytes()));
    context_.budget.Spend(entry_.size() / kBytesPerStep);
    entry_time_ = time;
    next_operation_ = 0;
    operations_.clear();
    const bson::Field command = entry.Get("o").document().First();
    if (command.name != "applyOps" || entry.Get("op").string() != OplogEntry::kCommand) {
      return operations_.push_back(entry);
    }
    for (const Value operation : command.value.elements()) {
      operations_.push_back(operation.document());
    }
  }

  void ResumeWithinEntry() {
    CheckOplogReaches(position_.time);
    if (const auto entry = oplog_.EntryAt(position_.time)) Keep(position_.time, *entry);
    if (position_.operation >= operations_.size()) {
      Fail(Code::kChangeStreamFatalError, "the oplog has no event with this resume token");
    }
    next_operation_ = position_.operation + 1;
    must_invalidate_ = position_.kind == Kind::kEvent && events_.Invalidates(CurrentChange());
  }

  Oplog& oplog_;
  Tail& tail_;
  StreamPosition& position_;
  Context& context_;
  EventMaker events_;

  std::optional<Scan> scan_;
  std::string entry_;
  Timestamp entry_time_ = 0;
  std::vector<Document> operations_;
  std::uint32_t next_operation_ = 0;
  bool must_invalidate_ = false;
  bool has_ended_ = false;
};

/// Runs the client's stages, and checks that they leave each event its token.
class ClientStages final : public Stage {
 public:
  ClientStages(StagePtr events, Document stages, const Tail& tail, Context& context)
      : Stage(""),
        pipeline_(stages, Pipeline::Place::kFacet, "", context),
        rows_(pipeline_.OpenOn(std::move(events))),
        tail_(tail) {}

  void Explain(bson::Builder& out, bool with_counts) const override {
    rows_->Explain(out, with_counts);
  }

 private:
  Pull Produce(Row& row) override {
    const Pull pull = rows_->Next(row);
    if (pull != Pull::kRow) return pull;
    expected_.clear();
    bson::Builder expected(expected_);
    tail_.position->AddToken("_id", expected);
    CheckKeepsToken(row.document, expected.Finish().First().value);
    return pull;
  }

  Pipeline pipeline_;
  StagePtr rows_;
  const Tail& tail_;
  std::string expected_;
};

Image TakeImage(Arguments& arguments, std::string_view name, bool is_after) {
  const Value written = arguments.Take(name, Type::kString);
  if (written.missing() || written.string() == (is_after ? "default" : "off")) return Image::kNone;
  if (written.string() == "whenAvailable") return Image::kIfKept;
  if (written.string() == "required") return Image::kRequired;
  if (written.string() == "updateLookup" && is_after) return Image::kLookedUp;
  Fail(Code::kBadValue, "{} cannot be '{}'", name, written.string());
}

StreamOptions TakeOptions(Arguments& arguments, std::string_view database,
                          std::string_view collection) {
  const bool watches_all = arguments.TakeBool("allChangesForCluster");
  if (watches_all && (database != "admin" || !collection.empty())) {
    Fail(Code::kInvalidOptions,
         "allChangesForCluster needs {{aggregate: 1}} on the admin database");
  }
  const bool is_internal = database == "admin" || database == "config" || database == "local" ||
                           collection.starts_with("system.");
  if (is_internal && !watches_all) {
    Fail(Code::kInvalidNamespace, "an internal database or collection cannot be watched");
  }
  for (const std::string_view name : {"showSystemEvents", "showRawUpdateDescription"}) {
    arguments.Refuse(name);
  }
  return {.database = watches_all ? "" : database,
          .collection = collection,
          .after = TakeImage(arguments, "fullDocument", true),
          .before = TakeImage(arguments, "fullDocumentBeforeChange", false),
          .is_expanded = arguments.TakeBool("showExpandedEvents")};
}

StreamPosition TakeStart(Arguments& arguments, Oplog& oplog) {
  const Value resume_after = arguments.Take("resumeAfter", Type::kDocument);
  const Value start_after = arguments.Take("startAfter", Type::kDocument);
  const Value time = arguments.Take("startAtOperationTime", Type::kTimestamp);
  if (!resume_after.missing() && !start_after.missing()) {
    Fail(Location(50865), "resumeAfter cannot go with startAfter");
  }
  const Value token = resume_after.missing() ? start_after : resume_after;
  if (token.missing()) {
    return StreamPosition::After(time.missing() ? oplog.latest()
                                                : std::max<Timestamp>(time.timestamp(), 1) - 1);
  }
  if (!time.missing()) Fail(Location(40674), "a token cannot go with startAtOperationTime");
  const StreamPosition position = StreamPosition::Parse(token.document());
  if (position.kind == Kind::kInvalidate && start_after.missing()) {
    Fail(Code::kInvalidResumeToken, "only startAfter can go on after an invalidate");
  }
  return position;
}

}  // namespace

Document LaterStages(Document stages, Context& context) {
  bson::Builder later(context.constants.NewBuffer());
  for (auto stage = ++stages.begin(); stage != stages.end(); ++stage) {
    const Value written = (*stage).value;
    later.Push(written);
    const std::string_view name = written.is_document() ? written.document().First().name : "";
    // Compiling says what is wrong with any stage that does not exist.
    if (name != "$changeStream" && std::ranges::count(kAllowedStages, name) == 0 &&
        std::ranges::count(StageNames(), name) > 0) {
      Fail(Code::kIllegalOperation, "a change stream cannot use {}", name);
    }
  }
  return later.Finish();
}

void CheckKeepsToken(Document event, Value token) {
  if (event.Get("_id").IsIdenticalTo(token)) return;
  Fail(Code::kChangeStreamFatalError, "the pipeline changed an event's _id, its resume token");
}

StagePtr PlanChangeStream(Document stages, std::string_view collection, Oplog& oplog, Tail& tail,
                          Context& context) {
  const Document first = stages.First().value.document();
  if (first.CountFields() != 1) Fail(Location(40323), "a stage must have one field");
  if (!first.First().value.is_document()) Fail(Location(6188500), "$changeStream takes a document");
  Arguments arguments(first.First().value.document(), "$changeStream");
  const StreamOptions options = TakeOptions(arguments, context.database, collection);
  tail.awaits_rows = true;
  tail.position = TakeStart(arguments, oplog);
  arguments.Finish();

  const Document later = LaterStages(stages, context);
  StagePtr events = std::make_unique<EventSource>(options, oplog, tail, context);
  if (later.empty()) return events;
  return std::make_unique<ClientStages>(std::move(events), later, tail, context);
}

}  // namespace gemel::document
