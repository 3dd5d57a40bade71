// The program's commands and their options. Each throws to fail with a message.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace gemel::app {

inline constexpr std::uint16_t kUsualHttpPort = 8270;

struct LayerOptions {
  std::uint16_t port;
  /// Empty for the engine that the data folder records, or else the layer's usual one.
  std::string engine;
};

struct ServeOptions {
  std::string folder = "./gemel-data";
  bool temporary = false;
  LayerOptions documents{.port = 27017};
  LayerOptions columns{.port = 9042};
  std::uint16_t http_port = kUsualHttpPort;
};

/// Serves until SIGINT, SIGTERM or SIGHUP.
void Serve(const ServeOptions& options);

struct ControlOptions {
  std::uint16_t http_port = kUsualHttpPort;
  std::string action;
  bool json = false;
};

void Control(const ControlOptions& options);

struct ValidateOptions {
  std::string uri;
  std::vector<std::string> paths;
  bool record = false;
};

void Validate(const ValidateOptions& options);

}  // namespace gemel::app
