// How a connection begins.
//
//   OPTIONS        ->  SUPPORTED                 at any time; drivers use it as a heartbeat too
//   STARTUP        ->  READY or AUTHENTICATE     settles the version and the compression
//   AUTH_RESPONSE  ->  AUTH_SUCCESS or ERROR     only after AUTHENTICATE
//
// There are no roles or permissions: the server has at most one login, and it may do everything.
#pragma once

#include <cstdint>
#include <optional>

#include "base/login.h"
#include "wide_column_layer/types/notation.h"
#include "wide_column_layer/wire/transport.h"

namespace gemel::wide_column {

class Handshake {
 public:
  /// Both must outlive it.
  Handshake(Transport& transport, const std::optional<Login>& login)
      : transport_(transport), login_(login) {}

  /// Answers the request and returns true if it is one of the three above. Throws if it is any
  /// other and the handshake is not over.
  bool Answer(const FrameHeader& header, NotationReader& body);

 private:
  enum class Stage { kAwaitingStartup, kAwaitingPassword, kOver };

  void Options(std::int16_t stream);
  void Startup(std::int16_t stream, NotationReader& body);
  void Authenticate(std::int16_t stream, NotationReader& body);

  Transport& transport_;
  const std::optional<Login>& login_;
  Stage stage_ = Stage::kAwaitingStartup;
};

}  // namespace gemel::wide_column
