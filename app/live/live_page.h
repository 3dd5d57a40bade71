// The server's side of the live page: its files, which are in app/page, and the paths that it
// calls. docs/page.md lists them.
#pragma once

#include <list>
#include <mutex>
#include <optional>
#include <span>

#include "app/live/query_console.h"
#include "app/live/twins.h"
#include "app/routes.h"
#include "base/embedded_file.h"

namespace gemel::app::live {

inline constexpr std::string_view kPathPrefix = "/live/";

std::span<const EmbeddedFile> PageFiles();

/// Null if the path is not that of a file. The files are the same on every server, and hold no
/// data.
const EmbeddedFile* FindPageFile(std::string_view path);

/// Any thread may call it. Until then it does nothing.
class LivePage {
 public:
  /// The server must outlive it.
  LivePage(server::Server& server, const server::ServeOptions& options);

  /// For a path that begins with kPathPrefix.
  ApiReply Route(const ApiRequest& request);

 private:
  struct Path {
    std::string_view name;
    std::string_view method;
    Json (LivePage::*answer)(sim::Words& options, const ApiRequest& request);
  };
  static std::span<const Path> Paths();

  Json State(sim::Words& options, const ApiRequest& request);
  Json Key(sim::Words& options, const ApiRequest& request);
  Json Console(sim::Words& options, const ApiRequest& request);
  Json Round(sim::Words& options, const ApiRequest& request);
  Json Empty(sim::Words& options, const ApiRequest& request);
  Json LessonList(sim::Words& options, const ApiRequest& request);
  Json Playback(sim::Words& options, const ApiRequest& request);

  server::Server& server_;
  std::list<Watch> watches_;
  QueryConsole console_;
  std::mutex twins_mutex_;
  std::optional<Twins> twins_;
};

}  // namespace gemel::app::live
