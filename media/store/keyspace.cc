#include "media/store/keyspace.h"

#include <algorithm>
#include <utility>

#include "base/strings.h"
#include "wide_column_layer/types/strings.h"

namespace gemel::media {
namespace {

using client::CqlReply;
using client::CqlValue;

/// In a keyspace that its user made with more replicas, a read then still sees the last load.
constexpr auto kLevel = wide_column::Consistency::kLocalQuorum;

std::vector<CqlValue> ViewsOf(const Keyspace::Values& values) {
  return {values.begin(), values.end()};
}

}  // namespace

Keyspace::Keyspace(client::CqlClient client, std::string_view name)
    : client_(std::move(client)), quoted_name_(wide_column::Quote(name, '"')) {
  if (!std::ranges::all_of(name, wide_column::IsWordCharacter)) {
    throw client::ClientError("a keyspace's name holds only letters, digits and underscores");
  }
}

void Keyspace::Query(std::string_view statement) {
  client_.Query(ReplaceAll(statement, "@", quoted_name_));
}

const std::string& Keyspace::Prepared(std::string_view statement) {
  if (const auto known = ids_.find(statement); known != ids_.end()) return known->second;
  AwaitWrites();
  std::string id = client_.Prepare(ReplaceAll(statement, "@", quoted_name_));
  return ids_.emplace(statement, std::move(id)).first->second;
}

void Keyspace::SendSelect(std::string_view statement, const Values& values, std::int32_t page_size,
                          const CqlValue& paging_state) {
  client_.SendExecute(Prepared(statement), {.values = ViewsOf(values),
                                            .page_size = page_size,
                                            .paging_state = paging_state,
                                            .skip_metadata = true,
                                            .consistency = kLevel});
}

void Keyspace::ReceiveRows(std::string_view statement, const Values& values, const RowReader& read,
                           std::int32_t page_size) {
  for (bool has_more = true; has_more;) {
    CqlReply page = client_.Receive().OrThrow();
    for (std::size_t left = page.row_count(); left > 0; --left) read(page);
    has_more = page.paging_state().has_value();
    if (has_more) SendSelect(statement, values, page_size, page.paging_state());
  }
}

void Keyspace::Select(std::string_view statement, const Values& values, const RowReader& read,
                      std::int32_t page_size) {
  SendSelect(statement, values, page_size);
  ReceiveRows(statement, values, read, page_size);
}

void Keyspace::Write(std::string_view statement, const std::vector<Values>& rows) {
  constexpr std::size_t kBytesPerBatch = 100'000;
  constexpr std::int16_t kMostInFlight = 32;
  const std::string& id = Prepared(statement);
  for (auto row = rows.begin(); row != rows.end();) {
    std::vector<std::vector<CqlValue>> views;
    for (std::size_t size = 0; row != rows.end() && size < kBytesPerBatch; ++row) {
      for (const CqlValue& value : views.emplace_back(ViewsOf(*row)))
        size += value.value_or("").size();
    }
    std::vector<client::CqlBatchEntry> batch;
    batch.reserve(views.size());
    for (const std::vector<CqlValue>& values : views) batch.push_back({id, values});
    if (in_flight_ == kMostInFlight) AwaitWrites();
    client_.UseStream(in_flight_++);
    client_.SendBatch(wide_column::BatchKind::kUnlogged, batch, kLevel);
  }
}

void Keyspace::AwaitWrites() {
  std::optional<std::string> error;
  for (; in_flight_ > 0; --in_flight_) {
    const CqlReply reply = client_.Receive();
    if (reply.is_error()) error = reply.error_message();
  }
  if (error) throw client::ClientError("the server refused a write: " + *error);
}

}  // namespace gemel::media
