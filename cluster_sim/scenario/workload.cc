#include "cluster_sim/scenario/workload.h"

#include <algorithm>
#include <array>

#include "cluster_sim/controls/key_value_client.h"
#include "wide_column_layer/cql/coordinator.h"
#include "wide_column_layer/types/strings.h"

namespace gemel::sim {
namespace {

using enum Operation::Kind;
using wide_column::Consistency;
using wide_column::Join;
using wide_column::Quote;

constexpr std::array<Workload::Verb, 9> kVerbs{{
    {"write", kWrite},
    {"erase", kErase},
    {"read", kRead},
    {"swap", kSwap},
    {"peek", kPeek},
    {"increment", kIncrement},
    {"tally", kTally},
    {"collect", kCollect},
    {"list", kList},
}};

/// The protocol gives the codes from 0x1000 to Unavailable, the time-outs and the like.
bool IsAboutReplicas(std::int32_t error_code) {
  return error_code >= 0x1000 && error_code < 0x2000;
}

std::int64_t NumberIn(const client::CqlValue& value) {
  return value ? LoadBig<std::int64_t>(value->data()) : 0;
}

std::string ShowSet(const std::multiset<Version>& versions) {
  return Join(std::set(versions.begin(), versions.end()), ",",
              [](Version version) { return std::to_string(version); });
}

std::string StatementOf(const Operation& operation) {
  const std::string key = Quote(operation.key);
  switch (operation.kind) {
    case kWrite:
      return fmt::format(
          "INSERT INTO workload.cells (key, version) VALUES ({0}, {1}) USING TIMESTAMP {1}", key,
          operation.version);
    case kErase:
      return fmt::format("DELETE FROM workload.cells USING TIMESTAMP {} WHERE key = {}",
                         operation.version, key);
    case kRead:
      return fmt::format("SELECT version FROM workload.cells WHERE key = {}", key);
    case kSwap:
      return fmt::format("UPDATE workload.locks SET version = {} WHERE key = {} IF version = {}",
                         operation.version, key,
                         operation.expected == 0 ? "null" : std::to_string(operation.expected));
    case kPeek:
      return fmt::format("SELECT version FROM workload.locks WHERE key = {}", key);
    case kIncrement:
      return fmt::format("UPDATE workload.counters SET total = total + 1 WHERE key = {}", key);
    default:
      return fmt::format("SELECT total FROM workload.counters WHERE key = {}", key);
  }
}

}  // namespace

std::span<const Workload::Verb> Workload::Verbs() { return kVerbs; }

void Workload::Create(NodeId node, Words& words, const OnAnswer& on_answer) {
  if (history_.replicas.anywhere > 0) throw BadCommand("the workload's tables exist already");
  const std::string copies = words.TakeOption("copies").value_or("3");
  const Duration grace = ParseDuration(words.TakeOption("grace").value_or("10d"));
  words.ExpectEnd();

  Reach& replicas = history_.replicas;
  std::string replication = "'class': 'NetworkTopologyStrategy'";
  for (const std::string& part : SplitAt(',', copies)) {
    const std::size_t colon = part.find(':');
    const int count = static_cast<int>(ParseNumber(part.substr(colon + 1), 1, kMostNodes));
    replicas.anywhere += count;
    if (colon == std::string::npos) {
      replication = fmt::format("'class': 'SimpleStrategy', 'replication_factor': {}", copies);
    } else {
      replicas.by_datacenter[part.substr(0, colon)] = count;
      replication += fmt::format(", {}: {}", Quote(part.substr(0, colon)), count);
    }
  }

  std::vector statements{
      fmt::format("CREATE KEYSPACE workload WITH replication = {{{}}}", replication)};
  for (const auto& [table, column] : {std::pair{"cells", "version bigint"},
                                      {"locks", "version bigint"},
                                      {"counters", "total counter"}}) {
    statements.push_back(fmt::format(
        "CREATE TABLE workload.{} (key text PRIMARY KEY, {}) WITH gc_grace_seconds = {}", table,
        column, std::chrono::floor<std::chrono::seconds>(grace).count()));
  }
  RunInOrder(node, std::move(statements), on_answer);
}

void Workload::RunInOrder(NodeId node, std::vector<std::string> statements,
                          const OnAnswer& on_answer) {
  const std::string first = statements.front();
  statements.erase(statements.begin());
  Ask(ring_, {node, first}, [=, this](client::CqlReply* reply) {
    const Answer answer = AnswerOf(reply);
    answer.is_failure || statements.empty() ? on_answer(answer)
                                            : RunInOrder(node, statements, on_answer);
  });
}

Reach Workload::ReachOf(const Origin& origin) const {
  const Reach& replicas = history_.replicas;
  const std::string& here = ring_.topology().nodes[origin.node].datacenter;
  Reach reach;
  switch (origin.level) {
    case Consistency::kAny:
      return reach;
    case Consistency::kAll:
      return replicas;
    case Consistency::kLocalQuorum:
    case Consistency::kLocalSerial:
    case Consistency::kEachQuorum:
      for (const auto& [datacenter, count] : replicas.by_datacenter) {
        if (origin.level != Consistency::kEachQuorum && datacenter != here) continue;
        reach.anywhere += reach.by_datacenter[datacenter] = ReplicasNeeded(origin.level, count);
      }
      if (!replicas.by_datacenter.empty()) return reach;
      [[fallthrough]];
    default:
      return {ReplicasNeeded(origin.level, replicas.anywhere)};
  }
}

void Workload::Run(Operation::Kind kind, const Origin& origin, Words& words,
                   const OnAnswer& on_answer) {
  if (history_.replicas.anywhere == 0) throw BadCommand("make the tables first, with: workload");
  std::vector keys{words.Take("a key")};
  while (kind == kWrite && !words.empty()) keys.push_back(words.Take("a key"));
  words.ExpectEnd();

  const bool changes = kind == kWrite || kind == kErase || kind == kSwap || kind == kCollect;
  const Version version = changes ? ++last_version_ : 0;
  const Entries entries{history_.operations.size(), history_.operations.size() + keys.size()};
  for (const std::string& key : keys) {
    history_.operations.push_back({.kind = kind,
                                   .key = key,
                                   .line = origin.line,
                                   .reach = ReachOf(origin),
                                   .version = version,
                                   .expected = kind == kSwap ? believed_[key] : 0,
                                   .began = ++moments_});
  }

  if (kind == kCollect || kind == kList)
    return RunOnKeyValues(entries.first, origin.node, on_answer);
  const ClientStatement statement{origin.node, StatementFor(entries),
                                  kind == kPeek ? Consistency::kSerial : origin.level};
  Ask(ring_, statement,
      [=, this](client::CqlReply* reply) { on_answer(Conclude(entries, reply)); });
}

std::string Workload::StatementFor(Entries entries) const {
  const std::span parts(history_.operations.data() + entries.first, entries.end - entries.first);
  if (parts.size() == 1) return StatementOf(parts.front());
  return fmt::format("BEGIN BATCH {}; APPLY BATCH", Join(parts, "; ", StatementOf));
}

void Workload::MarkSucceeded(std::size_t entry) {
  Operation& operation = history_.operations[entry];
  operation.ended = ++moments_;
  const std::string_view verb = std::ranges::find(kVerbs, operation.kind, &Verb::kind)->name;
  ring_.kernel().trace().Count(fmt::format("{} succeeded", verb));
}

Answer Workload::Conclude(Entries entries, client::CqlReply* reply) {
  if (reply == nullptr || reply->is_error()) {
    // Failing is allowed while nodes are away. Being misunderstood is not.
    Answer answer = AnswerOf(reply);
    answer.is_failure = reply != nullptr && !IsAboutReplicas(reply->error_code());
    return answer;
  }
  for (std::size_t entry = entries.first; entry < entries.end; ++entry) MarkSucceeded(entry);

  Operation& operation = history_.operations[entries.first];
  if (reply->kind() != wide_column::ResultKind::kRows) {
    return {.detail = operation.version == 0 ? "" : ShowVersion(operation.version)};
  }
  if (operation.kind == kSwap && reply->NextValue() != std::string_view("\0", 1)) {
    operation.found = operation.expected;
    believed_[operation.key] = operation.version;
    return {"applied", ShowVersion(operation.version)};
  }

  // A swap that finds no row at all answers with [applied] alone.
  const bool has_value =
      operation.kind == kSwap ? reply->column_count() > 1 : reply->row_count() > 0;
  operation.found = has_value ? NumberIn(reply->NextValue()) : 0;
  if (operation.kind == kTally) return {std::to_string(operation.found)};
  if (operation.kind != kRead) believed_[operation.key] = operation.found;
  if (operation.kind == kSwap) return {"not applied", "it holds " + ShowVersion(operation.found)};
  return {ShowVersion(operation.found)};
}

// The shopping cart of the Dynamo paper: read, unite the siblings, add one item and write back.
void Workload::RunOnKeyValues(std::size_t entry, NodeId node, const OnAnswer& on_answer) {
  const auto finish = [this, entry, on_answer](const KeyValueResult& result) {
    if (result.outcome != KeyValueResult::Outcome::kOk) {
      return on_answer({std::string(result.OutcomeText()), result.cause});
    }
    MarkSucceeded(entry);
    on_answer({'{' + ShowSet(history_.operations[entry].listed) + '}'});
  };

  const KeyValueCall get{node, KeyValueVerb::kGet, {"workload", history_.operations[entry].key}};
  CallKeyValues(ring_, get, [=, this](const KeyValueResult& read) {
    Operation& operation = history_.operations[entry];
    for (const std::string& sibling : read.versions.Values()) {
      for (const std::string& item : SplitAt(',', sibling))
        operation.listed.insert(std::stoll(item));
    }
    if (operation.kind == kList || read.outcome != KeyValueResult::Outcome::kOk)
      return finish(read);

    operation.listed.insert(operation.version);
    KeyValueCall put{node, KeyValueVerb::kPut, get.request, ShowSet(operation.listed)};
    put.request.context = read.versions.clock;
    CallKeyValues(ring_, put, finish);
  });
}

}  // namespace gemel::sim
