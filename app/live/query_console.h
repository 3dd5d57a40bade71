// The page's console: an interpreter of the shell for each browser tab that uses it.
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <string>

#include "app/live/json.h"
#include "app/live/watch.h"
#include "shell/servers.h"

namespace gemel::app::live {

/// Any thread may call it.
class QueryConsole {
 public:
  /// Each tab gets servers of its own, since they remember its choice of node. The watches must
  /// outlive it.
  QueryConsole(std::function<shell::Servers()> make_servers, std::list<Watch>& watches)
      : make_servers_(std::move(make_servers)), watches_(watches) {}

  /// Runs statements up to the first that fails. Gives each one's outcome, its trace and the
  /// messages that it caused. A statement is given up once `is_abandoned` says so. Throws
  /// sim::BadCommand.
  Json Run(const std::string& tab_name, std::string_view script,
           const std::function<bool()>& is_abandoned);

 private:
  struct Tab;

  std::shared_ptr<Tab> TabNamed(const std::string& name);
  Json RunStatement(Tab& tab, const std::string& statement);

  std::function<shell::Servers()> make_servers_;
  std::list<Watch>& watches_;
  std::mutex tabs_mutex_;
  std::list<std::shared_ptr<Tab>> tabs_;  // The last one used comes first.
};

}  // namespace gemel::app::live
