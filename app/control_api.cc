#include "app/control_api.h"

#include <fmt/core.h>
#include <httplib.h>
#include <openssl/crypto.h>

#include "app/http_server.h"
#include "app/live/live_page.h"
#include "app/routes.h"

namespace gemel::app {
namespace {

using httplib::Request;
using httplib::Response;

constexpr std::size_t kLargestBodyMebibytes = HttpServer::kLargestBodyMebibytes;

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

// The body is read by hand, or the library would take a form's fields for options. It may be
// compressed, so its size is checked again.
template <class Router>
ApiReply RouteWithBody(const Router& route, const Request& request,
                       std::function<bool()> is_abandoned, const httplib::ContentReader& read) {
  ApiRequest whole{request.method, request.path, request.params};
  whole.is_abandoned = std::move(is_abandoned);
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
      http_(std::make_unique<HttpServer>()) {
  const server::Access& access = options.access;
  const auto route = [this, &server](const ApiRequest& request) {
    return request.path.starts_with(live::kPathPrefix) ? page_->Route(request)
                                                       : Route(server, request);
  };
  httplib::Server& routes = http_->routes();
  routes.set_default_headers({{"Content-Security-Policy", kContentSecurityPolicy},
                              {"X-Content-Type-Options", "nosniff"},
                              {"Cache-Control", "no-store"}});
  routes.set_pre_routing_handler([route, access](const Request& request, Response& response) {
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
  const auto read_and_route = [this, route](const Request& request, Response& response,
                                            const httplib::ContentReader& read) {
    Send(response, RouteWithBody(route, request, http_->AbandonmentOf(request), read));
  };
  routes.Put("[^]*", read_and_route).Post("[^]*", read_and_route);
  port_ = http_->ListenAt({access.address, options.http_port});
}

ControlApi::~ControlApi() = default;

}  // namespace gemel::app
