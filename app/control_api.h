// The HTTP side of `gemel serve`. It decides who is let in, and routes.h and live/live_page.h what
// they get.
#pragma once

#include <cstdint>
#include <memory>

#include "server/server.h"

namespace gemel::app {

class HttpServer;

namespace live {
class LivePage;
}

class ControlApi {
 public:
  ControlApi(server::Server& server, const server::ServeOptions& options);
  ~ControlApi();

  std::uint16_t port() const { return port_; }

 private:
  std::unique_ptr<live::LivePage> page_;
  std::unique_ptr<HttpServer> http_;
  std::uint16_t port_ = 0;
};

}  // namespace gemel::app
