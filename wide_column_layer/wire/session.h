// One client's connection: frames in, frames out.
//
// Most requests are answered before Receive returns. One that needs more than a turn is put aside
// as a Job and goes on in Resume, while the connection's other streams are served.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/service.h"
#include "wide_column_layer/database.h"
#include "wide_column_layer/wire/messages.h"

namespace gemel::wide_column {

class CqlSession;

class CqlService final : public Service {
 public:
  CqlService(storage::Engine& engine, const Clock& clock, Random& random)
      : engine_(engine), clock_(clock), random_(random) {}

  std::unique_ptr<Session> Connect(Channel& channel) override;
  bool HasUncommittedWrites() const override { return engine_.HasUncommittedWrites(); }
  void Commit() override;
  void Tick() override {}

  /// Opened on first use.
  Database& database();

  /// The sessions that have registered for schema events.
  std::vector<CqlSession*> listeners;

 private:
  storage::Engine& engine_;
  const Clock& clock_;
  Random& random_;
  std::optional<Database> database_;
  bool is_stale_ = false;
};

class CqlSession final : public Session {
 public:
  CqlSession(CqlService& service, Channel& channel);
  ~CqlSession() override { std::erase(service_.listeners, this); }

  std::size_t Receive(std::string_view input) override;
  void Resume() override;
  std::string Retract(std::string_view unsent_replies, std::string_view cause) override;

 private:
  struct Unfinished {
    std::int16_t stream;
    bool skips_metadata;
    StatementPtr statement;
    std::unique_ptr<Job> job;
    Result result;
  };

  template <class Work>
  void AnswerErrors(std::int16_t stream, Work work);
  template <class AppendBody>
  void Reply(std::int16_t stream, Opcode opcode, AppendBody append_body, std::uint8_t flags = 0);
  void ReplyWith(std::int16_t stream, const Result& result, bool skips_metadata);
  std::size_t Hangup(std::string_view input, const FrameHeader& header, const std::string& reason);

  void Dispatch(const FrameHeader& header, std::string_view body);
  void Options(std::int16_t stream);
  void Startup(std::int16_t stream, NotationReader& body);
  void Register(std::int16_t stream, NotationReader& body);
  void Prepare(std::int16_t stream, NotationReader& body);
  void Execute(std::int16_t stream, const StatementPtr& statement, const ReplyOptions& options);
  void Batch(std::int16_t stream, NotationReader& body);

  CqlService& service_;
  Channel& channel_;
  bool started_ = false;
  std::string keyspace_;
  std::deque<Unfinished> unfinished_;
  std::vector<SchemaEvent> events_;
  // Reused, so that most requests allocate nothing for them.
  Request request_;
  Result result_;
};

}  // namespace gemel::wide_column
