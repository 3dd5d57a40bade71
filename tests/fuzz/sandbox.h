// A database in memory that lasts for one input.
//
// Its connections never sleep: an alarm rings at once, and the clock jumps. All of them share a
// number of turns, so a query that is rightly slow is left halfway, which tests that too.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "client/connection.h"
#include "instance/layers.h"

namespace gemel::fuzz {

class Sandbox {
 public:
  /// What a connection throws once the turns are used up.
  class OutOfTurns : public client::ClientError {
   public:
    OutOfTurns() : ClientError("the input has had its turns") {}
  };

  Sandbox(Protocol protocol, const storage::Image& contents, std::optional<Login> login = {});

  /// It throws Finding if the session throws, or answers with an internal error.
  std::unique_ptr<client::Connection> Connect();

  /// Lets a day pass, for expiry and other housekeeping to meet what the input has stored.
  void Age();

  storage::Image Save() const { return {*engine_, {}}; }
  const Clock& clock() const { return clock_; }

  /// Hears all that any connection sends.
  std::function<void(std::string_view)> on_send = [](std::string_view) {};

 private:
  class Line;

  Protocol protocol_;
  ManualClock clock_;
  SeededRandom random_{1};
  std::unique_ptr<storage::Engine> engine_;
  std::unique_ptr<Service> service_;
  int turns_ = 0;
};

}  // namespace gemel::fuzz
