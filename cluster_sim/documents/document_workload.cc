#include "cluster_sim/documents/document_workload.h"

#include <algorithm>

#include "document_layer/bson/builder.h"

namespace gemel::sim {
namespace {

namespace bson = document::bson;
using bson::Document;
using bson::Value;
using enum Operation::Kind;

struct Verb {
  std::string_view name;
  Operation::Kind kind;
};

constexpr Verb kVerbs[] = {{"collect", kCollect}, {"list", kList},           {"swap", kSwap},
                           {"peek", kPeek},       {"increment", kIncrement}, {"tally", kTally}};

/// A scenario that meets one of these has been misunderstood. Any other failure is allowed.
constexpr std::string_view kMistakes[] = {"BadValue", "FailedToParse", "InvalidOptions",
                                          "InternalError", "UnknownReplWriteConcern"};

Reach ReachOf(Operation::Kind kind, std::string_view level) {
  if (kind == kCollect || kind == kSwap || kind == kIncrement) {
    return {level == "majority" ? DocumentWorkload::kMajorityWrite : 0};
  }
  if (level == "majority" || level == "snapshot") return {DocumentWorkload::kMajorityRead};
  return {level == "linearizable" ? DocumentWorkload::kLinearizableRead : 0};
}

void AddUpsert(bson::Builder& command, const Operation& operation) {
  bson::Builder updates = command.OpenArray("updates");
  bson::Builder update = updates.PushDocument();
  if (operation.kind == kIncrement) {
    update.OpenDocument("q").Add("_id", operation.key);
    update.OpenDocument("u").OpenDocument("$inc").Add("total", std::int64_t{1});
  } else {
    update.OpenDocument("q").Add("_id", operation.key).Add("version", operation.expected);
    update.OpenDocument("u").OpenDocument("$set").Add("version", operation.version);
  }
  update.Add("upsert", operation.expected == 0);
}

std::string CommandOf(const Operation& operation) {
  std::string bytes;
  bson::Builder command(bytes);
  switch (operation.kind) {
    case kCollect:
      command.Add("insert", "items")
          .OpenArray("documents")
          .PushDocument()
          .Add("key", operation.key)
          .Add("version", operation.version);
      break;
    case kList:
      command.Add("find", "items").OpenDocument("filter").Add("key", operation.key);
      break;
    case kSwap:
    case kIncrement:
      AddUpsert(command.Add("update", operation.kind == kSwap ? "locks" : "counters"), operation);
      break;
    default:
      command.Add("find", operation.kind == kPeek ? "locks" : "counters")
          .OpenDocument("filter")
          .Add("_id", operation.key);
  }
  command.Finish();
  return bytes;
}

}  // namespace

bool DocumentWorkload::Knows(std::string_view verb) { return FindNamed(kVerbs, verb) != nullptr; }

DocumentWorkload::DocumentWorkload(SimulatedDriver& driver) : driver_(driver) {
  history_.replicas = {kCopies};
}

void DocumentWorkload::Run(std::string_view verb, Route route, int line, Words& words,
                           const OnAnswer& on_answer) {
  const Operation::Kind kind = FindNamed(kVerbs, verb)->kind;
  std::vector keys{words.Take("a key")};
  while (kind == kCollect && !words.empty()) keys.push_back(words.Take("a key"));
  words.ExpectEnd();
  if (kind == kPeek) route.level = "linearizable";
  const bool writes = kind == kCollect || kind == kSwap || kind == kIncrement;
  // With an arbiter the server's default is not that.
  if (writes && route.level.empty()) route.level = "majority";

  const Version version = kind == kCollect || kind == kSwap ? ++last_version_ : 0;
  const std::size_t first = history_.operations.size();
  std::vector<std::string> commands;
  for (const std::string& key : keys) {
    history_.operations.push_back({.kind = kind,
                                   .key = key,
                                   .line = line,
                                   .reach = ReachOf(kind, route.level),
                                   .version = version,
                                   .expected = kind == kSwap ? believed_[key] : 0,
                                   .began = ++moments_});
    commands.push_back(CommandOf(history_.operations.back()));
  }

  auto on_reply = [=, this, end = first + keys.size()](std::optional<Document> reply) {
    on_answer(Conclude(first, end, reply));
  };
  if (keys.size() > 1) return driver_.RunTransaction(route, "workload", commands, on_reply);
  driver_.Run(route, "workload", Document(commands.front()), on_reply);
}

Answer DocumentWorkload::Conclude(std::size_t first, std::size_t end,
                                  std::optional<Document> reply) {
  Answer answer = AnswerOf(reply);
  if (answer.is_failure) {
    answer.is_failure = std::ranges::count(kMistakes, answer.outcome) > 0;
    return answer;
  }
  Operation& operation = history_.operations[first];
  // A deposed primary may find nothing to do, and say so with no majority. That proves nothing.
  if (operation.kind == kSwap && !reply->Get("n").IsTrue()) return {"not applied"};

  for (std::size_t part = first; part < end; ++part) history_.operations[part].ended = ++moments_;
  const std::string_view verb = std::ranges::find(kVerbs, operation.kind, &Verb::kind)->name;
  driver_.cluster().kernel().trace().Count(
      fmt::format("{} succeeded", end - first > 1 ? "transaction" : verb));
  return ReadResult(operation, *reply);
}

Answer DocumentWorkload::ReadResult(Operation& operation, Document reply) {
  if (operation.kind == kIncrement) return {};
  if (operation.kind == kCollect) return {.detail = ShowVersion(operation.version)};
  if (operation.kind == kSwap) {
    operation.found = operation.expected;
    believed_[operation.key] = operation.version;
    return {"applied", ShowVersion(operation.version)};
  }

  std::string listed;
  for (const Value found : reply.Get("cursor").document().Get("firstBatch").elements()) {
    operation.found =
        found.document().Get(operation.kind == kTally ? "total" : "version").integer();
    operation.listed.insert(operation.found);
  }
  if (operation.kind == kTally) return {std::to_string(operation.found)};
  if (operation.kind == kPeek) return {ShowVersion(believed_[operation.key] = operation.found)};
  for (const Version version : operation.listed) {
    listed += fmt::format("{}{}", listed.empty() ? "" : ",", version);
  }
  return {'{' + listed + '}'};
}

}  // namespace gemel::sim
