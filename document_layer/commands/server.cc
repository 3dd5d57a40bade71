// The commands by which a client learns what it is talking to.
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <fstream>

#include "base/crowd.h"
#include "document_layer/collections/statistics.h"
#include "document_layer/commands/commands.h"
#include "document_layer/error.h"
#include "storage/engine_facts.h"

namespace gemel::document {
namespace {

using bson::Value;

constexpr std::string_view kMongoVersion = "8.0.0";
constexpr std::int32_t kAddressBits = 64;

Value MebibytesOf(std::int64_t pages) {
  return Value::Integer(pages * sysconf(_SC_PAGESIZE) >> 20);
}

/// Of the whole process, and with the pages of mapped files.
void AddProcessorTime(bson::Builder out) {
  const auto microseconds = [](timeval time) -> std::int64_t {
    return (std::chrono::seconds(time.tv_sec) + Duration(time.tv_usec)).count();
  };
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  out.Add("user_time_us", microseconds(usage.ru_utime))
      .Add("system_time_us", microseconds(usage.ru_stime));
}

void AddMemory(bson::Builder out) {
  std::int64_t reserved = 0;
  std::int64_t resident = 0;
  std::ifstream("/proc/self/statm") >> reserved >> resident;
  out.Add("bits", kAddressBits)
      .Add("resident", MebibytesOf(resident))
      .Add("virtual", MebibytesOf(reserved))
      .Add("supported", true);
}

}  // namespace

void BuildInfo(Request& request) {
  bson::Builder& reply = request.reply;
  reply.Add("version", kMongoVersion).Add("gemelVersion", GEMEL_VERSION);
  reply.OpenArray("versionArray").Push(8).Push(0).Push(0).Push(0);
  reply.Add("modules", Value::Array({}))
      .Add("bits", kAddressBits)
      .Add("debug", false)
      .Add("maxBsonObjectSize", Value::Integer(bson::kMaxDocumentSize));
}

void Acknowledge(Request& /*request*/) {}

void GetParameter(Request& request) {
  request.RequireAdminDatabase();
  const bool wants_all = request.command.value.IsIdenticalTo("*");
  const auto wants = [&](std::string_view name) {
    return wants_all || !request.arguments.Take(name).missing();
  };
  const std::size_t size_before = request.reply.size_bytes();
  if (wants("featureCompatibilityVersion")) {
    request.reply.OpenDocument("featureCompatibilityVersion").Add("version", "8.0");
  }
  if (constexpr std::string_view kLimit = "transactionLifetimeLimitSeconds"; wants(kLimit)) {
    request.reply.Add(kLimit, Value::Integer(request.state.sessions.transaction_limit.count()));
  }
  if (request.reply.size_bytes() == size_before) {
    Fail(Code::kInvalidOptions, "Gemel has no such parameter; {{getParameter: '*'}} lists its own");
  }
}

void CountCommand(const Request& request) {
  Traffic& traffic = request.state.traffic;
  const std::string_view name = request.command.name;
  if (name == "find" || name == "aggregate") {
    ++traffic.queries;
  } else if (name == "getMore") {
    ++traffic.get_mores;
  } else if (name != "insert" && name != "update" && name != "delete") {
    ++traffic.other_commands;
  }
}

void ServerStatus(Request& request) {
  const State& state = request.state;
  const Traffic& traffic = state.traffic;
  const auto uptime = std::chrono::floor<std::chrono::milliseconds>(request.now - state.started);
  const std::int64_t seconds = std::chrono::floor<std::chrono::seconds>(uptime).count();
  bson::Builder& reply = request.reply;
  reply.Add("host", HostName())
      .Add("version", kMongoVersion)
      .Add("process", "gemel")
      .Add("pid", std::int64_t{getpid()})
      .Add("uptime", static_cast<double>(seconds))
      .Add("uptimeMillis", std::int64_t{uptime.count()})
      .Add("uptimeEstimate", seconds)
      .Add("localTime", request.NewContext(nullptr).now_as_date());
  reply.OpenDocument("connections")
      .Add("current", Value::Integer(traffic.open_connections))
      .Add("available", Value::Integer(DescriptorsForClients() - traffic.open_connections))
      .Add("totalCreated", Value::Integer(traffic.connections));
  reply.OpenDocument("network")
      .Add("bytesIn", traffic.bytes_in)
      .Add("bytesOut", traffic.bytes_out)
      .Add("numRequests", traffic.requests);
  reply.OpenDocument("opcounters")
      .Add("insert", traffic.inserts)
      .Add("query", traffic.queries)
      .Add("update", traffic.updates)
      .Add("delete", traffic.deletes)
      .Add("getmore", traffic.get_mores)
      .Add("command", traffic.other_commands);
  AddMemory(reply.OpenDocument("mem"));
  AddProcessorTime(reply.OpenDocument("extra_info"));
  reply.OpenDocument("storageEngine")
      .Add("name", "gemel")
      .Add("persistent", storage::SyncsCommits(state.engine));
  reply.OpenDocument("metrics").OpenDocument("cursor").OpenDocument("open").Add(
      "total", static_cast<std::int64_t>(state.cursors.size()));
}

void HostInfo(Request& request) {
  utsname system{};
  uname(&system);
  request.reply.OpenDocument("system")
      .Add("currentTime", request.NewContext(nullptr).now_as_date())
      .Add("hostname", HostName())
      .Add("cpuAddrSize", kAddressBits)
      .Add("memSizeMB", MebibytesOf(sysconf(_SC_PHYS_PAGES)))
      .Add("numCores", Value::Integer(sysconf(_SC_NPROCESSORS_ONLN)))
      .Add("cpuArch", system.machine);
  request.reply.OpenDocument("os").Add("type", system.sysname).Add("version", system.release);
}

/// Gemel keeps no log, so the two that mongosh and Compass ask for are empty.
void GetLog(Request& request) {
  request.RequireAdminDatabase();
  const std::string_view name = request.arguments.Require("getLog", bson::Type::kString).string();
  if (name == "*") {
    request.reply.OpenArray("names").Push("global").Push("startupWarnings");
  } else if (name == "global" || name == "startupWarnings") {
    request.reply.Add("totalLinesWritten", 0).Add("log", Value::Array({}));
  } else {
    Fail(Code::kBadValue, "there is no log named '{}'", name);
  }
}

void ListCommands(Request& request) {
  bson::Builder commands = request.reply.OpenDocument("commands");
  for (const Command& command : Commands()) {
    if (command.run != nullptr) commands.Add(command.name, bson::Document());
  }
}

}  // namespace gemel::document
