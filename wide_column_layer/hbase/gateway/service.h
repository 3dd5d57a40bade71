// HBase's Thrift gateway, as a Service. Apache Thrift decodes each call and encodes its reply, and
// handler.cc turns it into operations of the database.
//
// Thrift's dispatcher wants an answer at once. When the handler has none yet, the session throws
// the reply away and puts the same call again in a later turn.
#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <unordered_map>

#include "base/service.h"
#include "storage/image.h"
#include "wide_column_layer/hbase/database.h"

namespace gemel::hbase {

/// The rows that were written in the current millisecond.
///
/// HBase's timestamps are milliseconds, and of two writes in the same one, a put replaces a put and
/// a delete hides a put even if it came first. Programs get away with that because HBase and its
/// gateway are seldom so quick. Gemel is, so it lets such a put wait for the next millisecond.
class RecentWrites {
 public:
  struct Write {
    std::uint64_t session;
    bool is_delete;
  };

  void Note(Timestamp now, std::string_view table, std::string_view row, Write write);
  /// Who wrote last, and whether anybody deleted. Null if the row was left alone.
  const Write* Find(Timestamp now, std::string_view table, std::string_view row) const;

 private:
  Timestamp now_ = 0;
  std::unordered_map<std::size_t, Write> writes_;  // By a hash: a collision only costs a wait.
};

class Gateway final : public Service {
 public:
  /// It leaves the engine alone until the first call.
  Gateway(storage::Engine& engine, const Clock& clock) : engine_(engine), clock_(clock) {}

  std::unique_ptr<Session> Connect(Channel& channel) override;
  bool HasUncommittedWrites() const override { return engine_.HasUncommittedWrites(); }
  void Commit() override;
  void Tick() override;
  Duration UntilTickIsDue() const override;

  Database& database();
  RecentWrites& recent_writes() { return recent_writes_; }

  // The test controls. They cover every enabled table.
  void Flush();
  /// A flush, and then a major compaction.
  void Compact();
  void Restore(const storage::Image& image);

 private:
  storage::Engine& engine_;
  const Clock& clock_;
  std::optional<Database> database_;
  bool is_stale_ = false;
  RecentWrites recent_writes_;
  std::uint64_t sessions_ = 0;
};

}  // namespace gemel::hbase
