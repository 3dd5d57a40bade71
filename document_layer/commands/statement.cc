#include "document_layer/commands/statement.h"

#include <algorithm>
#include <unordered_set>

#include "document_layer/aggregate/expression.h"
#include "document_layer/collections/time_series.h"
#include "document_layer/commands/retries.h"
#include "document_layer/oplog/delta.h"
#include "document_layer/plan/horizon.h"
#include "document_layer/plan/planner.h"
#include "document_layer/plan/stages.h"
#include "document_layer/script/ask_ahead.h"
#include "document_layer/session/error_labels.h"
#include "document_layer/update/update.h"

namespace gemel::document {
namespace {

using bson::Document;

using Image = Statement::Image;

bool UsesExpr(const Condition& filter) {
  return filter.name == "$expr" || std::ranges::any_of(filter.children, UsesExpr);
}

std::shared_ptr<Query> CompileSearch(const Statement& statement, Context& context) {
  context.database = statement.database;
  DefineVariables(statement.let, context);
  auto query = std::make_shared<Query>(statement.filter, context);
  if (statement.upsert && UsesExpr(query->filter)) {
    Fail(Code::kQueryFeatureNotAllowed, "the filter of an upsert cannot use $expr");
  }
  query->hint = statement.hint;
  if (!statement.sort.Get("$natural").missing()) {
    query->hint = statement.sort;
  } else if (!statement.sort.empty()) {
    query->sort = SortOrder(statement.sort, context);
    query->limit = 1;
  }
  return query;
}

void DefineConstants(const Statement& statement, Context& context) {
  if (statement.constants.missing()) return;
  if (!statement.update.is_array()) Fail(Location(51198), "only a pipeline can have constants");
  for (const bson::Field& constant : statement.constants.document()) {
    CheckVariableName(constant.name);
    context.variables.DeclareConstant(constant.name, constant.value);
  }
}

/// A statement under way.
class Execution {
 public:
  Execution(Request& request, const Statement& statement, std::size_t position, Outcome& outcome)
      : oplog_(request.state.oplog),
        retry_(request, position),
        statement_(statement),
        outcome_(outcome),
        collection_(request.state.catalog.Find(statement.database, statement.collection)),
        context_(request.NewContext(collection_.get(), statement.collation)),
        query_(CompileSearch(statement, context_)) {
    if (collection_ == nullptr) {
      context_.catalog.RefuseView(statement.database, statement.collection);
    }
    if (!statement.update.missing()) {
      if (collection_ != nullptr && collection_->is_time_series) {
        CheckTimeSeriesUpdate(*collection_, query_->filter, statement.update, statement.multi,
                              statement.upsert);
      }
      DefineConstants(statement, context_);
      update_ = ParseUpdate(statement.update, statement.array_filters, context_,
                            KeepsBlankTimestamps(request));
      if (statement.multi && update_->is_replacement()) {
        Fail(Code::kFailedToParse, "a replacement cannot be applied to many documents");
      }
      if (!update_->is_replacement()) delta_.emplace(statement.update);
    }
    if (statement.multi && retry_.is_possible()) {
      Fail(Code::kInvalidOptions, "a write to many documents cannot be retryable");
    }
    if (!statement.projection.empty()) {
      projection_.emplace(Projection::ForFind(statement.projection, query_->filter, context_));
    }
  }

  StagePtr Plan() {
    StagePtr rows = PlanQuery(query_, collection_, context_);
    if (context_.scripts == nullptr) return rows;
    if (statement_.update.is_array()) {
      const auto rehearsal = [this](Document row) { update_->Apply(row, query_->filter); };
      rows = script::AskAhead(std::move(rows), rehearsal, context_);
    }
    return script::Refresh(std::move(rows), *query_, collection_, context_);
  }

  /// A sort hands on a copy, which another client may have outdated while the sort was yielding.
  bool IsStale(Row& row) {
    if (query_->sort.empty()) return false;
    collection_->CheckStillExists();
    row.document = context_.constants.Keep(row.document).document();  // Get may end its view.
    std::string buffer;
    const auto record = context_.store.Get(RecordKey(collection_->id, row.record));
    return !record || collection_->Decode(*record, buffer).bytes() != row.document.bytes();
  }

  /// If an earlier attempt has made the change, reports that instead and returns true.
  bool Recall() {
    const std::optional<Timestamp> time = retry_.FindEarlierWrite();
    if (!time) return false;
    const std::optional<Document> stored = oplog_.EntryAt(*time);
    if (!stored) Fail(Code::kIncompleteTransactionHistory, "the oplog no longer has this write");
    const Document entry = context_.constants.Keep(*stored).document();
    const Document object = entry.Get("o").document();
    const std::string_view kind = entry.Get("op").string();
    if (kind == OplogEntry::kInsert) {
      ReportUpsert(object);
      return true;
    }
    outcome_.matched = 1;
    outcome_.modified = kind == OplogEntry::kUpdate ? 1 : 0;
    if (statement_.image == Image::kNone) return true;
    const std::optional<Document> before = oplog_.PreImageAt(*time, 0);
    if (!before) Fail(Code::kIncompleteTransactionHistory, "this is not the write that was made");
    const bool wants_after = statement_.image == Image::kAfter && kind == OplogEntry::kUpdate;
    const std::string image =
        wants_after ? ApplyLoggedUpdate(*before, object) : std::string(before->bytes());
    KeepImage(Document(image));
    return true;
  }

  /// Does `write`, and returns false instead if an open transaction is in its way.
  template <class Write>
  bool Try(const Write& write) {
    try {
      write();
      return true;
    } catch (const Error& error) {
      if (!context_.writer.MustWaitAfter(error)) throw;
      outcome_.image.clear();
      return false;
    }
  }

  void Change(const Row& row) {
    // An update can move a document ahead in the very index that is being scanned.
    const bool may_recur = statement_.multi && update_ != nullptr;
    if (may_recur && changed_.contains(row.record)) return;
    if (statement_.image == Image::kBefore) KeepImage(row.document);
    WriteNote note = retry_.note();
    note.keeps_pre_image = retry_.is_possible() && statement_.image != Image::kNone;
    if (update_ == nullptr) {
      context_.writer.Remove(*collection_, row.record, row.document, note);
      retry_.NoteWritten();
    } else {
      const auto [after, modified] = update_->Apply(row.document, query_->filter);
      if (statement_.image == Image::kAfter) KeepImage(after);
      if (modified) {
        if (StaysHere(&row.document, after)) {
          note.delta = delta_ ? &*delta_ : nullptr;
          context_.writer.Replace(*collection_, row.record, row.document, after,
                                  context_.validation, note);
        } else {
          context_.writer.Remove(*collection_, row.record, row.document, note);
        }
        retry_.NoteWritten();
        ++outcome_.modified;
      }
    }
    if (may_recur) changed_.insert(row.record);
    ++outcome_.matched;
  }

  void Upsert() {
    const Document created = update_->MakeNew(query_->filter);
    if (created.bytes().size() > bson::kMaxDocumentSize) {
      Fail(Location(17420), "the document to upsert has over {} bytes", bson::kMaxDocumentSize);
    }
    collection_ = context_.catalog.FindOrCreate(statement_.database, statement_.collection);
    if (!StaysHere(nullptr, created)) Unsupported("an upsert whose shard key cannot be foreseen");
    ReportUpsert(context_.writer.Insert(*collection_, created, context_.validation, retry_.note()));
    retry_.NoteWritten();
  }

 private:
  bool StaysHere(const Document* before, Document after) const {
    const Horizon* horizon = context_.horizon.get();
    return horizon == nullptr || !horizon->keeps_updated ||
           horizon->keeps_updated(before, after, statement_.multi);
  }

  void ReportUpsert(Document stored) {
    outcome_.upserted_id.Assign(stored.First().value);
    if (statement_.image == Image::kAfter) KeepImage(stored);
  }

  void KeepImage(Document document) {
    outcome_.image = (projection_ ? projection_->Apply(document) : document).bytes();
  }

  const Oplog& oplog_;
  Retry retry_;
  const Statement& statement_;
  Outcome& outcome_;
  std::shared_ptr<Collection> collection_;
  Context context_;
  std::shared_ptr<Query> query_;
  std::unique_ptr<Update> update_;
  std::optional<DeltaMaker> delta_;
  std::optional<Projection> projection_;
  std::unordered_set<RecordId> changed_;
};

}  // namespace

void Statement::TakeSearchOptions(Arguments& arguments) {
  collation = arguments.TakeDocument("collation");
  hint = arguments.Take("hint");
}

void Statement::TakeUpdate(Arguments& arguments, std::string_view name) {
  update = arguments.Require(name);
  if (!update.is_document() && !update.is_array()) {
    Fail(Code::kFailedToParse, "an update must be a document or a pipeline");
  }
  array_filters = arguments.Take("arrayFilters", bson::Type::kArray);
}

/// A document that a transaction has written is passed over, and once some transaction has ended
/// the search runs again. So the statement acts on what that transaction leaves behind.
Task RunStatement(Request& request, const Statement& statement, std::size_t position,
                  Outcome& outcome) {
  Execution execution(request, statement, position, outcome);
  if (execution.Recall()) co_return;
  State& state = request.state;
  for (;;) {
    const std::uint64_t ended_before = state.store.released().count();
    bool is_done = true;
    StagePtr plan = execution.Plan();
    for (Row row; co_await NextRow(*plan, row);) {
      if (execution.IsStale(row)) {
        plan = execution.Plan();
        continue;
      }
      is_done &= execution.Try([&] { execution.Change(row); });
      if (!statement.multi) break;
    }
    if (is_done && outcome.matched == 0 && statement.upsert) {
      is_done = execution.Try([&] { execution.Upsert(); });
    }
    if (is_done) co_return;
    if (state.store.released().count() == ended_before) state.writer.AwaitTransaction();
    co_await YieldIfSpent(state.budget);
  }
}

bool TryInsert(Request& request, Collection& collection, Document document, std::size_t position) {
  Retry retry(request, position);
  if (retry.FindEarlierWrite()) return true;
  Writer& writer = request.state.writer;
  try {
    writer.Insert(collection, document, request.validation, retry.note());
  } catch (const Error& error) {
    if (!writer.MustWaitAfter(error)) throw;
    writer.AwaitTransaction();
    return false;
  }
  retry.NoteWritten();
  return true;
}

bool GoesOnAfter(const Error& error, Request& request, bool is_ordered) {
  if (!request.options.is_in_transaction) return !is_ordered;
  if (!LabelOf(error.code(), Attempt::kInTransaction).empty()) throw;
  request.session->Abort();
  return false;
}

std::unique_ptr<Cursor> PlanStatement(const Request& request, const Statement& statement) {
  const auto collection = request.state.catalog.Find(statement.database, statement.collection);
  auto cursor = std::make_unique<Cursor>(request.NewContext(collection.get(), statement.collation));
  cursor->collection_name = statement.collection;
  const std::shared_ptr<Query> query = CompileSearch(statement, cursor->context);
  if (!statement.multi) query->limit = 1;
  cursor->plan = MakeTransform(PlanQuery(query, collection, cursor->context),
                               statement.update.missing() ? "DELETE" : "UPDATE", std::identity());
  return cursor;
}

std::vector<Document> TakeBatch(Request& request, std::string_view name) {
  for (const DocumentSequence& sequence : request.message.sequences) {
    if (sequence.name == name || (name == "ops" && sequence.name == "nsInfo")) continue;
    Fail(Code::kIDLUnknownField, "'{}.{}' is an unknown field", request.command.name,
         sequence.name);
  }
  std::vector<Document> batch = request.TakeDocuments(name);
  if (batch.empty() || batch.size() > kMaxWritesInBatch) {
    Fail(Code::kInvalidLength, "a batch must have from 1 to {} writes, not {}", kMaxWritesInBatch,
         batch.size());
  }
  Traffic& traffic = request.state.traffic;
  if (name == "documents") traffic.inserts += std::ssize(batch);
  if (name == "updates") traffic.updates += std::ssize(batch);
  if (name == "deletes") traffic.deletes += std::ssize(batch);
  request.TakeValidation();
  request.arguments.TakeBool(kBlankTimestampsOption);
  return batch;
}

void WriteErrorWriter::Write(const Error& error, bson::Builder& out) {
  constexpr std::size_t kMaxBytes = 1 << 20;
  const bool has_room = bytes_written_ < kMaxBytes;
  out.Add("code", static_cast<std::int32_t>(error.code()))
      .Add("errmsg", has_room ? error.what() : "");
  if (has_room && !error.details().empty()) out.AddFieldsOf(Document(error.details()));
  bytes_written_ += out.size_bytes();
}

}  // namespace gemel::document
