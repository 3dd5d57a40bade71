#include "cluster_sim/key_value/shelf.h"

#include <algorithm>

#include "base/bytes.h"

namespace gemel::sim {
namespace {

using storage::kDefaultSpace;
using storage::KeyRange;

constexpr std::string_view kEpochKey = "\xFFke";
constexpr std::string_view kRecordPrefix = "\xFFkr";
constexpr std::string_view kHintPrefix = "\xFFv";

std::string RecordKey(std::string_view name) { return std::string(kRecordPrefix).append(name); }

std::string HintKey(const Shelf::Hint& hint) {
  std::string key(kHintPrefix);
  AppendBig(key, hint.owner);
  return key + hint.name;
}

}  // namespace

Versions Shelf::Get(std::string_view name) const {
  const auto stored = process_.disk().Get(kDefaultSpace, RecordKey(name));
  return stored ? Versions::Decode(*stored) : Versions{};
}

bool Shelf::Merge(const Record& record) {
  const Versions before = Get(record.name);
  Versions merged = before;
  merged.Merge(record.versions);
  if (merged == before) return false;
  process_.Put(RecordKey(record.name), merged.Encode());
  return true;
}

Versions Shelf::Issue(const std::string& name, int copies, const VectorClock& context,
                      std::optional<std::string> value) {
  Versions versions = Get(name);
  versions.copies = std::max(versions.copies, copies);
  versions.Write(Issuer(), context, std::move(value));
  process_.Put(RecordKey(name), versions.Encode());
  // Even a node that syncs only now and then must never issue a dot twice.
  process_.disk().Commit();
  return versions;
}

// A node that forgets what it issued would count from 1 again, and its next write would pass for an
// old one. So it goes on under a new name.
void Shelf::Erase(const std::string& name) {
  if (Get(name).clock.contains(Issuer())) {
    std::string epoch;
    AppendBig(epoch, Epoch() + 1);
    process_.Put(kEpochKey, epoch);
  }
  process_.Erase(RecordKey(name));
}

std::uint32_t Shelf::Epoch() const {
  const auto stored = process_.disk().Get(kDefaultSpace, kEpochKey);
  return stored ? LoadBig<std::uint32_t>(stored->data()) : 0;
}

std::string Shelf::Issuer() const {
  const std::uint32_t epoch = Epoch();
  return epoch == 0 ? process_.name() : fmt::format("{}.{}", process_.name(), epoch);
}

bool Shelf::Visit(std::string_view after, const std::function<bool(Record)>& visit) const {
  const auto records = process_.disk().Scan(kDefaultSpace, KeyRange::WithPrefix(kRecordPrefix));
  for (records->Seek(storage::KeyAfter(RecordKey(after))); records->valid(); records->Next()) {
    const std::string_view name = records->key().substr(kRecordPrefix.size());
    if (!visit({std::string(name), Versions::Decode(records->value())})) return false;
  }
  return true;
}

void Shelf::AddHint(const Hint& hint) { process_.Put(HintKey(hint), {}); }

void Shelf::RemoveHint(const Hint& hint) { process_.Erase(HintKey(hint)); }

std::vector<Shelf::Hint> Shelf::Hints() const {
  std::vector<Hint> hints;
  const auto keys = process_.disk().Scan(kDefaultSpace, KeyRange::WithPrefix(kHintPrefix));
  for (keys->SeekToFirst(); keys->valid(); keys->Next()) {
    const std::string_view rest = keys->key().substr(kHintPrefix.size());
    hints.push_back({LoadBig<NodeId>(rest.data()), std::string(rest.substr(sizeof(NodeId)))});
  }
  return hints;
}

}  // namespace gemel::sim
