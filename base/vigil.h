// Keeps one request from holding a database's only thread.
//
// Long work yields between rows. But a single row can take minutes, in a loop of an expression or
// in a regular expression, and it cannot be left halfway: it points into the engine's memory, which
// the next write may reuse. So such code calls Vigil::Look now and then. That ends the turn at the
// next row, and throws if the work is no longer wanted or has kept other clients waiting too long.
//
// This is the one place where something is found through the thread instead of being passed in, as
// it is about the thread. A simulation's has no Lookout, so real time never affects a replay.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>

#include "base/service.h"

namespace gemel {

/// Not a layer's error type, so that nothing which recovers from those can carry on.
class Stopped : public std::runtime_error {
 public:
  enum class Cause { kTimeLimit, kKilled, kClientLeft, kServerStops, kOthersWait };

  explicit Stopped(Cause cause);
  Cause cause() const { return cause_; }

 private:
  Cause cause_;
};

/// A channel with a real client at its other end.
class ClientChannel : public Channel {
 public:
  virtual bool HasClientLeft() = 0;
  /// How much input the session has taken and still keeps, which counts towards the port's limit.
  virtual void NoteKeptInput(std::size_t /*bytes*/) {}
};

/// False for a channel of any other kind.
bool HasClientLeft(Channel& channel);

/// The requests that have taken more than one turn, for whoever wants to list or stop them.
struct Roster {
  class Entry {
   public:
    virtual ~Entry() = default;
  };

  std::map<std::int32_t, Entry*> by_id;
  std::int32_t last_id = 0;
};

/// What a thread that serves real clients can see of them in the middle of a request.
class Lookout {
 public:
  /// Makes it the calling thread's, for as long as this lives.
  class Duty {
   public:
    explicit Duty(Lookout& lookout);
    Duty(const Duty&) = delete;
    ~Duty();

   private:
    Lookout* relieved_;
  };

  /// Null if the thread has none.
  static Lookout* OfThisThread();

  virtual ~Lookout() = default;
  virtual bool IsStopping() const { return false; }
  virtual bool FindsClientsWaiting() { return false; }
  /// Null if it keeps none.
  virtual std::shared_ptr<Roster> roster() const { return nullptr; }
};

/// Watches over one turn of one request. It costs nothing until the first Look.
class Vigil {
 public:
  static constexpr std::chrono::milliseconds kTurnLength{10};
  static constexpr std::chrono::seconds kLongestWait{2};

  /// Called after every kTurnLength of work, with the time so far. It may throw Stopped.
  using Check = std::function<void(Duration worked)>;

  explicit Vigil(Check check = nullptr);
  Vigil(const Vigil&) = delete;
  ~Vigil();

  /// Reads the clock, so call it after some microseconds of work. Throws Stopped.
  static void Look();
  /// Whether the work should yield as soon as it can.
  static bool IsTurnOver();

 private:
  void Inspect(Lookout& lookout);

  Check check_;
  Vigil* outer_;
  std::optional<std::chrono::steady_clock::time_point> last_inspection_;
  Duration worked_{};
  /// How long it had worked when another client was first seen to wait.
  std::optional<Duration> awaited_since_;
};

}  // namespace gemel
