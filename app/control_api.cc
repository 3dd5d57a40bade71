#include "app/control_api.h"

#include <fmt/core.h>
#include <httplib.h>
#include <openssl/crypto.h>

#include "app/live/live_page.h"
#include "app/routes.h"

namespace gemel::app {
namespace {

using httplib::Request;
using httplib::Response;

// A statement of the page's console may wait for seconds, and a browser opens six connections.
constexpr std::size_t kThreads = 8;
constexpr std::size_t kLargestBodyMebibytes = 16;

// The page may load nothing but its own files, call nothing but this server, turn no text into
// markup, and be framed by nobody.
constexpr const char* kContentSecurityPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'";

struct FileType {
  std::string_view name;
  const char* media_type;
};
constexpr FileType kFileTypes[] = {{".html", "text/html; charset=utf-8"},
                                   {".css", "text/css; charset=utf-8"},
                                   {".js", "text/javascript; charset=utf-8"},
                                   {".svg", "image/svg+xml"}};

void Send(Response& response, const EmbeddedFile& file) {
  const auto* type = sim::FindNamed(kFileTypes, file.name.substr(file.name.rfind('.')));
  response.set_content(file.text.data(), file.text.size(), type->media_type);
}

void Send(Response& response, const ApiReply& reply) {
  response.status = reply.status;
  response.set_content(reply.body, "application/json");
}

bool NamesThisMachine(std::string_view host, const server::Access& access) {
  const std::size_t before_port = host.find_last_not_of("0123456789");
  if (before_port != std::string_view::npos && host[before_port] == ':') {
    host = host.substr(0, before_port);
  }
  return host == "localhost" || host == server::kLoopback || host == "[::1]" ||
         host == access.address;
}

// Any web page can make its visitor's browser call a loopback port. The browser then names the page
// in Origin or Sec-Fetch-Site, or, if the page's own name was pointed at this machine, in Host.
// Such a page cannot know a token, so with one the server may go by any name.
const char* ReasonToRefuse(const Request& request, const server::Access& access) {
  const std::string host = request.get_header_value("Host");
  if (request.get_header_value_count("Host") != 1 ||
      (!access.token && !NamesThisMachine(host, access))) {
    return "the Host header must name localhost or 127.0.0.1";
  }
  const std::string site = request.get_header_value("Sec-Fetch-Site");
  if ((request.has_header("Origin") && request.get_header_value("Origin") != "http://" + host) ||
      (!site.empty() && site != "same-origin" && site != "none")) {
    return "requests from other origins are refused";
  }
  return nullptr;
}

/// It takes the same time wherever a wrong token differs.
bool Proves(const Request& request, const std::string& token) {
  const std::string given = request.get_header_value("Authorization");
  const std::string expected = server::AuthorizationFor(token);
  return given.size() == expected.size() &&
         CRYPTO_memcmp(given.data(), expected.data(), expected.size()) == 0;
}

const EmbeddedFile* FileAskedFor(const Request& request) {
  return request.method == "GET" ? live::FindPageFile(request.path) : nullptr;
}

bool HasBodyToRead(const Request& request) {
  return request.method == "PUT" ||
         (request.method == "POST" && request.path.starts_with(live::kPathPrefix));
}

std::optional<ApiReply> Refusal(const server::Access& access, const Request& request,
                                Response& response) {
  // The page has to be there before it can ask for the token.
  if (access.token && FileAskedFor(request) == nullptr && !Proves(request, *access.token)) {
    response.set_header("WWW-Authenticate", "Bearer");
    return ErrorReply(kUnauthorized, "this server needs its GEMEL_TOKEN");
  }
  if (const char* reason = ReasonToRefuse(request, access)) return ErrorReply(kForbidden, reason);
  return std::nullopt;
}

// The library answers a browser with Brotli's slowest setting, which takes over ten times as long
// as making the reply. It has no switch for that, but the request is its own variable and may
// change.
void ForbidCompression(const Request& request) {
  const_cast<Request&>(request).headers.erase("Accept-Encoding");
}

// The body is read by hand, or the library would take a form's fields for options.
template <class Router>
ApiReply RouteWithBody(const Router& route, const Request& request,
                       const httplib::ContentReader& read) {
  ApiRequest whole{request.method, request.path, request.params};
  const bool is_whole =
      !request.is_multipart_form_data() && read([&](const char* bytes, std::size_t size) {
        return whole.body.append(bytes, size).size() <= kLargestBodyMebibytes << 20;
      });
  if (is_whole) return route(whole);
  return ErrorReply(kBadRequest, fmt::format("the body must be the value itself, of at most {} MiB",
                                             kLargestBodyMebibytes));
}

}  // namespace

ControlApi::ControlApi(server::Server& server, const server::ServeOptions& options)
    : page_(std::make_unique<live::LivePage>(server, options)),
      http_(std::make_unique<httplib::Server>()),
      port_(options.http_port) {
  const server::Access& access = options.access;
  const auto route = [this, &server](const ApiRequest& request) {
    return request.path.starts_with(live::kPathPrefix) ? page_->Route(request)
                                                       : Route(server, request);
  };
  http_->set_default_headers({{"Content-Security-Policy", kContentSecurityPolicy},
                              {"X-Content-Type-Options", "nosniff"},
                              {"Cache-Control", "no-store"}});
  http_->new_task_queue = [] { return new httplib::ThreadPool(kThreads); };
  // Only a request that has been let in has its body read. A connection serves one request, so that
  // an unread body cannot pose as the next.
  http_->set_keep_alive_max_count(1);
  http_->set_pre_routing_handler([route, access](const Request& request, Response& response) {
    ForbidCompression(request);
    const std::optional<ApiReply> refusal = Refusal(access, request, response);
    if (refusal) {
      Send(response, *refusal);
    } else if (HasBodyToRead(request)) {
      return httplib::Server::HandlerResponse::Unhandled;
    } else if (const EmbeddedFile* file = FileAskedFor(request)) {
      Send(response, *file);
    } else {
      Send(response, route({request.method, request.path, request.params}));
    }
    return httplib::Server::HandlerResponse::Handled;
  });
  const auto read_and_route = [route](const Request& request, Response& response,
                                      const httplib::ContentReader& read) {
    Send(response, RouteWithBody(route, request, read));
  };
  http_->Put("[^]*", read_and_route).Post("[^]*", read_and_route);
  // The library's default, SO_REUSEPORT, would let two servers share a port unnoticed.
  http_->set_socket_options([](int socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });

  const std::uint16_t port = options.http_port;
  if (port == 0) port_ = std::max(http_->bind_to_any_port(access.address), 0);
  if (port == 0 ? port_ == 0 : !http_->bind_to_port(access.address, port)) {
    throw std::runtime_error(
        fmt::format("cannot listen on {}:{}: {}", access.address, port, std::strerror(errno)));
  }
  thread_ = std::thread([this] { http_->listen_after_bind(); });
}

ControlApi::~ControlApi() {
  // stop() does nothing to a server that has not begun to run.
  while (!http_->is_running()) std::this_thread::yield();
  http_->stop();
  thread_.join();
}

}  // namespace gemel::app
