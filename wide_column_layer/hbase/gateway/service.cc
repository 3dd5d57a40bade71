#include "wide_column_layer/hbase/gateway/service.h"

#include <thrift/TApplicationException.h>

#include <utility>

#include "base/bytes.h"
#include "base/vigil.h"
#include "wide_column_layer/hbase/gateway/handler.h"
#include "wide_column_layer/hbase/gateway/wire.h"

namespace gemel::hbase {
namespace {

using namespace std::chrono_literals;
using apache::thrift::TApplicationException;
using apache::thrift::TException;

std::size_t HashOf(std::string_view table, std::string_view row) {
  const std::hash<std::string_view> hash;
  return hash(table) ^ (hash(row) << 1);
}

class GatewaySession final : public Session {
 public:
  GatewaySession(Gateway& gateway, std::uint64_t number, Channel& channel)
      : channel_(channel), processor_(MakeHandler(gateway, number, channel, call_)) {}

  std::size_t Receive(std::string_view input) override try {
    if (call_.need != Call::Need::kNothing || !LearnDialect(input)) return 0;
    if (request_size_ == 0) request_size_ = Measure(input);
    if (request_size_ == 0 || !Run(input.substr(0, request_size_).substr(header_size()))) return 0;
    return std::exchange(request_size_, 0);
  } catch (const TException& error) {
    // There is no telling where the next message starts.
    Refuse(channel_.Output(), walker_->message(), error.what());
    channel_.Close();
    return input.size();
  }

  void Resume() override { call_.need = Call::Need::kNothing; }
  void Alarm() override { call_ = {.has_waited = true}; }

  std::string Retract(std::string_view unsent_replies, std::string_view cause) override {
    std::string errors;
    if (unsent_replies.empty()) return errors;
    for (const Message& call : unsent_) Refuse(errors, call, std::string(cause));
    return errors;
  }

 private:
  using Message = MessageWalker::Message;

  bool LearnDialect(std::string_view input) {
    if (!dialect_) dialect_ = Dialect::Of(input);
    if (dialect_ && !walker_) {
      walker_.emplace(dialect_->encoding);
      protocol_ = MakeRationedProtocol(dialect_->encoding, transport_, elements_left_);
    }
    return dialect_.has_value();
  }

  std::size_t header_size() const { return dialect_->is_framed ? sizeof(FrameSize) : 0; }

  /// The size of the request at the front, or 0 if it is not whole yet.
  std::size_t Measure(std::string_view input) {
    if (input.size() <= header_size()) return 0;
    if (!dialect_->is_framed) return walker_->IsWhole(input) ? walker_->message().size : 0;
    const std::size_t size = LoadBig<FrameSize>(input.data());
    const std::string_view message = input.substr(header_size(), size);
    if (message.size() < size && size <= kLargestRequest) return 0;
    // Even a frame that is too large is walked, so that the refusal can name its call.
    const bool is_whole = walker_->IsWhole(message);
    if (size > kLargestRequest) RefuseLargeRequest();
    if (!is_whole || walker_->message().size != size) {
      throw TException("a frame must hold exactly one message");
    }
    return header_size() + size;
  }

  /// Returns whether the call was answered.
  bool Run(std::string_view message) {
    std::string& output = channel_.Output();
    if (output.empty()) unsent_.clear();
    const std::size_t start = output.size();
    transport_->ReadFrom(message);
    elements_left_ = walker_->message().elements;
    const Vigil vigil;
    WriteMessage(output, [this] {
      if (!processor_.process(protocol_, protocol_, nullptr)) throw TException("it is not a call");
    });
    if (call_.rows) {
      output.resize(start);
      WriteMessage(output, [this] { WriteRowReply(*protocol_, walker_->message(), *call_.rows); });
    }
    if (call_.need == Call::Need::kNothing) {
      unsent_.push_back(walker_->message());
      call_ = {};
      return true;
    }
    output.resize(start);
    const bool is_scan = call_.need == Call::Need::kAnotherTurn && !call_.compaction;
    if (is_scan && HasClientLeft(channel_)) channel_.Close();
    call_.need == Call::Need::kAnotherTurn ? channel_.Wake() : channel_.SetAlarm(1ms);
    return false;
  }

  template <class Write>
  void WriteMessage(std::string& output, Write write) {
    const std::size_t start = output.size();
    output.append(header_size(), '\0');
    transport_->WriteTo(output);
    try {
      write();
      transport_->flush();
    } catch (...) {
      output.resize(start);
      throw;
    }
    if (dialect_->is_framed) {
      StoreBig<FrameSize>(&output[start], output.size() - start - header_size());
    }
  }

  void Refuse(std::string& output, const Message& call, const std::string& cause) {
    WriteMessage(output, [&] {
      protocol_->writeMessageBegin(call.method, apache::thrift::protocol::T_EXCEPTION,
                                   call.call_id);
      TApplicationException(TApplicationException::INTERNAL_ERROR, cause).write(protocol_.get());
      protocol_->writeMessageEnd();
    });
  }

  Channel& channel_;
  Call call_;
  thrift::HbaseProcessor processor_;
  std::shared_ptr<ByteTransport> transport_ = std::make_shared<ByteTransport>();

  // These are known from the first bytes on.
  std::optional<Dialect> dialect_;
  std::optional<MessageWalker> walker_;
  std::shared_ptr<ThriftProtocol> protocol_;

  std::uint32_t elements_left_ = 0;
  std::size_t request_size_ = 0;  // Once it is whole, and until it is answered.
  std::vector<Message> unsent_;   // The calls whose replies wait for the end of the turn.
};

}  // namespace

void RecentWrites::Note(Timestamp now, std::string_view table, std::string_view row, Write write) {
  // Unlike clear(), this lets go of the buckets that a large batch has left.
  if (std::exchange(now_, now) != now) writes_ = decltype(writes_)();
  Write& noted = writes_[HashOf(table, row)];
  noted = {write.session, write.is_delete || noted.is_delete};
}

auto RecentWrites::Find(Timestamp now, std::string_view table, std::string_view row) const
    -> const Write* {
  const auto found = now == now_ ? writes_.find(HashOf(table, row)) : writes_.end();
  return found == writes_.end() ? nullptr : &found->second;
}

std::unique_ptr<Session> Gateway::Connect(Channel& channel) {
  return std::make_unique<GatewaySession>(*this, ++sessions_, channel);
}

Database& Gateway::database() {
  if (!database_) database_.emplace(engine_, clock_);
  if (is_stale_) database_->Reload();
  is_stale_ = false;
  return *database_;
}

void Gateway::Commit() {
  try {
    engine_.Commit();
  } catch (const storage::StorageError&) {
    is_stale_ = true;
    throw;
  }
}

void Gateway::Tick() {
  if (database_) database().Tick();
}

Duration Gateway::UntilTickIsDue() const {
  return database_ && database_->is_compacting() ? Duration(2ms) : Service::UntilTickIsDue();
}

void Gateway::Flush() {
  for (const auto& [name, table] : database().tables()) {
    if (table.is_enabled) database_->Finish(database_->Flush(name));
  }
}

void Gateway::Compact() {
  Flush();
  for (const auto& [name, table] : database().tables()) {
    database_->Finish(database_->Compact(name, /*is_major=*/true));
  }
}

void Gateway::Restore(const storage::Image& image) {
  is_stale_ = true;
  image.WriteTo(engine_, /*spared=*/{});
}

}  // namespace gemel::hbase
