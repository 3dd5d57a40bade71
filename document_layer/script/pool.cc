#include "document_layer/script/pool.h"

#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "document_layer/bson/validate.h"
#include "document_layer/error.h"
#include "document_layer/script/protocol.h"

namespace gemel::document::script {
namespace {

constexpr std::chrono::minutes kIdleLimit{1};

/// Beside the running program, or else where it was built.
std::string FindProgram() {
  const std::filesystem::path built = GEMEL_SCRIPT_WORKER;
  std::error_code ignored;
  const std::filesystem::path beside =
      std::filesystem::read_symlink("/proc/self/exe", ignored).replace_filename(built.filename());
  return beside.is_absolute() && exists(beside, ignored) ? beside : built;
}

/// The worker inherits no descriptor but its socket and standard error, and no environment, which
/// may hold credentials. Returns an error number.
int Spawn(std::string program, int socket, pid_t& process) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
  posix_spawn_file_actions_addclose(&actions, STDOUT_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  std::string zone = "TZ=UTC";
  const std::array<char*, 2> arguments{program.data()};
  const std::array<char*, 2> environment{zone.data()};
  const int error = posix_spawn(&process, program.c_str(), &actions, nullptr, arguments.data(),
                                environment.data());
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

/// How many bytes a call to send or recv moved.
std::size_t Moved(ssize_t result) {
  if (result > 0) return result;
  if (result < 0 && (errno == EAGAIN || errno == EINTR)) return 0;
  Fail(Code::kJSInterpreterFailure,
       "the JavaScript worker ended, most likely at its memory limit of {} MiB",
       kMemoryLimit >> 20);
}

}  // namespace

Worker::Worker(const std::string& program) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    Fail(Code::kInternalError, "cannot start a JavaScript worker: {}", std::strerror(errno));
  }
  socket_ = ends[0];
  const int error = Spawn(program, ends[1], process_);
  close(ends[1]);
  if (error == 0) return;
  close(socket_);
  Fail(Code::kInternalError, "cannot start {}: {}", program, std::strerror(error));
}

Worker::~Worker() {
  close(socket_);
  kill(process_, SIGKILL);
  waitpid(process_, nullptr, 0);
}

bool Worker::Exchange(std::chrono::microseconds patience) {
  pollfd watch{.fd = socket_, .events = POLLIN};
  if (!output_.empty()) watch.events |= POLLOUT;
  const timespec limit{.tv_nsec = std::chrono::nanoseconds(patience).count()};
  if (ppoll(&watch, 1, &limit, nullptr) <= 0) return false;
  if ((watch.revents & POLLOUT) != 0) {
    sent_ += Moved(
        send(socket_, output_.data() + sent_, output_.size() - sent_, MSG_DONTWAIT | MSG_NOSIGNAL));
    if (sent_ == output_.size()) output_.resize(sent_ = 0);
  }
  if (watch.revents != POLLOUT) {
    const std::span<char> room = input_.Room();
    input_.Filled(Moved(recv(socket_, room.data(), room.size(), MSG_DONTWAIT)));
  }
  return true;
}

std::optional<std::string_view> Worker::TakeAnswer() {
  const std::optional<std::string_view> message = FirstMessage(input_.waiting());
  if (!message) return std::nullopt;
  input_.Consume(bson::Validate(*message).bytes().size());
  return message;
}

bool Worker::has_ended() const {
  pollfd watch{.fd = socket_, .events = POLLIN};
  return poll(&watch, 1, 0) != 0;
}

// The limit counts the pages of data that it has been given, whether or not it has touched them.
bool Worker::is_large() const {
  constexpr int kPlaceOfDataPages = 6;
  std::ifstream figures(fmt::format("/proc/{}/statm", process_));
  std::size_t pages = 0;
  for (int i = 0; i < kPlaceOfDataPages; ++i) figures >> pages;
  return pages * sysconf(_SC_PAGESIZE) > kMemoryLimit / 4;
}

std::shared_ptr<Worker> Pool::Borrow(std::uint64_t user) {
  while (!idle_.empty()) {
    auto chosen = std::ranges::find(idle_, user, &Worker::user);
    if (chosen == idle_.end()) --chosen;
    std::shared_ptr<Worker> worker = std::move(*chosen);
    idle_.erase(chosen);
    if (!worker->has_ended() && (worker->user == user || !worker->is_large())) return worker;
  }
  std::erase_if(started_, [](const auto& worker) { return worker.expired(); });
  if (started_.size() == kMaxWorkers) return nullptr;
  auto worker = std::make_shared<Worker>(program_.empty() ? FindProgram() : program_);
  started_.push_back(worker);
  return worker;
}

void Pool::GiveBack(std::shared_ptr<Worker> worker) {
  worker->idle_since = clock_.Now();
  idle_.push_back(std::move(worker));
}

void Pool::RetireIdle() {
  std::erase_if(idle_,
                [&](const auto& worker) { return clock_.Now() - worker->idle_since > kIdleLimit; });
}

}  // namespace gemel::document::script
