// The methods of a collection that read, and those of the cursors that they give.
#include "shell/documents/call.h"
#include "shell/mistake.h"

namespace gemel::shell {
namespace {

using bson::Value;

/// An ObjectId alone stands for a filter on _id.
Bson FilterAt(const Call& call, std::size_t position) {
  const Value given = call.At(position);
  return given.type() == bson::Type::kObjectId ? Doc("_id", given)
                                               : call.OptionalDocument(position, "a filter");
}

Value FirstIn(const Bson& reply) {
  return client::MongoClient::BatchOf(reply.view()).First().value;
}

Thing Find(Call& call) {
  const Bson projection = call.OptionalDocument(1, "a projection");
  const Bson command = Doc({{"find", call.collection().name},
                            {"filter", FilterAt(call, 0)},
                            {"projection", OnlyIf(!projection.empty(), projection)}});
  return Query{call.collection(), Joined(command, call.OptionalDocument(2, "options").view())};
}

Thing FindOne(Call& call) {
  const Bson command =
      std::get<Query>(Find(call)).command.With({{"limit", 1}, {"singleBatch", true}});
  return RunOrExplain(call, call.collection(), command, [](const Bson& reply) {
    return ThingOf(FirstIn(reply).missing() ? Value::Null() : FirstIn(reply));
  });
}

// The stages may also be given one by one, with no array and then no options.
Thing Aggregate(Call& call) {
  const bool has_array = call.At(0).is_array();
  if (has_array && call.arguments.size() > 2) {
    call.Refuse(2, "aggregate takes a pipeline and its options");
  }
  std::vector<Bson> stages;
  for (std::size_t i = 0; !has_array && i < call.arguments.size(); ++i) {
    stages.push_back(call.RequiredDocument(i, "a stage"));
  }
  const Bson options = has_array ? call.OptionalDocument(1, "options") : Bson();
  const Bson command = Doc({{"aggregate", call.collection().name},
                            {"pipeline", has_array ? call.At(0) : Value(ArrayOf(stages))},
                            {"cursor", Doc("batchSize", options.Get("batchSize"))}});
  Query query{call.collection(),
              Joined(command, options.With({{"batchSize", {}}, {"explain", {}}}).view())};
  if (options.Get("explain").IsTrue()) query.source.verbosity = "queryPlanner";
  return query;
}

Thing RunCount(Call& call, const CollectionName& collection, const Bson& fields) {
  return RunOrExplain(
      call, collection, Joined(Doc("count", collection.name), fields.view()),
      [](const Bson& reply) { return ThingOf(Value::Integer(NumberIn(reply.Get("n")))); });
}

Thing Count(Call& call) {
  return RunCount(
      call, call.collection(),
      Joined(Doc("query", FilterAt(call, 0)), call.OptionalDocument(1, "options").view()));
}

Thing EstimateCount(Call& call) {
  return RunCount(call, call.collection(), call.OptionalDocument(0, "options"));
}

// Unlike the count command, a pipeline never trusts stored totals and leaves out a shard's orphans.
Thing CountDocuments(Call& call) {
  const Bson options = call.OptionalDocument(1, "options");
  std::vector<Bson> stages{Doc("$match", FilterAt(call, 0))};
  if (options.Get("skip").IsTrue()) stages.push_back(Doc("$skip", options.Get("skip")));
  if (options.Get("limit").IsTrue()) stages.push_back(Doc("$limit", options.Get("limit")));
  stages.push_back(Doc("$count", "n"));
  const Bson command = Doc(
      {{"aggregate", call.collection().name}, {"pipeline", ArrayOf(stages)}, {"cursor", Bson()}});
  return RunOrExplain(
      call, call.collection(), Joined(command, options.With({{"skip", {}}, {"limit", {}}}).view()),
      [](const Bson& reply) {
        return ThingOf(Value::Integer(NumberIn(DocumentIn(FirstIn(reply)).Get("n"))));
      });
}

Thing Distinct(Call& call) {
  const Bson command = Doc({{"distinct", call.collection().name},
                            {"key", call.RequiredString(0, "the name of a field")},
                            {"query", FilterAt(call, 1)}});
  return RunOrExplain(call, call.collection(),
                      Joined(command, call.OptionalDocument(2, "options").view()),
                      [](const Bson& reply) { return ThingOf(reply.Get("values")); });
}

Thing MapReduce(Call& call) {
  const Bson command = Doc({{"mapReduce", call.collection().name},
                            {"map", call.Required(0, "a map function")},
                            {"reduce", call.Required(1, "a reduce function")}});
  const Bson options = call.At(2).is_string() ? Doc("out", call.At(2))
                                              : call.RequiredDocument(2, "options with 'out'");
  return RunOrExplain(call, call.collection(), Joined(command, options.view()),
                      [](const Bson& reply) { return ThingOf(reply); });
}

Thing ExplainNext(Call& call) {
  return CollectionName{call.collection().database, call.collection().name, VerbosityIn(call)};
}

constexpr std::size_t kMostStages = 1000;

constexpr Method kCollectionReads[] = {{"aggregate", kMostStages, Aggregate},
                                       {"count", 2, Count},
                                       {"countDocuments", 2, CountDocuments},
                                       {"distinct", 3, Distinct},
                                       {"estimatedDocumentCount", 1, EstimateCount},
                                       {"explain", 1, ExplainNext},
                                       {"find", 3, Find},
                                       {"findOne", 3, FindOne},
                                       {"mapReduce", 3, MapReduce}};

bool IsPipeline(const Query& query) { return query.command.Get("pipeline").is_array(); }

Thing WithField(const Call& call, std::string_view name, Value value) {
  return Query{call.query().source, call.query().command.With({{name, value}})};
}

/// For the methods that are named after a field of the command.
Thing SetOption(Call& call) { return WithField(call, call.name, call.Required(0, "an argument")); }

Thing SetFlag(Call& call) {
  return WithField(call, call.name, call.At(0).missing() || call.At(0).IsTrue());
}

/// On a pipeline, sort, skip and limit add a stage.
Thing SetOrAddStage(Call& call) {
  if (!IsPipeline(call.query())) return SetOption(call);
  std::vector<Value> stages;
  for (const Value stage : ElementsIn(call.query().command.Get("pipeline"))) {
    stages.push_back(stage);
  }
  const Bson last = Doc('$' + call.name, call.Required(0, "an argument"));
  stages.push_back(last);
  return WithField(call, "pipeline", ArrayOf(stages));
}

Thing Limit(Call& call) {
  if (IsPipeline(call.query()) || NumberIn(call.At(0)) >= 0) return SetOrAddStage(call);
  return WithField(call, "limit", -call.At(0).ToDouble());
}

Thing BatchSize(Call& call) {
  return IsPipeline(call.query())
             ? WithField(call, "cursor", Doc("batchSize", call.Required(0, "a size")))
             : SetOption(call);
}

Thing ToArray(Call& call) {
  const auto& [source, command] = call.query();
  if (source.verbosity) return Explained(call.world.link, source, command);
  return ThingOf(call.world.link.Gather(source.database, command));
}

Thing CountByReading(Call& call) {
  const auto& [source, command] = call.query();
  if (source.verbosity) return Explained(call.world.link, source, command);
  std::int64_t count = 0;
  call.world.link.Drain(source.database, command, [&](const Bson&) { ++count; });
  return ThingOf(Value::Integer(count));
}

Thing CountOfCursor(Call& call) {
  const auto& [source, command] = call.query();
  if (IsPipeline(call.query())) return CountByReading(call);
  return RunCount(call, source,
                  Doc({{"query", command.Get("filter")},
                       {"skip", command.Get("skip")},
                       {"limit", command.Get("limit")},
                       {"hint", command.Get("hint")},
                       {"collation", command.Get("collation")},
                       {"readConcern", command.Get("readConcern")}}));
}

Thing ExplainCursor(Call& call) {
  CollectionName source = call.query().source;
  source.verbosity = VerbosityIn(call);
  return Explained(call.world.link, source, call.query().command);
}

Thing ForEach(Call& call) {
  const std::string_view body = call.Required(0, bson::Type::kCode, "a function").string();
  if (body == "printjson" || body == "print") return call.receiver;
  throw NotSupported(call.arguments.front().offset, "forEach with a function other than printjson");
}

constexpr Method kCursorMethods[] = {
    {"allowDiskUse", 1, SetFlag},
    {"batchSize", 1, BatchSize},
    {"collation", 1, SetOption},
    {"comment", 1, SetOption},
    {"count", 0, CountOfCursor},
    {"explain", 1, ExplainCursor},
    {"forEach", 1, ForEach},
    {"hint", 1, SetOption},
    {"itcount", 0, CountByReading},
    {"limit", 1, Limit},
    {"max", 1, SetOption},
    {"maxTimeMS", 1, SetOption},
    {"min", 1, SetOption},
    {"pretty", 0, [](Call& call) { return call.receiver; }},
    {"projection", 1, SetOption},
    {"readConcern", 1,
     [](Call& call) {
       return WithField(call, call.name, Doc("level", call.Required(0, "a level")));
     }},
    {"returnKey", 1, SetFlag},
    {"showRecordId", 1, SetFlag},
    {"size", 0, CountOfCursor},
    {"skip", 1, SetOrAddStage},
    {"sort", 1, SetOrAddStage},
    {"toArray", 0, ToArray},
};

}  // namespace

std::span<const Method> CollectionReads() { return kCollectionReads; }
std::span<const Method> CursorMethods() { return kCursorMethods; }

}  // namespace gemel::shell
