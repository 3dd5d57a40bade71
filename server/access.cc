#include "server/access.h"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <map>
#include <sstream>
#include <stdexcept>

#include "base/files.h"

namespace gemel::server {
namespace {

constexpr const char* kUser = "GEMEL_USER";
constexpr const char* kPassword = "GEMEL_PASSWORD";
constexpr const char* kToken = "GEMEL_TOKEN";
constexpr const char* kNames[] = {kUser, kPassword, kToken};

/// By name. None is empty.
using Secrets = std::map<std::string, std::string>;

/// A message gives the number of a bad line, and never its text.
Secrets ReadSecretsFile(const std::string& path) {
  Secrets secrets;
  std::istringstream lines(ReadFile(path));
  using std::filesystem::perms;
  if ((std::filesystem::status(path).permissions() & perms::others_read) != perms::none) {
    fmt::print(stderr, "gemel: other users may be able to read {}. Use chmod 600 on it\n", path);
  }
  int number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    if (line.ends_with('\r')) line.pop_back();
    if (line.empty() || line.starts_with('#')) continue;
    const std::string name = line.substr(0, line.find('='));
    if (std::ranges::count(kNames, name) == 0 || line.size() <= name.size() + 1) {
      throw std::runtime_error(fmt::format("line {} of {} must give a value to {}, {} or {}",
                                           number, path, kUser, kPassword, kToken));
    }
    secrets[name] = line.substr(name.size() + 1);
  }
  return secrets;
}

Secrets ReadSecrets(const AccessOptions& options) {
  if (options.credentials_file) return ReadSecretsFile(*options.credentials_file);
  Secrets secrets;
  for (const char* name : kNames) {
    const char* value = std::getenv(name);
    if (value != nullptr && *value != '\0') secrets[name] = value;
  }
  return secrets;
}

bool IsLoopback(const std::string& address) {
  if (in_addr four{}; inet_pton(AF_INET, address.c_str(), &four) == 1) {
    return ntohl(four.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  }
  if (in6_addr six{}; inet_pton(AF_INET6, address.c_str(), &six) == 1) {
    return IN6_IS_ADDR_LOOPBACK(&six);
  }
  throw std::runtime_error(fmt::format("--bind takes one IP address, not '{}'", address));
}

std::string NumericAddress(const AccessOptions& options) {
  return options.address == "localhost" ? kLoopback : options.address;
}

/// Anything else would not survive an HTTP header.
void CheckToken(const std::string& token) {
  if (std::ranges::all_of(token, [](unsigned char byte) { return std::isgraph(byte); })) return;
  throw std::runtime_error(fmt::format("{} must be printable ASCII, without spaces", kToken));
}

}  // namespace

Access ReadAccess(const AccessOptions& options) {
  Access access{.address = NumericAddress(options)};
  const bool is_loopback = IsLoopback(access.address);
  const Secrets secrets = ReadSecrets(options);
  if (is_loopback && secrets.empty() && !options.credentials_file) return access;

  for (const char* name : kNames) {
    if (secrets.contains(name)) continue;
    const std::string reason = is_loopback ? "credentials guard every port"
                                           : "--bind " + access.address + " needs credentials";
    throw std::runtime_error(fmt::format(
        "{}, but {} is not set. Give {}, {} and {} in the environment or in --credentials FILE.",
        reason, name, kUser, kPassword, kToken));
  }
  CheckToken(secrets.at(kToken));
  access.login = {secrets.at(kUser), secrets.at(kPassword)};
  access.token = secrets.at(kToken);
  return access;
}

void CheckHbaseMayListen(const AccessOptions& options, bool has_cql_login) {
  const auto refuse = [](std::string_view when) {
    throw std::runtime_error(fmt::format(
        "--hbase-port is refused {}, because HBase's Thrift protocol carries no credentials",
        when));
  };
  if (!IsLoopback(NumericAddress(options))) refuse("off loopback");
  if (has_cql_login || options.credentials_file || !ReadSecrets(options).empty()) {
    refuse("when credentials are set");
  }
}

std::optional<std::string> ReadToken(const AccessOptions& options) {
  const Secrets secrets = ReadSecrets(options);
  if (!secrets.contains(kToken)) return std::nullopt;
  CheckToken(secrets.at(kToken));
  return secrets.at(kToken);
}

std::string AuthorizationFor(std::string_view token) { return fmt::format("Bearer {}", token); }

std::string HostAndPort(std::string_view address, int port) {
  const bool is_six = address.find(':') != std::string_view::npos;
  return is_six ? fmt::format("[{}]:{}", address, port) : fmt::format("{}:{}", address, port);
}

}  // namespace gemel::server
