#include <fmt/core.h>
#include <httplib.h>

#include <nlohmann/json.hpp>

#include "app/commands.h"
#include "server/server.h"

namespace gemel::app {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::chrono::hours kLongestCompaction{24};

std::string FormatStatus(const Json& status) {
  std::string text = fmt::format("Gemel {} in {} ({})\n", status.at("version").get<std::string>(),
                                 status.at("folder").get<std::string>(),
                                 status.at("synced").get<bool>() ? "synced" : "not synced");
  for (const auto& [layer, facts] : status.at("layers").items()) {
    text += layer + '\n';
    for (const auto& [name, value] : facts.items()) {
      text += fmt::format("  {:<26} {}\n", name,
                          value.is_string() ? value.get<std::string>() : value.dump());
    }
  }
  return text;
}

/// Plain arguments go into the path, and those of the form name=value into the query.
std::string PathOf(const ControlOptions& options) {
  std::string path = "/" + options.action;
  httplib::Params query;
  for (const std::string& argument : options.arguments) {
    const std::size_t equals = argument.find('=');
    if (equals == std::string::npos) {
      path += '/' + httplib::detail::encode_query_param(argument);
    } else {
      query.emplace(argument.substr(0, equals), argument.substr(equals + 1));
    }
  }
  return query.empty() ? path : httplib::append_query_params(path, query);
}

httplib::Result Send(httplib::Client& http, const ControlOptions& options, bool only_looks) {
  if (only_looks) return http.Get(PathOf(options));
  if (options.action != "backup") return http.Post(PathOf(options));

  std::filesystem::path copy = options.arguments.front();
  // The working folder means nothing on another machine.
  const std::string& host = options.access.address;
  if (!copy.empty() && (host == server::kLoopback || host == "localhost")) copy = absolute(copy);
  return http.Put("/backup", copy.string(), "text/plain");
}

}  // namespace

std::string AnswerToControl(const ControlOptions& options) {
  httplib::Client http(options.access.address, options.http_port);
  if (const std::optional<std::string> token = server::ReadToken(options.access)) {
    http.set_default_headers({{"Authorization", server::AuthorizationFor(*token)}});
  }
  http.set_read_timeout(kLongestCompaction);
  const std::vector<server::ControlSummary> controls = server::Controls();
  const server::ControlSummary* control = sim::FindNamed(controls, options.action);
  const bool only_looks = control != nullptr && control->only_looks;
  const httplib::Result result = Send(http, options, only_looks);

  const Json reply =
      result ? Json::parse(result->body, nullptr, /*allow_exceptions=*/false) : Json();
  if (reply.contains("error")) throw std::runtime_error(reply["error"].get<std::string>());
  if (!reply.contains("layers")) {
    throw std::runtime_error(fmt::format(
        "no Gemel server answers on {}:{}. Start one with 'gemel serve', or give its --http-port.",
        options.access.address, options.http_port));
  }

  if (options.json) return result->body;
  const std::string status = options.action == "status" ? FormatStatus(reply) : "";
  if (reply.contains("answer")) return status + reply["answer"].get<std::string>() + '\n';
  return only_looks ? status : options.action + ": done\n";
}

}  // namespace gemel::app
