// Lets the user stop waiting for a statement.
//
// A protocol cannot take a request back, so the wait is given up and the connection dropped. The
// server may carry the request out all the same.
#pragma once

#include <functional>

#include "shell/servers.h"

namespace gemel::shell {

class Interrupted : public client::ClientError {
 public:
  Interrupted() : ClientError("the statement was given up. A write may still take effect") {}
};

/// Their connections throw Interrupted from a wait for a reply, once `is_asked_to_stop` says so.
Servers Interruptible(Servers servers, const std::function<bool()>& is_asked_to_stop);

}  // namespace gemel::shell
