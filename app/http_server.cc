#include "app/http_server.h"

#include <fmt/core.h>

#include <charconv>
#include <utility>

#include "app/routes.h"
#include "base/text.h"
#include "wide_column_layer/types/strings.h"

namespace gemel::app {
namespace {

// A statement of the page's console may wait for seconds, and a browser opens six connections.
constexpr std::size_t kThreads = 8;
constexpr std::size_t kLargestHead = HttpServer::kLargestHeadKibibytes << 10;
constexpr std::size_t kLargestBody = HttpServer::kLargestBodyMebibytes << 20;
constexpr std::size_t kLongestChunkLine = 1024;
constexpr std::string_view kLineEnd = "\r\n";
constexpr std::string_view kHeadEnd = "\r\n\r\n";

/// `head` and `name` are in lower case. Empty if there is no such header.
std::string_view HeaderIn(std::string_view head, std::string_view name) {
  const std::string start = fmt::format("\n{}:", name);
  const std::size_t place = head.find(start);
  if (place == std::string_view::npos) return {};
  head.remove_prefix(place + start.size());
  return Trimmed(TakeLine(head));
}

/// A number that is too large for a body gives one byte more than the largest.
std::size_t SizeIn(std::string_view digits, int base) {
  std::size_t size = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), size, base);
  return error == std::errc::result_out_of_range ? kLargestBody + 1
                                                 : std::min(size, kLargestBody + 1);
}

/// Finds where a request ends, and keeps its place while the bytes come in.
class RequestFinder {
 public:
  enum class Progress { kPartial, kWhole, kHeadTooLarge, kBodyTooLarge };

  Progress Look(std::string_view input) {
    if (head_size_ == 0 && !FindHead(input)) {
      return input.size() > kLargestHead ? Progress::kHeadTooLarge : Progress::kPartial;
    }
    while (has_more_chunks_ && PassChunk(input)) {
    }
    // The sizes of the chunks take room too.
    const std::size_t most = head_size_ + kLargestBody + (is_chunked_ ? kLargestHead : 0);
    if (size_ > most || (has_more_chunks_ && input.size() > most)) return Progress::kBodyTooLarge;
    return has_more_chunks_ || input.size() < size_ ? Progress::kPartial : Progress::kWhole;
  }

  std::size_t size() const { return size_; }
  /// True once, if the client waits to be told that it may send its body.
  bool TakeExpectation() { return std::exchange(expects_go_ahead_, false); }

 private:
  bool FindHead(std::string_view input) {
    const std::size_t end = input.substr(0, kLargestHead).find(kHeadEnd);
    if (end == std::string_view::npos) return false;
    head_size_ = end + kHeadEnd.size();
    const std::string head = wide_column::ToLower(input.substr(0, head_size_));
    has_more_chunks_ = is_chunked_ = HeaderIn(head, "transfer-encoding") == "chunked";
    expects_go_ahead_ = HeaderIn(head, "expect") == "100-continue";
    size_ = head_size_ + (is_chunked_ ? 0 : SizeIn(HeaderIn(head, "content-length"), 10));
    return true;
  }

  bool PassChunk(std::string_view input) {
    if (input.size() <= size_) return false;
    const std::size_t end = input.substr(0, size_ + kLongestChunkLine).find(kLineEnd, size_);
    if (end == std::string_view::npos) return false;
    const std::size_t chunk = SizeIn(input.substr(size_, end - size_), 16);
    size_ = end + chunk + 2 * kLineEnd.size();
    has_more_chunks_ = chunk > 0;
    return true;
  }

  std::size_t head_size_ = 0;
  std::size_t size_ = 0;
  bool is_chunked_ = false;
  bool has_more_chunks_ = false;
  bool expects_go_ahead_ = false;
};

std::string RefusalOf(RequestFinder::Progress excess) {
  constexpr int kBodyTooLarge = 413;
  constexpr int kHeadTooLarge = 431;
  const ApiReply reply =
      excess == RequestFinder::Progress::kHeadTooLarge
          ? ErrorReply(kHeadTooLarge, fmt::format("the headers take at most {} KiB",
                                                  HttpServer::kLargestHeadKibibytes))
          : ErrorReply(kBodyTooLarge, fmt::format("the body takes at most {} MiB",
                                                  HttpServer::kLargestBodyMebibytes));
  return fmt::format(
      "HTTP/1.1 {} Too Large\r\nConnection: close\r\nContent-Type: application/json\r\n"
      "Content-Length: {}\r\n\r\n{}",
      reply.status, reply.body.size(), reply.body);
}

}  // namespace

/// A whole request and its reply, which the library takes for a socket.
class HttpServer::Exchange final : public httplib::Stream {
 public:
  Exchange(std::string_view request, Channel& client) : channel(&client), request_(request) {}

  ssize_t read(char* into, std::size_t size) override {
    const std::size_t count = request_.copy(into, size, read_);
    read_ += count;
    return static_cast<ssize_t>(count);
  }
  ssize_t write(const char* bytes, std::size_t size) override {
    reply.append(bytes, size);
    return static_cast<ssize_t>(size);
  }
  bool is_readable() const override { return true; }
  bool is_writable() const override { return true; }
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  socket_t socket() const override { return INVALID_SOCKET; }

  std::string reply;
  /// Null once the client has left. Only the listener's thread may follow it.
  std::atomic<Channel*> channel;

 private:
  std::string request_;
  std::size_t read_ = 0;
};

class HttpServer::Connection final : public Session {
 public:
  Connection(HttpServer& server, Channel& channel) : server_(server), channel_(channel) {}
  ~Connection() override {
    if (exchange_ != nullptr) exchange_->channel = nullptr;
  }

  // What follows a refusal is read and dropped. Hanging up could keep the client from seeing it.
  std::size_t Receive(std::string_view input) override {
    if (has_taken_request_ || server_.is_stopping_) return input.size();
    const RequestFinder::Progress progress = finder_.Look(input);
    if (progress == RequestFinder::Progress::kPartial) {
      if (finder_.TakeExpectation()) channel_.Output() += "HTTP/1.1 100 Continue\r\n\r\n";
      return 0;
    }
    has_taken_request_ = true;
    if (progress == RequestFinder::Progress::kWhole) {
      exchange_ = std::make_shared<Exchange>(input.substr(0, finder_.size()), channel_);
      if (!server_.workers_) server_.workers_.emplace(kThreads);
      server_.workers_->enqueue(
          [&server = server_, exchange = exchange_] { server.Answer(exchange); });
    } else {
      channel_.Output() += RefusalOf(progress);
    }
    return input.size();
  }

  void Resume() override {}
  std::string Retract(std::string_view replies, std::string_view /*cause*/) override {
    return std::string(replies);
  }

 private:
  HttpServer& server_;
  Channel& channel_;
  RequestFinder finder_;
  bool has_taken_request_ = false;
  std::shared_ptr<Exchange> exchange_;
};

HttpServer::~HttpServer() {
  if (listener_) listener_->RunBetweenTurns([this] { is_stopping_ = true; });
  if (workers_) workers_->shutdown();
}

std::uint16_t HttpServer::ListenAt(const Endpoint& endpoint) {
  return listener_.emplace(static_cast<Service&>(*this), endpoint).endpoint().port;
}

std::unique_ptr<Session> HttpServer::Connect(Channel& channel) {
  return std::make_unique<Connection>(*this, channel);
}

std::function<bool()> HttpServer::AbandonmentOf(const httplib::Request& request) {
  const std::scoped_lock lock(mutex_);
  return [this, exchange = under_way_.at(&request)] {
    return is_stopping_ || exchange->channel == nullptr;
  };
}

void HttpServer::Answer(const std::shared_ptr<Exchange>& exchange) {
  if (is_stopping_) return;
  bool is_closed = false;
  const httplib::Request* parsed = nullptr;
  process_request(*exchange, /*close_connection=*/true, is_closed, [&](httplib::Request& request) {
    // A Range could ask for the same reply a thousand times over.
    request.ranges.clear();
    // The library would use Brotli's slowest setting, which takes ten times as long as the rest.
    request.headers.erase("Accept-Encoding");
    request.headers.erase("Expect");
    const std::scoped_lock lock(mutex_);
    under_way_[parsed = &request] = exchange;
  });
  {
    const std::scoped_lock lock(mutex_);
    under_way_.erase(parsed);
  }
  listener_->RunBetweenTurns([&] {
    Channel* channel = exchange->channel;
    if (channel == nullptr) return;
    channel->Output() += exchange->reply;
    channel->Close();
    channel->Wake();
  });
}

}  // namespace gemel::app
