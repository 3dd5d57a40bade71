// Following one request wherever it goes.
//
// A database does one thing at a time, so "which request is this work for?" has one answer, and the
// Tracer holds it. Whoever takes up a traced request's work opens a Scope, and whatever runs inside
// may add a line. Work that is put off, as a message or a timer is, takes the trace along. So code
// that is not traced pays for nothing but asking is_on().
//
// A shortcut: traces stay in memory, where the nodes of a cluster share them, and only the latest
// are kept.
#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/clock.h"

namespace gemel {

struct RequestTrace {
  /// The last place is kept for the line that says that others were left out.
  static constexpr std::size_t kMostEvents = 1000;

  struct Event {
    std::string node;
    /// Since the request began.
    Duration elapsed{};
    std::string activity;
  };

  /// The protocol chooses it.
  std::string id;
  std::string coordinator;
  std::string request;
  std::map<std::string, std::string> parameters;
  Time started_at;
  /// Negative until the client has been answered. Replicas may still add events after that.
  Duration duration{-1};
  std::vector<Event> events;
};

using RequestTracePtr = std::shared_ptr<RequestTrace>;

class Tracer {
 public:
  static constexpr std::size_t kMostTraces = 1000;

  /// While it lives, work is for `trace`, which may be null, and is done on `node`.
  class Scope {
   public:
    Scope(Tracer& tracer, RequestTracePtr trace, std::string_view node)
        : tracer_(tracer),
          outer_trace_(std::exchange(tracer.current_, std::move(trace))),
          outer_node_(std::exchange(tracer.node_, node)) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() {
      tracer_.current_ = std::move(outer_trace_);
      tracer_.node_ = outer_node_;
    }

   private:
    Tracer& tracer_;
    RequestTracePtr outer_trace_;
    std::string_view outer_node_;
  };

  explicit Tracer(const Clock& clock) : clock_(clock) {}

  bool is_on() const { return current_ != nullptr; }
  const RequestTracePtr& current() const { return current_; }

  /// Keeps a new trace, in place of the oldest if need be.
  RequestTracePtr Begin(std::string id, std::string_view coordinator);
  /// These need is_on().
  void Add(std::string activity);
  void End();

  /// The oldest comes first.
  const std::deque<RequestTracePtr>& traces() const { return traces_; }

  /// By the node's name, for protocols that know nodes by their addresses.
  std::map<std::string, std::string, std::less<>> addresses;

 private:
  Duration Elapsed() const;

  const Clock& clock_;
  RequestTracePtr current_;
  std::string_view node_;
  std::deque<RequestTracePtr> traces_;
};

}  // namespace gemel
