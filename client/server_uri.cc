#include "client/server_uri.h"

#include <array>
#include <charconv>

#include "client/connection.h"

namespace gemel::client {
namespace {

struct Scheme {
  std::string_view prefix;
  Protocol protocol;
  std::uint16_t usual_port;
};

constexpr std::array kSchemes{Scheme{"mongodb://", Protocol::kMongodb, 27017},
                              Scheme{"cql://", Protocol::kCql, 9042}};

// No message repeats the URI, which may hold a password.
Endpoint ParseEndpoint(std::string_view text, std::uint16_t port) {
  if (text.ends_with('/')) text.remove_suffix(1);
  if (text.find_first_of("@,/?") != std::string_view::npos) {
    throw ClientError("credentials, several hosts, a path or options in a URI are not supported");
  }

  const std::size_t colon = text.rfind(':');
  if (colon != std::string_view::npos && !text.ends_with(']')) {
    const auto [end, error] = std::from_chars(text.begin() + colon + 1, text.end(), port);
    if (error != std::errc() || end != text.end()) {
      throw ClientError("the port in a URI must be a number up to 65535");
    }
    text = text.substr(0, colon);
  }
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  if (text.empty()) throw ClientError("the URI names no host");
  return {std::string(text), port};
}

}  // namespace

ServerUri ParseServerUri(std::string_view uri) {
  for (const auto& [prefix, protocol, usual_port] : kSchemes) {
    if (uri.starts_with(prefix)) {
      return {protocol, ParseEndpoint(uri.substr(prefix.size()), usual_port)};
    }
  }
  throw ClientError("a server's URI must start with mongodb:// or cql://");
}

}  // namespace gemel::client
