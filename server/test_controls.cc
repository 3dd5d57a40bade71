#include "server/test_controls.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "document_layer/database.h"

namespace gemel::server {
namespace {

using sim::BadCommand;
using sim::Words;
using Effect = InjectedFault::Effect;

constexpr std::size_t kMostSnapshots = 1000;
constexpr std::size_t kMostWaitingFaults = 1000;
constexpr std::chrono::hours kLongestDelay{1};
/// Far enough for any time to live, and near enough for every date to fit its type.
constexpr std::chrono::years kLongestLead{50};

struct NamedEffect {
  std::string_view name;
  Effect effect;
};

constexpr std::array kErrors{
    NamedEffect{"timeout", Effect::kTimeout},
    NamedEffect{"unavailable", Effect::kUnavailable},
    NamedEffect{"internal", Effect::kInternalError},
    NamedEffect{"disconnect", Effect::kDisconnect},
};

constexpr std::array<std::string_view, 5> kCqlVerbs{"select", "insert", "update", "delete",
                                                    "batch"};

Protocol TakeProtocol(Words& words) {
  return sim::ParseChoice(words.Take("mongodb or cql"), "mongodb", "cql") ? Protocol::kMongodb
                                                                          : Protocol::kCql;
}

InjectedFault ParseError(Protocol protocol, const std::string& text) {
  if (const NamedEffect* error = sim::FindNamed(kErrors, text)) return {.effect = error->effect};
  if (protocol == Protocol::kCql || text.empty() || std::isdigit(text.front() & 0xFF) == 0) {
    throw BadCommand("the error '{}' is not one of {}, or for MongoDB a code", text,
                     sim::NamesIn(kErrors));
  }
  return {.effect = Effect::kCode,
          .code = static_cast<std::int32_t>(sim::ParseNumber(text, 1, INT32_MAX))};
}

/// A misspelled verb would never match, and the test would pass for the wrong reason.
void CheckVerb(Protocol protocol, const std::string& verb) {
  if (protocol == Protocol::kMongodb) {
    if (!document::IsCommand(verb)) throw BadCommand("'{}' is not a MongoDB command", verb);
  } else if (std::ranges::count(kCqlVerbs, verb) == 0) {
    throw BadCommand("'{}' is not one of select, insert, update, delete and batch", verb);
  }
}

std::string TakeName(Words& words) {
  std::string name = words.Take("the snapshot's name");
  words.ExpectEnd();
  return name;
}

}  // namespace

std::span<const TestController::Control> TestController::Controls() {
  static constexpr std::array kControls{
      Control{"reset", "", "Erase all data, undo every fault and put the clock back",
              &TestController::Reset},
      Control{"snapshot", "NAME", "Remember the schema, the data and the clock",
              &TestController::TakeSnapshot, true},
      Control{"restore", "NAME", "Go back to a snapshot, and undo every fault",
              &TestController::Restore},
      Control{"advance", "TIME", "Turn the clock on, such as by 90s or 10d",
              &TestController::Advance},
      Control{"fail", "mongodb|cql [VERB] [on=DATABASE[.NAME]] [times=N] [error=ERROR]",
              "Fail the next requests that match", &TestController::Fail},
      Control{"delay", "mongodb|cql TIME [VERB] [on=DATABASE[.NAME]] [times=N]",
              "Hold back the next requests that match", &TestController::Delay},
      Control{"clear-faults", "", "Forget the failures and delays that have not yet struck",
              &TestController::ClearFaults, true},
  };
  return kControls;
}

void TestController::Run(const Control& control, Words words) {
  if (!is_allowed_ && !control.is_harmless) {
    throw BadCommand("'{}' needs a server that was started with --temp or --allow-test-controls",
                     control.name);
  }
  const std::scoped_lock lock(one_at_a_time_);
  (this->*control.run)(words);
}

void TestController::Reset(Words& words) {
  words.ExpectEnd();
  GoBackTo({});
}

void TestController::TakeSnapshot(Words& words) {
  const std::string name = TakeName(words);
  if (snapshots_.size() == kMostSnapshots && !snapshots_.contains(name)) {
    throw BadCommand("a server keeps at most {} snapshots. Use a name again", kMostSnapshots);
  }
  snapshots_.insert_or_assign(name, Snapshots{documents_.Save(), columns_.Save(), hbase_.Save()});
}

void TestController::Restore(Words& words) {
  const std::string name = TakeName(words);
  const auto found = snapshots_.find(name);
  if (found == snapshots_.end()) throw BadCommand("there is no snapshot '{}'", name);
  GoBackTo(found->second);
}

void TestController::GoBackTo(const Snapshots& snapshots) {
  const auto check_fits = [](Database& database, const Snapshot& snapshot) {
    if (snapshot.images.empty() || snapshot.topology == database.Topology()) return;
    throw BadCommand("nodes have been added or removed since the snapshot");
  };
  check_fits(documents_, snapshots.documents);
  check_fits(columns_, snapshots.columns);
  documents_.Restore(snapshots.documents);
  columns_.Restore(snapshots.columns);
  hbase_.Restore(snapshots.hbase);
}

void TestController::Advance(Words& words) {
  const Duration by = sim::ParseDuration(words.Take("a length of time"));
  words.ExpectEnd();
  documents_.host().Run([&] {
    if (documents_.controls().lead() + by <= kLongestLead) return;
    throw BadCommand("the clock can be at most {} years ahead", kLongestLead.count());
  });
  documents_.Advance(by);
  columns_.Advance(by);
  hbase_.Advance(by);
}

void TestController::Fail(Words& words) {
  const Protocol protocol = TakeProtocol(words);
  Inject(protocol, ParseError(protocol, words.TakeOption("error").value_or("timeout")), words);
}

void TestController::Delay(Words& words) {
  const Protocol protocol = TakeProtocol(words);
  const Duration delay = sim::ParseDuration(words.Take("a length of time"));
  if (delay > kLongestDelay) throw BadCommand("a delay is at most an hour");
  Inject(protocol, {.effect = Effect::kDelay, .delay = delay}, words);
}

void TestController::Inject(Protocol protocol, InjectedFault fault, Words& words) {
  if (!words.empty()) {
    fault.verb = words.Take("a verb");
    CheckVerb(protocol, fault.verb);
  }
  fault.target = words.TakeOption("on").value_or("");
  fault.times = sim::ParseNumber(words.TakeOption("times").value_or("1"), 1, INT64_MAX);
  words.ExpectEnd();

  Database& database = protocol == Protocol::kMongodb ? documents_ : columns_;
  database.host().Run([&] {
    if (database.controls().faults().size() == kMostWaitingFaults) {
      throw BadCommand("at most {} faults can wait for their requests", kMostWaitingFaults);
    }
    database.controls().Inject(fault);
  });
}

void TestController::ClearFaults(Words& words) {
  words.ExpectEnd();
  for (Database* database : {&documents_, &columns_}) {
    database->host().Run([database] { database->controls().ClearFaults(); });
  }
}

}  // namespace gemel::server
