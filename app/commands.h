// The program's commands and their options. Each throws to fail with a message.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "bench/options.h"
#include "server/options.h"

namespace gemel::app {

/// A password is never an argument, because anyone can read those of a process.
struct LoginOptions {
  std::optional<std::string> user;
  std::optional<std::string> password_file;
};

/// Takes the password from the file, or else from GEMEL_CQL_PASSWORD. Nothing if there is no user.
std::optional<Login> ReadCqlLogin(const LoginOptions& options);

/// For a program that starts the server.
struct ProcessOptions {
  bool json = false;
  /// Its process id.
  std::optional<int> parent;
};

/// Serves until SIGINT, SIGTERM or SIGHUP, or the parent's end.
void Serve(const server::ServeOptions& options, const ProcessOptions& process);

struct ControlOptions {
  std::uint16_t http_port = server::kUsualHttpPort;
  server::AccessOptions access;
  std::string action;
  std::vector<std::string> arguments;
  bool json = false;
};

/// The lines that `gemel ctl` prints.
std::string AnswerToControl(const ControlOptions& options);

struct SimulateOptions {
  /// A file, or else a lesson's name. Without one the lessons are listed.
  std::optional<std::string> scenario;
  /// These two are for a lesson.
  bool prints_text = false;
  bool makes_change = false;
  std::optional<std::uint64_t> seed;

  bool explore = false;
  /// The kind to explore. Nothing for each in turn.
  std::optional<std::string> cluster;
  std::uint64_t seeds = 200;
  bool trace = false;
  /// The mechanisms to switch off.
  std::vector<std::string> without;
};

void Simulate(const SimulateOptions& options);

struct CompareOptions {
  /// Without one, records are generated.
  std::optional<std::string> path;
  std::size_t records = 50'000;
  std::uint64_t seed = 1;
  bool json = false;
};

void Compare(const CompareOptions& options);

struct BenchOptions {
  bench::Options run;
  /// For `diff`.
  std::vector<std::string> runs;
  // Where to write each format. Empty or "-" for standard output.
  std::optional<std::string> json;
  std::optional<std::string> csv;
  std::optional<std::string> html;
};

void Bench(const BenchOptions& options);

struct ValidateOptions {
  std::string uri;
  /// With these, the server is checked against the files and Gemel takes no part.
  std::vector<std::string> paths;
  bool record = false;

  bool generated_only = false;
  std::int64_t operations = 10'000;
  std::optional<std::uint64_t> seed;
  int most_differences = 3;
  int shrink_seconds = 20;
};

void Validate(const ValidateOptions& options);

}  // namespace gemel::app
