// A player answers a whole transcript, starting from an empty scratch database.
#pragma once

#include <functional>

#include "client/server_uri.h"
#include "storage/open_engine.h"
#include "validate/transcript.h"

namespace gemel::validate {

/// Returns the transcript with the player's own answers.
using Player = std::function<Transcript(const Transcript&)>;

/// A server across a socket. It really sleeps for a `wait`.
Player ServerPlayer(const client::ServerUri& server);

enum class Disturbance {
  kNone,
  /// Flushes after each step, and now and then compacts or reopens. No answer may change.
  kFlushCompactReopen,
};

/// A fresh Gemel in this process, whose clock is turned for a `wait`.
Player GemelPlayer(client::Protocol protocol, storage::EngineKind engine,
                   Disturbance disturbance = Disturbance::kNone);

}  // namespace gemel::validate
