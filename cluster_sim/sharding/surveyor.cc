#include "cluster_sim/sharding/surveyor.h"

#include <algorithm>

#include "base/random.h"
#include "document_layer/arguments.h"

namespace gemel::sim::sharding {
namespace {

using replication::MemberConfig;
using replication::SetConfig;
using std::chrono::seconds;

constexpr Duration kTrustInReports = seconds(1);
constexpr seconds kLeastMaxStaleness{90};  // As in MongoDB.
constexpr Code kMaxStalenessOutOfRange{160};

bool HasTags(const MemberConfig& member, Document tags) {
  for (const Field& tag : tags) {
    const auto own = member.tags.find(std::string(tag.name));
    if (own == member.tags.end() || !tag.value.IsIdenticalTo(own->second)) return false;
  }
  return true;
}

std::vector<NodeId> ThoseWithTags(std::vector<NodeId> nodes, const SetConfig& set,
                                  const Bson& tag_sets) {
  if (tag_sets.empty()) return nodes;
  for (const Field& tags : tag_sets.view()) {
    std::vector<NodeId> fitting = nodes;
    std::erase_if(fitting,
                  [&](NodeId node) { return !HasTags(*set.Find(node), tags.value.document()); });
    if (!fitting.empty()) return fitting;
  }
  return {};
}

/// Whether no report that is still to come could offer a better one.
bool IsFirstChoice(const RoleReport& member, const Preference& preference) {
  if (preference.max_staleness || !preference.tag_sets.empty()) return false;
  return preference.mode == ReadPreference::kNearest ||
         member.is_primary == (preference.mode == ReadPreference::kPrimaryPreferred);
}

}  // namespace

Preference Preference::Parse(Document written) {
  if (written.empty()) return {};
  document::Arguments fields(written, "$readPreference");
  const auto mode = FindReadPreference(fields.Require("mode", Type::kString).string());
  if (!mode) Fail(Code::kBadValue, "the mode of $readPreference is not one of the five");
  Preference preference{*mode};
  const Value tag_sets = fields.Take("tags", Type::kArray);
  for (const Value tags : ElementsIn(tag_sets)) {
    if (!tags.is_document()) Fail(Code::kTypeMismatch, "a set of tags is a document");
    if (!tags.document().empty()) preference.tag_sets = Bson(tag_sets.document());
  }
  if (const seconds most(fields.TakeCount("maxStalenessSeconds").value_or(0)); most.count() > 0) {
    if (most < kLeastMaxStaleness) {
      Fail(kMaxStalenessOutOfRange, "maxStalenessSeconds must be at least {}",
           kLeastMaxStaleness.count());
    }
    preference.max_staleness = most;
  }
  fields.TakeDocument("hedge");  // To ask two members at once changes no answer.
  fields.Finish();
  if (mode == ReadPreference::kPrimary &&
      (!preference.tag_sets.empty() || preference.max_staleness)) {
    Fail(Code::kBadValue, "the mode primary takes no tags and no maxStalenessSeconds");
  }
  return preference;
}

std::optional<RoleReport> Surveyor::Choose(const SetConfig& set, const Preference& preference) {
  const auto survey = surveys_.find(set.name);
  if (survey != surveys_.end() && process_.Elapsed() - survey->second.began <= kTrustInReports) {
    const bool is_young = process_.Elapsed() - survey->second.began < kPatience;
    const bool is_complete = !is_young || survey->second.reports.size() == set.members.size();
    std::optional<RoleReport> member = Pick(survey->second, set, preference);
    if (member && (is_complete || IsFirstChoice(*member, preference))) return member;
    if (is_young) return std::nullopt;
  }
  surveys_[set.name] = {.began = process_.Elapsed()};
  for (const MemberConfig& member : set.members) process_.Send(member.node, AskRole{});
  return std::nullopt;
}

void Surveyor::Take(const RoleReport& report) {
  const auto survey = surveys_.find(report.set);
  if (survey != surveys_.end()) survey->second.reports[report.node] = report;
}

std::optional<RoleReport> Surveyor::Pick(const Survey& survey, const SetConfig& set,
                                         const Preference& preference) {
  std::optional<NodeId> primary;
  seconds newest_write{};
  for (const auto& [node, report] : survey.reports) {
    newest_write = std::max(newest_write, report.last_write);
    if (report.is_primary && (!primary || report.term > survey.reports.at(*primary).term)) {
      primary = node;
    }
  }
  // Tags do not bind a primary, unless it is only one among the nearest.
  std::vector<NodeId> others;
  if (primary && preference.mode == ReadPreference::kNearest) {
    others.push_back(*std::exchange(primary, std::nullopt));
  }
  for (const auto& [node, report] : survey.reports) {
    const seconds staleness = newest_write - report.last_write;
    if (report.is_secondary && staleness <= preference.max_staleness.value_or(staleness)) {
      others.push_back(node);
    }
  }
  const std::vector<NodeId> suitable =
      SuitableMembers(preference.mode, primary, ThoseWithTags(others, set, preference.tag_sets));
  if (suitable.empty()) return std::nullopt;
  return survey.reports.at(suitable[process_.random().Below(suitable.size())]);
}

}  // namespace gemel::sim::sharding
