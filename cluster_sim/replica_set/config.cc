#include "cluster_sim/replica_set/config.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <utility>

namespace gemel::sim::replication {

namespace {

[[noreturn]] void FailAsBadTag() {
  throw BadCommand("write tags in letters and digits, as in tags=site:east,disk:ssd");
}

bool IsPlain(unsigned char letter) {
  return std::isalnum(letter) != 0 || letter == '-' || letter == '_' || letter == '.';
}

double ParsePriority(std::string_view text) {
  double priority = -1;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, priority).ptr == end && priority >= 0 &&
      priority <= kHighestPriority) {
    return priority;
  }
  throw BadCommand("'{}' is not a priority from 0 to {}", text, kHighestPriority);
}

}  // namespace

void MemberConfig::AddTag(const std::string& name, const std::string& value) {
  if (name.empty() || !std::ranges::all_of(name + value, IsPlain)) FailAsBadTag();
  tags[name] = value;
}

void MemberConfig::TakeOptions(Words& words) {
  if (const auto text = words.TakeOption("priority")) priority = ParsePriority(*text);
  if (const auto text = words.TakeOption("lag")) lag = ParseDuration(*text);
  const std::optional<std::string> pairs = words.TakeOption("tags");
  if (!pairs) return;
  for (const std::string& pair : SplitAt(',', *pairs)) {
    const std::vector<std::string> parts = SplitAt(':', pair);
    if (parts.size() != 2) FailAsBadTag();
    AddTag(parts[0], parts[1]);
  }
}

std::string MemberConfig::OptionsText() const {
  std::string text;
  if (!is_arbiter && priority != 1) text += fmt::format(" priority={}", priority);
  if (lag != Duration::zero()) text += fmt::format(" lag={}us", lag.count());
  const char* separator = " tags=";
  for (const auto& [name, value] : tags) {
    text += fmt::format("{}{}:{}", std::exchange(separator, ","), name, value);
  }
  return text;
}

const MemberConfig* SetConfig::Find(NodeId node) const {
  const auto found = std::ranges::find(members, node, &MemberConfig::node);
  return found == members.end() ? nullptr : &*found;
}

int SetConfig::CountDataMembers() const {
  return static_cast<int>(std::ranges::count(members, false, &MemberConfig::is_arbiter));
}

int SetConfig::majority_of_copies() const {
  return std::min(majority_of_votes(), CountDataMembers());
}

std::string Settings::HostOf(NodeId node) const {
  return fmt::format("{}:{}", endpoints[node].address, endpoints[node].port);
}

}  // namespace gemel::sim::replication
