#include "cluster_sim/scenario/simulated_client.h"

#include <array>
#include <utility>

#include "wide_column_layer/types/strings.h"
#include "wide_column_layer/types/text_form.h"

namespace gemel::sim {
namespace {

using wide_column::Consistency;

// Above the nodes' own time-outs, as the Java driver's is.
constexpr Duration kDriverTimeout = std::chrono::seconds(12);

struct ErrorKind {
  std::int32_t code;
  std::string_view name;
};

constexpr std::array kErrorKinds{
    ErrorKind{0x0000, "server error"},   ErrorKind{0x1000, "unavailable"},
    ErrorKind{0x1002, "bootstrapping"},  ErrorKind{0x1003, "truncate error"},
    ErrorKind{0x1100, "write timeout"},  ErrorKind{0x1200, "read timeout"},
    ErrorKind{0x1300, "read failure"},   ErrorKind{0x1500, "write failure"},
    ErrorKind{0x1700, "write unknown"},  ErrorKind{0x2000, "syntax error"},
    ErrorKind{0x2200, "invalid"},        ErrorKind{0x2300, "configuration error"},
    ErrorKind{0x2400, "already exists"},
};

std::string ShowRows(client::CqlReply& reply) {
  const std::vector<client::CqlColumn> columns = reply.Columns();
  std::vector<std::string> rows(reply.row_count());
  for (std::string& row : rows) {
    row = '(' +
          wide_column::Join(columns, ", ",
                            [&](const client::CqlColumn& column) {
                              return FormatLiteral(*column.type, reply.NextValue());
                            }) +
          ')';
  }
  return rows.empty() ? "no rows" : wide_column::Join(rows, ", ");
}

}  // namespace

SimulatedClient::SimulatedClient(Ring& ring, RingNode& node, const std::string& keyspace)
    : link_(std::make_shared<SimulatedLink>(ring, node.process().id(), client::CqlFraming())),
      cql_(link_->MakeConnection()) {
  if (keyspace.empty()) return;
  // If the keyspace has gone, the next statement says so.
  cql_.SendQuery("USE " + wide_column::Quote(keyspace, '"'));
  cql_.Receive();
}

void SimulatedClient::Listen(Listener listener) {
  link_->listener = [listener = std::move(listener)](std::optional<std::string_view> frame) {
    if (!frame) return listener(nullptr);
    client::CqlReply reply(*frame);
    listener(&reply);
  };
}

void Ask(Ring& ring, const ClientStatement& statement, const SimulatedClient::Listener& on_reply) {
  RingNode* node = ring.FindServing(statement.node);
  if (node == nullptr) return on_reply(nullptr);

  // The time-out's event owns the client, so cancelling it hangs up.
  EventQueue& events = ring.kernel().events();
  const auto client = std::make_shared<SimulatedClient>(ring, *node, statement.keyspace);
  const EventQueue::Key timeout =
      events.Schedule(kDriverTimeout, nullptr, [client, on_reply] { on_reply(nullptr); });
  client->Listen(
      [&events, timeout, on_reply, has_answered = false](client::CqlReply* reply) mutable {
        if (std::exchange(has_answered, true)) return;
        on_reply(reply);
        events.Cancel(timeout);
      });
  client->cql().SendQuery(statement.text, {.consistency = statement.level});
}

Answer AnswerOf(client::CqlReply* reply) {
  if (reply == nullptr) return Answer::Failure("no answer", "");
  if (reply->is_error()) {
    const auto kind = std::ranges::find(kErrorKinds, reply->error_code(), &ErrorKind::code);
    return Answer::Failure(std::string(kind != kErrorKinds.end() ? kind->name : "error"),
                           std::string(reply->error_message()));
  }
  return reply->kind() == wide_column::ResultKind::kRows ? Answer{ShowRows(*reply)} : Answer{};
}

Consistency ParseLevel(std::string_view name) {
  using wide_column::kConsistencyNames;
  using wide_column::ToLower;
  for (std::size_t code = 0; code < kConsistencyNames.size(); ++code) {
    if (ToLower(kConsistencyNames[code]) == ToLower(name)) return static_cast<Consistency>(code);
  }
  throw BadCommand("'{}' is not one of the levels {}", name,
                   ToLower(wide_column::Join(kConsistencyNames, ", ")));
}

}  // namespace gemel::sim
