// Time is always passed in, so that a test or a simulation can turn it.
#pragma once

#include <chrono>

namespace gemel {

/// Microseconds since the Unix epoch.
using Time = std::chrono::sys_time<std::chrono::microseconds>;

class Clock {
 public:
  virtual ~Clock() = default;
  virtual Time Now() const = 0;
};

class SystemClock final : public Clock {
 public:
  Time Now() const override {
    return std::chrono::floor<Time::duration>(std::chrono::system_clock::now());
  }
};

/// Stands still until it is advanced.
class ManualClock final : public Clock {
 public:
  explicit ManualClock(Time start) : now_(start) {}

  Time Now() const override { return now_; }
  void Advance(Time::duration by) { now_ += by; }

 private:
  Time now_;
};

}  // namespace gemel
