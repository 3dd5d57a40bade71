#include "document_layer/commands/request.h"

#include "base/random.h"
#include "document_layer/aggregate/expression.h"
#include "document_layer/collections/views.h"
#include "document_layer/error.h"
#include "document_layer/query/collation.h"
#include "document_layer/store/transaction.h"
#include "document_layer/table.h"

namespace gemel::document {

State::State(storage::Engine& engine, const Clock& clock, Random& random,
             const ServerOptions& options)
    : engine(engine),
      clock(clock),
      random(random),
      options(options),
      started(clock.Now()),
      script_pool(clock, options.script_program),
      store(engine),
      oplog(store, clock, options.oplog_mebibytes << 20),
      catalog(store, oplog, random, [this] { return NewContext(this->clock.Now()); }),
      writer(store, catalog, oplog, budget, clock, random),
      sessions(store),
      cursors(random),
      topology(random.Bytes(bson::kObjectIdSize)),
      fail_point(random) {}

void Request::Enter(std::shared_ptr<Transaction> view) {
  transaction = std::move(view);
  transaction->CheckStillReadable();
  state.store.Enter(transaction.get());
}

bson::Value Request::SnapshotTime() const {
  const bool is_snapshot = transaction != nullptr && transaction->is_named_snapshot();
  return is_snapshot ? TimestampValue(transaction->time()) : bson::Value();
}

std::string_view Request::CollectionName() const {
  if (!command.value.is_string()) {
    const bool is_summary = command.name == "count" || command.name == "distinct";
    Fail(is_summary ? Code::kInvalidNamespace : Code::kTypeMismatch,
         "{} takes the name of a collection, not {}", command.name, command.value.type_name());
  }
  CheckCollectionName(command.value.string());
  return command.value.string();
}

std::shared_ptr<Collection> Request::FindCollection() const {
  return state.catalog.Find(database, CollectionName());
}

std::shared_ptr<Collection> Request::RequireCollection() const {
  std::shared_ptr<Collection> collection = FindCollection();
  if (collection == nullptr) {
    state.catalog.RefuseView(database, CollectionName());
    Fail(Code::kNamespaceNotFound, "ns does not exist: {}.{}", database, CollectionName());
  }
  return collection;
}

std::vector<bson::Document> Request::TakeDocuments(std::string_view name) {
  std::vector<bson::Document> documents;
  if (const DocumentSequence* sequence = FindRow(message.sequences, name)) {
    for (std::string_view rest = sequence->documents; !rest.empty();) {
      rest.remove_prefix(documents.emplace_back(rest).bytes().size());
    }
    return documents;
  }
  for (const bson::Value element : arguments.Require(name, bson::Type::kArray).elements()) {
    if (!element.is_document()) {
      Fail(Code::kTypeMismatch, "'{}.{}' must hold only documents", command.name, name);
    }
    documents.push_back(element.document());
  }
  return documents;
}

Context Request::NewContext(const Collection* collection, bson::Document collation) const {
  Context context = state.NewContext(routed_at.value_or(now));
  context.request = message.bytes;
  context.database = database;
  context.validation = validation;
  context.horizon = horizon;
  if (!collation.empty()) {
    context.collation = ParseCollation(collation);
  } else if (collection != nullptr) {
    context.collation = collection->collation;
  }
  return context;
}

std::unique_ptr<Cursor> Request::NewCursor(const Collection* collection) {
  auto cursor =
      std::make_unique<Cursor>(NewContext(collection, arguments.TakeDocument("collation")));
  if (command.value.is_string()) cursor->collection_name = command.value.string();
  if (collection == nullptr && arguments.TakeDocument("collation").empty()) {
    cursor->context.collation = ResolveView(cursor->collection_name, cursor->context).collation;
  }
  DefineVariables(arguments.TakeDocument("let"), cursor->context);
  return cursor;
}

void Request::RequireAdminDatabase() const {
  if (database == "admin") return;
  Fail(Code::kUnauthorized, "{} may only be run against the admin database", command.name);
}

}  // namespace gemel::document
