#include "cluster_sim/documents/document_stage.h"

#include <algorithm>

#include "base/text.h"
#include "cluster_sim/documents/document_checkers.h"
#include "document_layer/bson/builder.h"
#include "document_layer/bson/text.h"
#include "document_layer/error.h"
#include "wide_column_layer/types/strings.h"

namespace gemel::sim {
namespace {

namespace bson = document::bson;
using bson::Document;
using bson::Value;
using Documents = std::vector<Document>;

/// A short form of a command: `VERB COLLECTION {...}...`.
struct Statement {
  std::string_view name;
  std::string_view usage;
  std::size_t least;
  std::size_t most;
  void (*add_fields)(const Documents& given, bson::Builder& command);
};

void AddInsert(const Documents& given, bson::Builder& command) {
  bson::Builder documents = command.OpenArray("documents");
  for (const Document document : given) documents.Push(document);
}

void AddUpdate(const Documents& given, bson::Builder& command) {
  command.OpenArray("updates").PushDocument().Add("q", given[0]).Add("u", given[1]);
}

void AddDelete(const Documents& given, bson::Builder& command) {
  command.OpenArray("deletes").PushDocument().Add("q", given[0]).Add("limit", 1);
}

void AddFind(const Documents& given, bson::Builder& command) {
  if (!given.empty()) command.Add("filter", given[0]);
  if (given.size() > 1) command.AddFieldsOf(given[1]);
}

void AddAggregate(const Documents& given, bson::Builder& command) {
  command.OpenDocument("cursor").Add("batchSize", INT32_MAX);
  bson::Builder stages = command.OpenArray("pipeline");
  for (const Document stage : given) stages.Push(stage);
}

constexpr Statement kStatements[] = {
    {"insert", "{DOCUMENT}, {DOCUMENT}...", 1, SIZE_MAX, AddInsert},
    {"update", "{FILTER}, {UPDATE}", 2, 2, AddUpdate},
    {"delete", "{FILTER}", 1, 1, AddDelete},
    {"find", "[{FILTER}[, {OPTIONS}]]", 0, 2, AddFind},
    {"aggregate", "{STAGE}, {STAGE}...", 0, SIZE_MAX, AddAggregate},
};

constexpr std::string_view kOtherVerbs[] = {"run", "admin", "use", "retries", "transaction"};

std::string ParseDocument(std::string_view text) try {
  return bson::FromText(text);
} catch (const document::Error& error) {
  throw BadCommand("{}", error.what());
}

std::string CommandOf(const Statement& statement, std::string_view arguments) {
  const std::string_view collection = arguments.substr(0, arguments.find_first_of(" {"));
  const std::string list =
      ParseDocument(fmt::format("{{given: [{}]}}", arguments.substr(collection.size())));
  Documents given;
  bool is_well_formed = !collection.empty();
  for (const Value value : Document(list).First().value.elements()) {
    is_well_formed &= value.is_document();
    if (value.is_document()) given.push_back(value.document());
  }
  if (!is_well_formed || given.size() < statement.least || given.size() > statement.most) {
    throw BadCommand("write it as: {} COLLECTION {}", statement.name, statement.usage);
  }
  std::string bytes;
  bson::Builder command(bytes);
  statement.add_fields(given, command.Add(statement.name, collection));
  command.Finish();
  return bytes;
}

/// Up to the next semicolon that is not in a string, which it leaves out.
std::string_view TakeStatement(std::string_view& text) {
  std::size_t end = 0;
  for (bool is_quoted = false; end < text.size() && (is_quoted || text[end] != ';'); ++end) {
    if (text[end] == '"') is_quoted = !is_quoted;
    if (text[end] == '\\') ++end;
  }
  const std::string_view statement = Trimmed(text.substr(0, end));
  text.remove_prefix(std::min(end + 1, text.size()));
  return statement;
}

std::vector<std::string> CommandsOfTransaction(std::string_view statements) {
  std::vector<std::string> commands;
  do {
    const std::string_view text = TakeStatement(statements);
    const std::string_view verb = text.substr(0, text.find(' '));
    if (verb != "insert" && verb != "update" && verb != "delete") {
      throw BadCommand("a transaction is inserts, updates and deletes, with ; between them");
    }
    commands.push_back(CommandOf(*FindNamed(kStatements, verb), Trimmed(text.substr(verb.size()))));
  } while (!statements.empty());
  return commands;
}

/// For a reader: the fields of a reply that say more than `ok`.
std::string ShowFields(Document reply) {
  std::string bytes;
  bson::Builder shown(bytes);
  for (const bson::Field& field : reply) {
    if (field.name == "ok" || field.name == "$clusterTime" || field.name == "operationTime")
      continue;
    shown.Add(field);
  }
  const Document fields = shown.Finish();
  return fields.empty() ? "" : ToText(Value(fields));
}

}  // namespace

DocumentStage::DocumentStage(std::uint64_t seed, MakeCluster make,
                             std::span<const std::string_view> topology_verbs)
    : Stage(seed),
      topology_verbs_(topology_verbs),
      cluster_(make(random(), {.sync_time = kSyncTime}, disks_)) {
  cluster_->kernel().network().weather() = kFairWeather;
}

bool DocumentStage::IsTopology(std::string_view verb) const {
  return std::ranges::count(topology_verbs_, verb) > 0;
}

void DocumentStage::ReadTopology(std::string_view verb, Words& words) {
  has_nodes_ |= cluster_->ReadTopology(verb, words);
}

bool DocumentStage::IsOwn(std::string_view verb) const {
  return FindNamed(kStatements, verb) != nullptr || std::ranges::count(kOtherVerbs, verb) > 0 ||
         DocumentWorkload::Knows(verb);
}

std::vector<Checker> DocumentStage::checkers() const { return DocumentCheckers(); }

void DocumentStage::PerformOwn(const Step& step, const OnAnswer& on_answer) {
  if (DocumentWorkload::Knows(step.verb)) {
    Words words(step.arguments);
    return workload_.Run(step.verb, RouteOf(step), step.line.number, words, on_answer);
  }
  if (step.verb != "use" && step.verb != "retries") return RunStatement(step, on_answer);

  step.RefusePrefix();
  Words words(step.arguments);
  const std::string word = words.Take(step.verb == "use" ? "a database" : "on or off");
  words.ExpectEnd();
  if (step.verb == "use") {
    database_ = word;
  } else {
    driver_.retries_writes = ParseChoice(word, "on", "off");
  }
  on_answer({});
}

Route DocumentStage::RouteOf(const Step& step) {
  Route route{.level = wide_column::ToLower(step.level.value_or(""))};
  if (const auto preference = ReadPreferenceNamed(step.node.value_or("primary"))) {
    route.preference = *preference;
  } else {
    route.node = cluster_->NodeNamed(*step.node);
  }
  Words options = step.options;
  if (const auto limit = options.TakeOption("wtimeout"))
    route.write_timeout = ParseDuration(*limit);
  options.ExpectEnd();
  return route;
}

void DocumentStage::RunStatement(const Step& step, const OnAnswer& on_answer) {
  const auto on_reply = [on_answer](std::optional<Document> reply) {
    Answer answer = AnswerOf(reply);
    if (answer.outcome == "ok") answer.detail = ShowFields(*reply);
    on_answer(answer);
  };
  if (step.verb == "transaction") {
    return driver_.RunTransaction(RouteOf(step), database_, CommandsOfTransaction(step.arguments),
                                  on_reply);
  }
  const Statement* statement = FindNamed(kStatements, step.verb);
  const std::string command =
      statement != nullptr ? CommandOf(*statement, step.arguments) : ParseDocument(step.arguments);
  driver_.Run(RouteOf(step), step.verb == "admin" ? "admin" : database_, Document(command),
              on_reply);
}

}  // namespace gemel::sim
