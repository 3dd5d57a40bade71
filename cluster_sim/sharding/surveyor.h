// Finding a member for a read that need not go to the primary.
//
// A driver monitors every member all the time. A router here asks a set's members for their roles
// only when such a read comes, and goes by their reports for a second.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "cluster_sim/kernel/process.h"
#include "cluster_sim/replica_set/config.h"
#include "cluster_sim/replica_set/read_preference.h"
#include "cluster_sim/sharding/bson.h"

namespace gemel::sim::sharding {

/// A client's $readPreference.
struct Preference {
  /// An empty one is for the primary. Fails if it is malformed.
  static Preference Parse(Document written);

  ReadPreference mode = ReadPreference::kPrimary;
  /// An array of documents. The first that some member's tags fit is the one that counts.
  Bson tag_sets;
  std::optional<std::chrono::seconds> max_staleness;
};

struct AskRole {};
struct RoleReport {
  std::string set;
  NodeId node = 0;
  bool is_primary = false;
  bool is_secondary = false;
  std::int64_t term = 0;
  /// The date of its last entry.
  std::chrono::seconds last_write{};
};

class Surveyor {
 public:
  /// How long the members have to report. Choose need not be called more often.
  static constexpr Duration kPatience = std::chrono::milliseconds(100);

  explicit Surveyor(Process& process) : process_(process) {}

  /// Nothing if no member suits so far. It has then asked them, and their reports go to Take.
  std::optional<RoleReport> Choose(const replication::SetConfig& set, const Preference& preference);
  void Take(const RoleReport& report);

  void Forget(const std::string& set) { surveys_.erase(set); }
  void ForgetAll() { surveys_.clear(); }

 private:
  struct Survey {
    Duration began{};
    std::map<NodeId, RoleReport> reports;
  };

  std::optional<RoleReport> Pick(const Survey& survey, const replication::SetConfig& set,
                                 const Preference& preference);

  Process& process_;
  std::map<std::string, Survey> surveys_;
};

}  // namespace gemel::sim::sharding
