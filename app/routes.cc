#include "app/routes.h"

#include <nlohmann/json.hpp>

#include "app/inspection_json.h"
#include "server/backup.h"
#include "server/served_ring.h"

namespace gemel::app {
namespace {

using Json = nlohmann::ordered_json;
using server::ServedRing;
using server::Server;

ApiReply ReplyWith(int status, const Json& body) {
  return {status, body.dump(2, ' ', false, Json::error_handler_t::replace) + "\n"};
}

Json NodesOf(const sim::RingReport& report) {
  Json nodes = Json::array();
  for (const sim::NodeReport& node : report.nodes) {
    nodes.push_back({{"name", node.name},
                     {"address", node.address},
                     {"datacenter", node.datacenter},
                     {"rack", node.rack},
                     {"host_id", node.host_id},
                     {"up", node.is_up},
                     {"state", node.state},
                     {"tokens", node.tokens},
                     {"owns", node.owns},
                     {"hints", node.hints ? Json(*node.hints) : Json()}});
  }
  return nodes;
}

Json TokensOf(const sim::RingReport& report) {
  Json tokens = Json::array();
  for (const auto& [token, owner, replicas] : report.tokens) {
    tokens.push_back(
        {{"token", token}, {"owner", report.nodes[owner].name}, {"replicas", replicas}});
  }
  return tokens;
}

Json StatusOf(Server& server) {
  Json status{{"version", GEMEL_VERSION},
              {"folder", server.folder().string()},
              {"synced", !server.is_temporary()}};
  for (const server::LayerStatus& layer : server.Status()) {
    Json& entry = status["layers"][layer.layer];
    entry = {{"uri", layer.uri}, {"engine", layer.engine}, {"connections", layer.connections}};
    for (const auto& [name, value] : layer.statistics) entry[name] = value;
  }
  return status;
}

ServedRing& RingOf(Server& server) {
  if (server.ring() == nullptr)
    throw sim::BadCommand("this server has no ring. Start one with --nodes 3");
  return *server.ring();
}

ApiReply Look(Server& server, std::string_view name, const sim::Words& words) {
  Json reply = StatusOf(server);
  if (name == "inspect") {
    const std::vector<server::NodeInspection> nodes = server::Inspect(server, words);
    reply["answer"] = server::FormatInspection(nodes);
    reply["nodes"] = JsonOf(nodes);
  } else if (name != "status" && name != "ring") {
    const sim::Answer answer = server.Control(name, words);
    reply["answer"] = answer.detail.empty() ? answer.outcome : answer.detail;
  } else if (name == "status" && server.ring() == nullptr) {
    words.ExpectEnd();
  } else if (const std::optional<sim::RingReport> report = RingOf(server).Report(words)) {
    reply["ring"] = {{"seen_by", report->seen_by}, {"nodes", NodesOf(*report)}};
    if (name == "ring") reply["ring"]["tokens"] = TokensOf(*report);
    reply["answer"] = "The ring, " + (name == "ring" ? FormatRing(*report) : FormatStatus(*report));
  } else {
    reply["answer"] = "Every node of the ring is stopped.";
  }
  if (name == "status" && server.documents().is_cluster()) {
    const std::string ring =
        reply.contains("answer") ? reply["answer"].get<std::string>() + '\n' : "";
    reply["answer"] = ring + server.documents().Control(name, {}).detail;
  }
  return ReplyWith(kOk, reply);
}

ApiReply Act(Server& server, std::string_view name, const sim::Words& words) {
  const sim::Answer answer = server.Control(name, words);
  if (answer.is_failure) return ErrorReply(kUnavailable, answer.ToText());
  Json reply = StatusOf(server);
  if (!answer.detail.empty()) reply["answer"] = answer.detail;
  return ReplyWith(kOk, reply);
}

// It is no control, so no console can reach it. Nor can a form, which cannot PUT.
ApiReply MakeBackup(Server& server, const ApiRequest& request) {
  if (request.method != "PUT") throw sim::BadCommand("use PUT, with the copy's path as the body");
  if (!server.MayShowDataOf(kDocumentLayer) || !server.MayShowDataOf(kWideColumnLayer)) {
    return ErrorReply(kForbidden, "a backup would be a way round the login. Set GEMEL_TOKEN too");
  }
  server::BackUp(server, request.body);
  return ReplyWith(kOk, StatusOf(server));
}

/// `path` is NAMESPACE/KEY, and the key may have slashes of its own.
ApiReply CallKeyValues(Server& server, const ApiRequest& request, std::string_view path,
                       const sim::Words& options) {
  const std::size_t slash = path.find('/');
  if (slash == std::string_view::npos) throw sim::BadCommand("the path is /kv/NAMESPACE/KEY");
  sim::KeyValueCall call{
      .request = {std::string(path.substr(0, slash)), std::string(path.substr(slash + 1))},
      .value = request.body};
  if (request.method == "PUT") {
    call.verb = sim::KeyValueVerb::kPut;
  } else if (request.method == "DELETE") {
    call.verb = sim::KeyValueVerb::kDelete;
  } else if (request.method != "GET") {
    throw sim::BadCommand("use GET, PUT or DELETE on a key");
  }

  const sim::KeyValueResult result = RingOf(server).CallKeyValues(call, options);
  using enum sim::KeyValueResult::Outcome;
  if (result.outcome != kOk) {
    return ErrorReply(result.outcome == kUnavailable ? app::kUnavailable : app::kTimedOut,
                      fmt::format("{}: {}", result.OutcomeText(), result.cause));
  }
  const bool is_missing = call.verb == sim::KeyValueVerb::kGet && result.versions.siblings.empty();
  return ReplyWith(is_missing ? kNotFound : app::kOk,
                   {{"values", result.versions.Values()},
                    {"context", call.request.ContextText(result.versions.clock)}});
}

}  // namespace

ApiReply ErrorReply(int status, const std::string& cause) {
  return ReplyWith(status, {{"error", cause}});
}

ApiReply Route(Server& server, const ApiRequest& request) try {
  sim::Words words;
  for (const auto& [name, value] : request.query) words.AddOption(name, value);

  if (request.path == "/backup") return MakeBackup(server, request);
  constexpr std::string_view kKeys = "/kv/";
  if (request.path.starts_with(kKeys)) {
    return CallKeyValues(server, request, request.path.substr(kKeys.size()), words);
  }

  // The rest of the path is the control's arguments.
  for (std::string& part : sim::SplitAt('/', request.path)) {
    if (!part.empty()) words.Add(std::move(part));
  }
  const std::vector<server::ControlSummary> controls = server::Controls();
  const server::ControlSummary* control =
      words.empty() ? nullptr : sim::FindNamed(controls, words.Take("a control"));
  if (control == nullptr || request.method != (control->only_looks ? "GET" : "POST")) {
    return ErrorReply(kNotFound,
                      "use GET for /status, /ring and /inspect, and POST for another of " +
                          sim::NamesIn(controls));
  }
  return control->only_looks ? Look(server, control->name, words)
                             : Act(server, control->name, words);
} catch (const sim::BadCommand& error) {
  return ErrorReply(kBadRequest, error.what());
} catch (const std::exception& error) {
  return ErrorReply(kServerError, error.what());
}

}  // namespace gemel::app
