// One client's connection: requests in, replies out.
//
// Most requests are answered before Receive returns. One that needs more than a turn, or other
// nodes, is put aside as a Job and goes on in Resume, while the connection's other streams are
// served.
#pragma once

#include <cstdint>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/service.h"
#include "base/tracer.h"
#include "storage/image.h"
#include "wide_column_layer/database.h"
#include "wide_column_layer/wire/handshake.h"
#include "wide_column_layer/wire/messages.h"
#include "wide_column_layer/wire/transport.h"

namespace gemel::wide_column {

class CqlSession;

class CqlService final : public Service {
 public:
  CqlService(storage::Engine& engine, const Clock& clock, Random& random,
             std::optional<Login> login, Coordinator* coordinator = nullptr,
             TestControls* controls = nullptr)
      : engine_(engine),
        clock_(clock),
        random_(random),
        login_(std::move(login)),
        coordinator_(coordinator),
        controls_(controls) {}

  std::unique_ptr<Session> Connect(Channel& channel) override;
  bool HasUncommittedWrites() const override { return engine_.HasUncommittedWrites(); }
  void Commit() override;
  void Tick() override { database().SweepALittle(); }
  void CollectGarbage() override { database().SweepAll(); }

  /// Opened on first use.
  Database& database();
  const std::optional<Login>& login() const { return login_; }

  Tracer& tracer() { return *tracer_; }
  /// Empty unless it is one of a ring's.
  const std::string& node_name() const { return node_name_; }
  /// For a node of a ring, before the database is first used. `tracer` must outlive the service.
  void ShareTracer(Tracer& tracer, std::string node_name, std::string address);

  /// May be null.
  TestControls* controls() const { return controls_; }

  /// The schema and the data, but for the spared keys.
  static storage::Image Save(const storage::Reader& engine, storage::Image::Spared spared = {});
  /// Puts them back, without committing, and tells the clients what has changed.
  void Restore(const storage::Image& image, storage::Image::Spared spared = {});

  void Announce(const Event& event);
  /// Tells of a change that no client of this node has made. Null stands for no keyspace.
  void AnnounceChanges(const Keyspace* before, const Keyspace* after);
  /// The sessions that have registered for events.
  std::vector<CqlSession*> listeners;

 private:
  storage::Engine& engine_;
  const Clock& clock_;
  Random& random_;
  std::optional<Login> login_;
  Coordinator* coordinator_;
  TestControls* controls_;
  Tracer own_tracer_{clock_};
  Tracer* tracer_ = &own_tracer_;
  std::string node_name_;
  std::optional<Database> database_;
  bool is_stale_ = false;
};

class CqlSession final : public Session {
 public:
  CqlSession(CqlService& service, Channel& channel);
  ~CqlSession() override { std::erase(service_.listeners, this); }

  std::size_t Receive(std::string_view input) override;
  void Resume() override;
  void Alarm() override { Resume(); }
  std::string Retract(std::string_view unsent_replies, std::string_view cause) override {
    return transport_.Retract(unsent_replies, cause);
  }

  void Tell(const Event& event);

 private:
  struct Unfinished {
    std::int16_t stream;
    MetadataReply metadata;
    /// The job refers to them.
    std::vector<StatementPtr> statements;
    std::unique_ptr<Job> job;
    Result result;
    /// Null unless the client asked for one.
    RequestTracePtr trace;
  };
  using JobList = std::list<Unfinished>;
  /// A request that an injected fault holds back.
  struct Delayed {
    FrameHeader header;
    std::string body;
  };

  template <class Work>
  void AnswerErrors(std::int16_t stream, Work work);
  void ReplyWith(std::int16_t stream, const Result& result, MetadataReply metadata);

  void AnswerTakenRequests();
  bool IsBusy() const;
  void PutAside(Unfinished work);
  void Schedule(JobList::iterator work);
  void AdvanceJobs();
  bool IsStruck(const Statement& statement, bool is_in_batch);
  void AnswerDelayedRequests();
  void Answer(const Frame& request);
  /// Ends the current trace, if there is one, and gives the id to put in front of the reply.
  std::string_view EndTrace(std::string_view outcome);
  void TraceRequest(std::string_view kind, std::string_view text);
  void Dispatch(const Frame& request);
  void Register(std::int16_t stream, NotationReader& body);
  void Prepare(std::int16_t stream, NotationReader& body);
  void Query(std::int16_t stream, NotationReader& body);
  void Execute(std::int16_t stream, NotationReader& body);
  void Batch(std::int16_t stream, NotationReader& body);
  void Run(std::int16_t stream, const StatementPtr& statement, const QueryOptions& options);

  CqlService& service_;
  Channel& channel_;
  Transport transport_;
  Handshake handshake_;
  /// That of the last USE. From version 5 on, a request may name another for itself.
  std::string keyspace_;
  JobList unfinished_;
  /// Those that are not waiting for other nodes, in the order of their turns.
  std::deque<JobList::iterator> ready_;
  /// By when they are due, in true time.
  std::multimap<Time, Delayed> delayed_;
  /// The request that is being dispatched, unless it has suffered its fault already.
  std::optional<Frame> exposed_;
  std::vector<std::string_view> event_types_;
  std::vector<Event> events_;
  // Reused, so that most requests allocate nothing for them.
  Request request_;
  Result result_;
};

}  // namespace gemel::wide_column
