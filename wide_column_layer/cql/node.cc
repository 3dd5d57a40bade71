#include "wide_column_layer/cql/node.h"

#include <algorithm>

#include "base/random.h"
#include "wide_column_layer/schema/table_options.h"
#include "wide_column_layer/types/calendar.h"
#include "wide_column_layer/types/notation.h"

namespace gemel::wide_column {
namespace {

using enum Consistency;

int ReplicasNeeded(Consistency level, int replication_factor) {
  switch (level) {
    case kTwo:
      return 2;
    case kThree:
      return 3;
    case kAll:
      return replication_factor;
    default:
      return replication_factor / 2 + 1;
  }
}

}  // namespace

std::unique_ptr<RowSource> Node::Read(const ReadCommand& command, Consistency level,
                                      ReadPosition from) {
  CheckAvailable(*command.table, level);
  return replica_.Read(command, std::move(from));
}

void Node::Write(const Mutation& mutation, Consistency level) {
  for (const RowUpdate& update : mutation) CheckAvailable(*update.table, level);
  replica_.Apply(mutation, NowInSeconds());
}

void Node::CheckAvailable(const Table& table, Consistency level) const {
  constexpr int kAlive = 1;
  if (level == kOne || level == kLocalOne || level == kAny) return;
  const int needed = ReplicasNeeded(level, ReplicationFactor(catalog_.GetKeyspace(table.keyspace)));
  if (needed <= kAlive) return;
  throw CqlError(
      ErrorCode::kUnavailable,
      fmt::format("Cannot achieve the consistency level: it needs {} replicas, and there is one",
                  needed),
      Serialize(static_cast<std::uint16_t>(level)) + Serialize(needed) + Serialize(kAlive));
}

Seconds Node::NowInSeconds() const {
  return std::chrono::floor<std::chrono::seconds>(Now()).time_since_epoch().count();
}

Timestamp Node::NextTimestamp() {
  return last_timestamp_ = std::max(Now().time_since_epoch().count(), last_timestamp_ + 1);
}

std::string Node::RandomUuid() {
  constexpr int kRandomVersion = 4;
  return WithUuidVersion(random_.Bytes(kUuidSize), kRandomVersion);
}

std::string Node::NextTimeUuid() {
  constexpr std::int64_t kTicksPerMicro = kUuidTicksPerMilli / 1000;
  return WithUuidVersion(MakeTimeUuid(NextTimestamp() * kTicksPerMicro, random_.Next()), 1);
}

}  // namespace gemel::wide_column
