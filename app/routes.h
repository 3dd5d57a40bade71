// What each path of the HTTP API does. docs/command-line.md lists them.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "server/server.h"

namespace gemel::app {

inline constexpr int kOk = 200;
inline constexpr int kBadRequest = 400;
inline constexpr int kUnauthorized = 401;
inline constexpr int kForbidden = 403;
inline constexpr int kNotFound = 404;
inline constexpr int kServerError = 500;
inline constexpr int kUnavailable = 503;
inline constexpr int kTimedOut = 504;

/// Already decoded, and let in.
struct ApiRequest {
  std::string method;
  std::string path;
  std::multimap<std::string, std::string> query;
  std::string body;
  /// Whether the client has left, or the server is stopping. Any thread may ask.
  std::function<bool()> is_abandoned = [] { return false; };
};

struct ApiReply {
  int status;
  /// A JSON object. That of a failure has an "error".
  std::string body;
};

ApiReply Route(server::Server& server, const ApiRequest& request);

ApiReply ErrorReply(int status, const std::string& cause);

}  // namespace gemel::app
