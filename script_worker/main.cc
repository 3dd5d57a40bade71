// gemel-script: runs the JavaScript of the database that started it. Its standard input is a socket
// to that database (see document_layer/script/pool.h).
#include <fmt/core.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <stdexcept>
#include <thread>

#include "base/input_buffer.h"
#include "document_layer/script/protocol.h"
#include "script_worker/interpreter.h"

namespace gemel::document::script {
namespace {

/// Answers leave together, but no later than this: the database times a script by their absence.
constexpr std::chrono::milliseconds kLongestSilence{50};

void Limit(int resource, rlim_t most) {
  rlimit limit{};
  getrlimit(resource, &limit);
  limit.rlim_cur = limit.rlim_max = std::min(limit.rlim_max, most);
  if (setrlimit(resource, &limit) != 0) throw std::runtime_error("cannot limit itself");
}

void Confine() {
  Limit(RLIMIT_CORE, 0);
#ifndef GEMEL_IS_SANITIZED  // A sanitizer opens pipes, and its own tables are far larger.
  Limit(RLIMIT_NOFILE, 1);  // That one is taken, so nothing can be opened.
  Limit(RLIMIT_DATA, kMemoryLimit);
#endif
}

/// A script that never ends must not outlive a database that was killed.
void EndWithDatabase() {
  pollfd watch{.fd = STDIN_FILENO, .events = POLLRDHUP};
  while (poll(&watch, 1, -1) <= 0) {
  }
  std::_Exit(EXIT_SUCCESS);
}

void Send(std::string& output) {
  for (std::string_view rest = output; !rest.empty();) {
    const ssize_t sent = send(STDIN_FILENO, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) std::_Exit(EXIT_SUCCESS);
    rest.remove_prefix(std::max<ssize_t>(sent, 0));
  }
  output.clear();
}

[[noreturn]] void Serve(Interpreter& interpreter) {
  InputBuffer input;
  std::string output;
  for (;;) {
    const std::span<char> room = input.Room();
    const ssize_t received = recv(STDIN_FILENO, room.data(), room.size(), 0);
    if (received == 0 || (received < 0 && errno != EINTR)) std::_Exit(EXIT_SUCCESS);
    input.Filled(std::max<ssize_t>(received, 0));

    auto last_sent = std::chrono::steady_clock::now();
    while (const std::optional<std::string_view> message = FirstMessage(input.waiting())) {
      interpreter.Handle(bson::Document(*message), output);
      input.Consume(message->size());
      if (const auto now = std::chrono::steady_clock::now(); now - last_sent > kLongestSilence) {
        Send(output);
        last_sent = now;
      }
    }
    Send(output);
  }
}

}  // namespace
}  // namespace gemel::document::script

int main() try {
  namespace script = gemel::document::script;
  std::thread(script::EndWithDatabase).detach();
  const std::unique_ptr<script::Interpreter> interpreter = script::StartInterpreter();
  script::Confine();
  script::Serve(*interpreter);
} catch (const std::exception& error) {
  fmt::print(stderr, "gemel-script: {}\n", error.what());
  std::_Exit(EXIT_FAILURE);
}
