#include "client/server_uri.h"

#include <fmt/core.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>

#include "base/bytes.h"
#include "client/connection.h"

namespace gemel::client {
namespace {

struct Scheme {
  std::string_view prefix;
  Protocol protocol;
  std::uint16_t usual_port;
};

constexpr std::array kSchemes{Scheme{"mongodb://", Protocol::kMongodb, 27017},
                              Scheme{"cql://", Protocol::kCql, 9042},
                              Scheme{"hbase://", Protocol::kHbase, 9090}};

struct TextOption {
  const char* name;
  std::string ServerUri::* field;
};

constexpr std::array kTextOptions{TextOption{"authSource", &ServerUri::auth_source},
                                  TextOption{"authMechanism", &ServerUri::auth_mechanism},
                                  TextOption{"replicaSet", &ServerUri::replica_set}};

/// These ask for what the clients do in any case.
constexpr std::array kHarmlessOptions{"tls=false", "ssl=false", "retryWrites=false",
                                      "retryReads=false", "readPreference=primary"};

bool IsNamed(const std::string& text, const char* name) {
  return strcasecmp(text.c_str(), name) == 0;
}

/// Takes what comes before the first `separator` off `text`, and the separator with it.
std::string_view TakeUntil(std::string_view& text, char separator) {
  const std::string_view part = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  return part;
}

std::string PercentDecoded(std::string_view text) {
  constexpr std::size_t kDigits = 2;
  std::string decoded;
  while (text.find('%') != std::string_view::npos) {
    decoded += TakeUntil(text, '%');
    const std::optional<std::string> byte = FromHex(text.substr(0, kDigits));
    if (!byte || byte->empty()) throw ClientError("a percent sign in a URI must be written as %25");
    decoded += *byte;
    text.remove_prefix(kDigits);
  }
  return decoded.append(text);
}

Login ParseLogin(std::string_view text) {
  Login login{.user = PercentDecoded(TakeUntil(text, ':')), .password = PercentDecoded(text)};
  const char* from_environment = std::getenv("GEMEL_PASSWORD");
  if (login.password.empty() && from_environment != nullptr) login.password = from_environment;
  if (login.user.empty() || login.password.empty()) {
    throw ClientError("a login needs a user, and a password in the URI or in GEMEL_PASSWORD");
  }
  return login;
}

Endpoint ParseEndpoint(std::string_view text, std::uint16_t port) {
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

void ApplyOption(std::string_view text, ServerUri& server) {
  const std::string whole(text);
  const auto is_this = [&](const char* option) { return IsNamed(whole, option); };
  if (std::ranges::any_of(kHarmlessOptions, is_this)) return;

  const std::string name(TakeUntil(text, '='));
  if (server.protocol == Protocol::kMongodb) {
    if (IsNamed(name, "appName")) return;  // It only labels lines in the server's log.
    if (IsNamed(name, "directConnection") && (text == "true" || text == "false")) {
      server.is_direct = text == "true";
      return;
    }
    for (const TextOption& option : kTextOptions) {
      if (!IsNamed(name, option.name)) continue;
      server.*option.field = PercentDecoded(text);
      return;
    }
  }
  throw ClientError(fmt::format("the URI option '{}' is not supported", name));
}

ServerUri ParseAfterScheme(std::string_view text, const Scheme& scheme) {
  ServerUri server{.protocol = scheme.protocol};
  if (const std::size_t at = text.rfind('@'); at != std::string_view::npos) {
    if (text.find_first_of("/?") < at) {
      throw ClientError("in a URI's password or options, write / as %2F, ? as %3F and @ as %40");
    }
    server.login = ParseLogin(text.substr(0, at));
    text.remove_prefix(at + 1);
  }

  std::string_view place = TakeUntil(text, '?');
  std::string_view hosts = TakeUntil(place, '/');
  server.database = PercentDecoded(place);
  do {
    server.hosts.push_back(ParseEndpoint(TakeUntil(hosts, ','), scheme.usual_port));
  } while (!hosts.empty());

  while (!text.empty()) ApplyOption(TakeUntil(text, '&'), server);
  if (server.protocol == Protocol::kHbase && (server.login || !server.database.empty())) {
    throw ClientError("an hbase:// URI takes no credentials and no path");
  }
  if (server.is_direct && server.hosts.size() > 1) {
    throw ClientError("with directConnection=true, a URI must name only one host");
  }
  return server;
}

}  // namespace

std::string ServerUri::Label() const {
  std::string label(std::ranges::find(kSchemes, protocol, &Scheme::protocol)->prefix);
  for (const auto& [address, port] : hosts) {
    if (!label.ends_with('/')) label += ',';
    const bool is_ipv6 = address.find(':') != std::string::npos;
    label += fmt::format("{}:{}", is_ipv6 ? '[' + address + ']' : address, port);
  }
  return label;
}

const Endpoint& ServerUri::OnlyHost() const {
  if (hosts.size() > 1 || login || !database.empty() || !replica_set.empty()) {
    throw ClientError("this command takes one host, with no credentials, path or replica set");
  }
  return hosts.front();
}

ServerUri ParseServerUri(std::string_view uri) {
  for (const Scheme& scheme : kSchemes) {
    if (uri.starts_with(scheme.prefix)) {
      return ParseAfterScheme(uri.substr(scheme.prefix.size()), scheme);
    }
  }
  if (uri.starts_with("mongodb+srv://")) {
    throw ClientError("mongodb+srv:// is not supported. List the hosts after mongodb://");
  }
  throw ClientError("a server's URI must start with mongodb://, cql:// or hbase://");
}

}  // namespace gemel::client
