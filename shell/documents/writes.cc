// The methods of a collection that write.
#include <array>
#include <map>

#include "document_layer/table.h"
#include "shell/documents/call.h"
#include "shell/mistake.h"

namespace gemel::shell {
namespace {

using bson::Value;

// A command carries at most 16 MiB, and so does a document.
constexpr std::size_t kMostBatchBytes = bson::kMaxDocumentSize;
constexpr std::size_t kMostBatchWrites = 100'000;

/// These belong to the command. Any other option belongs to its one statement.
constexpr std::string_view kCommandOptions[] = {
    "writeConcern", "bypassDocumentValidation", "let", "comment", "maxTimeMS", "ordered"};

Bson WriteCommand(const Call& call, std::string_view verb, const Bson& statement,
                  const Bson& options) {
  Bson command = Doc({{verb, call.collection().name},
                      {std::string(verb) + 's',
                       ArrayOf({Joined(statement, options.Without(kCommandOptions).view())})}});
  for (const std::string_view name : kCommandOptions) {
    command = command.With({{name, options.Get(name)}});
  }
  return command;
}

Bson WithId(Call& call, Value document) {
  if (!document.is_document()) call.Refuse(0, "only documents can be inserted");
  if (!document.document().Get("_id").is_nullish()) return Bson(document.document());
  return Joined(Doc("_id", call.world.ids.Next().get()),
                Bson(document.document()).With({{"_id", {}}}).view());
}

/// Returns their ids, by position.
Bson InsertAll(Call& call, const Bson& documents) {
  if (call.collection().verbosity) {
    throw InvalidInput(call.offset, "an insert has no plan to explain");
  }
  std::vector<Bson> whole;
  std::string ids;
  bson::Builder by_position(ids);
  for (const Value document : ElementsIn(documents)) {
    by_position.Push(whole.emplace_back(WithId(call, document)).Get("_id"));
  }
  by_position.Finish();

  const Bson all = ArrayOf(whole);
  if (whole.empty()) call.Refuse(0, "there is no document to insert");
  if (whole.size() > kMostBatchWrites || all.view().bytes().size() > kMostBatchBytes) {
    call.Refuse(0, "one statement inserts at most 100,000 documents and 16 MiB",
                "load files with `gemel import`");
  }
  const Bson command = Doc({{"insert", call.collection().name}, {"documents", all}});
  call.world.link.Run(call.collection().database,
                      Joined(command, call.OptionalDocument(1, "options").view()));
  return Bson(std::move(ids));
}

Thing InsertOne(Call& call) {
  const Bson ids = InsertAll(call, ArrayOf({call.RequiredDocument(0, "a document")}));
  return ThingOf(Doc({{"acknowledged", true}, {"insertedId", ids.view().First().value}}));
}

Thing InsertMany(Call& call) {
  const Bson documents =
      call.name == "insert" && !call.At(0).is_array()
          ? ArrayOf({call.RequiredDocument(0, "a document")})
          : Bson(std::string(call.Required(0, bson::Type::kArray, "documents").content()),
                 bson::Type::kArray);
  return ThingOf(Doc({{"acknowledged", true}, {"insertedIds", InsertAll(call, documents)}}));
}

enum class Change { kOperators, kReplacement, kEither };

bool IsReplacement(Value change) {
  return change.is_document() && !change.document().First().name.starts_with('$');
}

/// The second argument. A server would take either kind, so it is here that a slip is caught which
/// would wipe a document.
Value ChangeIn(const Call& call, Change expected) {
  const Value change =
      call.Required(1, expected == Change::kReplacement ? "a document" : "an update");
  if (expected == Change::kOperators && IsReplacement(change)) {
    call.Refuse(1, "an update needs operators, such as $set",
                "replaceOne replaces a whole document");
  }
  if (expected == Change::kReplacement && !IsReplacement(change)) {
    call.Refuse(1, "a replacement is a document without operators");
  }
  return change;
}

Thing RunUpdate(Call& call, const Bson& statement, const Bson& options) {
  return RunOrExplain(
      call, call.collection(), WriteCommand(call, "update", statement, options),
      [](const Bson& reply) {
        const Value made = DocumentIn(DocumentIn(reply.Get("upserted")).First().value).Get("_id");
        const int upserted = made.missing() ? 0 : 1;
        return ThingOf(Doc({{"acknowledged", true},
                            {"insertedId", made.missing() ? Value::Null() : made},
                            {"matchedCount", Value::Integer(NumberIn(reply.Get("n")) - upserted)},
                            {"modifiedCount", Value::Integer(NumberIn(reply.Get("nModified")))},
                            {"upsertedCount", upserted}}));
      });
}

template <Change kExpected, bool kMany>
Thing Update(Call& call) {
  const Bson filter = call.RequiredDocument(0, "a filter");
  return RunUpdate(call, Doc({{"q", filter}, {"u", ChangeIn(call, kExpected)}, {"multi", kMany}}),
                   call.OptionalDocument(2, "options"));
}

// Older notes use these two as the `mongo` shell had them.

Thing OldUpdate(Call& call) {
  const Bson filter = call.RequiredDocument(0, "a filter");
  const Value change = ChangeIn(call, Change::kEither);
  if (IsReplacement(change)) {
    call.outcome.warnings.emplace_back(
        "an update without operators replaces the whole document. mongosh wants replaceOne for "
        "that");
  }
  if (call.At(2).is_document() && call.arguments.size() > 3) {
    call.Refuse(3, "put multi among the options");
  }
  const Bson options = call.At(2).is_document()
                           ? Bson(call.At(2).document())
                           : Doc({{"upsert", call.At(2).IsTrue()}, {"multi", call.At(3).IsTrue()}});
  return RunUpdate(call, Doc({{"q", filter}, {"u", change}}), options);
}

Thing Save(Call& call) {
  call.outcome.warnings.emplace_back("mongosh has no save. It wants insertOne or replaceOne");
  const Bson document = call.RequiredDocument(0, "a document");
  if (document.Get("_id").missing()) return InsertOne(call);
  return RunUpdate(call,
                   Doc({{"q", Doc("_id", document.Get("_id"))}, {"u", document}, {"upsert", true}}),
                   call.OptionalDocument(1, "options"));
}

Thing RunDelete(Call& call, bool is_just_one, const Bson& options) {
  const Bson statement = Doc({{"q", call.RequiredDocument(0, "a filter, which is {} for all")},
                              {"limit", is_just_one ? 1 : 0}});
  return RunOrExplain(
      call, call.collection(), WriteCommand(call, "delete", statement, options),
      [](const Bson& reply) {
        return ThingOf(Doc(
            {{"acknowledged", true}, {"deletedCount", Value::Integer(NumberIn(reply.Get("n")))}}));
      });
}

template <bool kJustOne>
Thing Delete(Call& call) {
  return RunDelete(call, kJustOne, call.OptionalDocument(1, "options"));
}

Thing Remove(Call& call) {
  if (!call.At(1).is_document()) return RunDelete(call, call.At(1).IsTrue(), {});
  const Bson options(call.At(1).document());
  return RunDelete(call, options.Get("justOne").IsTrue(), options.With({{"justOne", {}}}));
}

Thing RunFindAndModify(Call& call, const Bson& fields) {
  return RunOrExplain(call, call.collection(),
                      Joined(Doc("findAndModify", call.collection().name), fields.view()),
                      [](const Bson& reply) { return ThingOf(reply.Get("value")); });
}

Thing FindOneAnd(Call& call, const Bson& change, const Bson& options) {
  constexpr std::string_view kRenamed[] = {"projection", "returnDocument", "returnNewDocument"};
  const Value moment = options.Get("returnDocument");
  if (!moment.missing() && StringIn(moment) != "before" && StringIn(moment) != "after") {
    call.Refuse(call.arguments.size() - 1, "returnDocument is 'before' or 'after'");
  }
  const bool wants_new =
      moment.missing() ? options.Get("returnNewDocument").IsTrue() : StringIn(moment) == "after";
  const Bson fields = change.With({{"query", call.RequiredDocument(0, "a filter")},
                                   {"fields", options.Get("projection")},
                                   {"new", OnlyIf(wants_new, true)}});
  return RunFindAndModify(call, Joined(fields, options.Without(kRenamed).view()));
}

template <Change kExpected>
Thing FindOneAndChange(Call& call) {
  return FindOneAnd(call, Doc("update", ChangeIn(call, kExpected)),
                    call.OptionalDocument(2, "options"));
}

Thing FindOneAndDelete(Call& call) {
  return FindOneAnd(call, Doc("remove", true), call.OptionalDocument(1, "options"));
}

/// One kind of operation in a bulkWrite: the method of that name, with its arguments in fields.
struct BulkKind {
  std::string_view name;
  std::array<std::string_view, 2> arguments;
  Thing (*run)(Call&);
};

constexpr BulkKind kBulkKinds[] = {
    {"deleteMany", {"filter"}, Delete<false>},
    {"deleteOne", {"filter"}, Delete<true>},
    {"insertOne", {"document"}, InsertOne},
    {"replaceOne", {"filter", "replacement"}, Update<Change::kReplacement, false>},
    {"updateMany", {"filter", "update"}, Update<Change::kOperators, true>},
    {"updateOne", {"filter", "update"}, Update<Change::kOperators, false>}};

Bson RunBulkOperation(Call& bulk, bson::Field operation, const Bson& options) {
  const BulkKind* kind = document::FindRow(kBulkKinds, operation.name);
  if (kind == nullptr) bulk.Refuse(0, fmt::format("there is no operation '{}'", operation.name));
  const Bson fields(DocumentIn(operation.value));
  const std::size_t offset = bulk.arguments.front().offset;
  Call call{bulk.world, bulk.outcome, std::string(kind->name), offset, bulk.receiver};
  for (const std::string_view name : kind->arguments) {
    if (!name.empty()) call.arguments.push_back({bson::OwnedValue(fields.Get(name)), offset});
  }
  call.arguments.push_back(
      {bson::OwnedValue(Joined(fields.Without(kind->arguments), options.view())), offset});
  return Bson(std::get<bson::OwnedValue>(kind->run(call)).get().document());
}

// A shortcut: each operation is a command of its own, so a malformed one is found only in its turn.
Thing BulkWrite(Call& call) {
  const Bson options = call.OptionalDocument(1, "options");
  if (call.collection().verbosity ||
      (!options.Get("ordered").missing() && !options.Get("ordered").IsTrue())) {
    throw NotSupported(call.offset, "a bulkWrite that is unordered or explained");
  }
  std::map<std::string, std::int64_t, std::less<>> counts;
  std::string inserted_bytes;
  std::string upserted_bytes;
  bson::Builder inserted(inserted_bytes);
  bson::Builder upserted(upserted_bytes);
  for (const bson::Field& entry : call.Required(0, bson::Type::kArray, "operations").document()) {
    const bson::Field operation = DocumentIn(entry.value).First();
    const Bson result = RunBulkOperation(call, operation, options);
    for (const bson::Field& figure : result.view()) {
      if (figure.name.ends_with("Count")) {
        counts[std::string(figure.name)] += NumberIn(figure.value);
      }
    }
    if (operation.name == "insertOne") inserted.Add(entry.name, result.Get("insertedId"));
    if (result.Get("upsertedCount").IsTrue()) upserted.Add(entry.name, result.Get("insertedId"));
  }
  const bson::Document inserted_ids = inserted.Finish();
  return ThingOf(Doc({{"acknowledged", true},
                      {"insertedCount", Value::Integer(inserted_ids.CountFields())},
                      {"insertedIds", inserted_ids},
                      {"matchedCount", Value::Integer(counts["matchedCount"])},
                      {"modifiedCount", Value::Integer(counts["modifiedCount"])},
                      {"deletedCount", Value::Integer(counts["deletedCount"])},
                      {"upsertedCount", Value::Integer(counts["upsertedCount"])},
                      {"upsertedIds", upserted.Finish()}}));
}

constexpr Method kCollectionWrites[] = {
    {"bulkWrite", 2, BulkWrite},
    {"deleteMany", 2, Delete<false>},
    {"deleteOne", 2, Delete<true>},
    {"findAndModify", 1,
     [](Call& call) { return RunFindAndModify(call, call.RequiredDocument(0, "its options")); }},
    {"findOneAndDelete", 2, FindOneAndDelete},
    {"findOneAndReplace", 3, FindOneAndChange<Change::kReplacement>},
    {"findOneAndUpdate", 3, FindOneAndChange<Change::kOperators>},
    {"insert", 2, InsertMany},
    {"insertMany", 2, InsertMany},
    {"insertOne", 2, InsertOne},
    {"remove", 2, Remove},
    {"replaceOne", 3, Update<Change::kReplacement, false>},
    {"save", 2, Save},
    {"update", 4, OldUpdate},
    {"updateMany", 3, Update<Change::kOperators, true>},
    {"updateOne", 3, Update<Change::kOperators, false>},
};

}  // namespace

std::span<const Method> CollectionWrites() { return kCollectionWrites; }

}  // namespace gemel::shell
