#include "app/live/live_page.h"

#include <nlohmann/json.hpp>

#include "app/lessons/lessons.h"
#include "app/live/picture.h"
#include "app/live/playback.h"

namespace gemel::app::live {
namespace {

/// Whoever has come this far has given the token, which stands for every login.
shell::Servers ServersFor(server::Server& server, const server::ServeOptions& options) {
  shell::Servers servers = shell::ServersOf(server);
  if (options.access.token) {
    servers.document_login = options.documents.login;
    servers.column_login = options.columns.login;
  }
  return servers;
}

}  // namespace

const EmbeddedFile* FindPageFile(std::string_view path) {
  if (!path.starts_with('/')) return nullptr;
  return sim::FindNamed(PageFiles(), path == "/" ? "index.html" : path.substr(1));
}

LivePage::LivePage(server::Server& server, const server::ServeOptions& options)
    : server_(server),
      console_([&server, options] { return ServersFor(server, options); }, watches_) {
  if (server.columns().is_cluster()) watches_.emplace_back(server.columns(), kWideColumnLayer);
  if (server.documents().is_cluster()) watches_.emplace_back(server.documents(), kDocumentLayer);
}

std::span<const LivePage::Path> LivePage::Paths() {
  static constexpr Path kPaths[] = {
      {"state", "GET", &LivePage::State},      {"key", "GET", &LivePage::Key},
      {"console", "POST", &LivePage::Console}, {"round", "POST", &LivePage::Round},
      {"empty", "POST", &LivePage::Empty},     {"lessons", "GET", &LivePage::LessonList},
      {"play", "POST", &LivePage::Playback},
  };
  return kPaths;
}

ApiReply LivePage::Route(const ApiRequest& request) try {
  if (!server_.MayShowDataOf(kDocumentLayer) || !server_.MayShowDataOf(kWideColumnLayer)) {
    return ErrorReply(kForbidden,
                      "this server has a login for CQL, but no token that would guard the page. "
                      "Start it with --credentials");
  }
  const Path* path = sim::FindNamed(Paths(), request.path.substr(kPathPrefix.size()));
  if (path == nullptr) return ErrorReply(kNotFound, "the page has " + sim::NamesIn(Paths()));
  if (path->method != request.method) {
    return ErrorReply(kNotFound, fmt::format("use {} for this path", path->method));
  }
  sim::Words options;
  for (const auto& [name, value] : request.query) options.AddOption(name, value);
  const Json reply = (this->*path->answer)(options, request);
  return {kOk, reply.dump(-1, ' ', false, Json::error_handler_t::replace)};
} catch (const sim::BadCommand& error) {
  return ErrorReply(kBadRequest, error.what());
} catch (const std::exception& error) {
  return ErrorReply(kServerError, error.what());
}

Json LivePage::State(sim::Words& options, const ApiRequest& /*request*/) {
  options.ExpectEnd();
  Json clusters = Json::array();
  for (Watch& watch : watches_) clusters.push_back(watch.Look());
  Duration lead{};
  server_.columns().host().Run([&] { lead = server_.columns().controls().lead(); });
  return {{"version", GEMEL_VERSION},
          {"is_temporary", server_.is_temporary()},
          {"clock_lead_seconds", std::chrono::floor<std::chrono::seconds>(lead).count()},
          {"clusters", std::move(clusters)}};
}

Json LivePage::Key(sim::Words& options, const ApiRequest& /*request*/) {
  if (server_.ring() == nullptr) throw sim::BadCommand("this server has no ring");
  Json place;
  server_.columns().host().Run([&] { place = LocateKey(*server_.columns().cluster(), options); });
  return place;
}

Json LivePage::Console(sim::Words& options, const ApiRequest& request) {
  const std::string tab = options.TakeOption("tab").value_or("");
  options.ExpectEnd();
  return console_.Run(tab, request.body, request.is_abandoned);
}

Json LivePage::Round(sim::Words& options, const ApiRequest& /*request*/) {
  const std::string workload = options.TakeOption("workload").value_or("");
  options.ExpectEnd();
  const std::scoped_lock lock(twins_mutex_);
  if (!twins_) twins_.emplace();
  return twins_->PlayRound(workload);
}

Json LivePage::Empty(sim::Words& options, const ApiRequest& /*request*/) {
  options.ExpectEnd();
  const std::scoped_lock lock(twins_mutex_);
  twins_.reset();
  return Json::object();
}

Json LivePage::LessonList(sim::Words& options, const ApiRequest& /*request*/) {
  options.ExpectEnd();
  Json lessons = Json::array();
  for (const Lesson& lesson : Lessons()) {
    lessons.push_back({{"name", lesson.name},
                       {"title", lesson.title},
                       {"script", lesson.script},
                       {"suggestion", lesson.suggestion},
                       {"changed", lesson.Changed()}});
  }
  return lessons;
}

Json LivePage::Playback(sim::Words& options, const ApiRequest& request) {
  const std::optional<std::string> seed = options.TakeOption("seed");
  options.ExpectEnd();
  return Play(request.body,
              seed ? std::optional(sim::ParseNumber(*seed, 0, UINT64_MAX)) : std::nullopt);
}

}  // namespace gemel::app::live
