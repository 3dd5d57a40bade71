// One keyspace on one connection: each statement is prepared on first use, reads follow their
// pages, and writes go in batches without waiting. In a statement, @ stands for the keyspace.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/cql_client.h"

namespace gemel::media {

class Keyspace {
 public:
  using Values = std::vector<std::optional<std::string>>;
  /// Is called for each row, and must take all of its values.
  using RowReader = std::function<void(client::CqlReply&)>;

  static constexpr std::int32_t kRowsPerPage = 5000;

  Keyspace(client::CqlClient client, std::string_view name);

  /// For a statement that is run only once.
  void Query(std::string_view statement);

  void Select(std::string_view statement, const Values& values, const RowReader& read,
              std::int32_t page_size = kRowsPerPage);
  // The two halves of Select, for a caller that keeps several connections busy.
  void SendSelect(std::string_view statement, const Values& values,
                  std::int32_t page_size = kRowsPerPage,
                  const client::CqlValue& paging_state = std::nullopt);
  void ReceiveRows(std::string_view statement, const Values& values, const RowReader& read,
                   std::int32_t page_size = kRowsPerPage);

  /// Sends rows of one partition, without waiting for the replies.
  void Write(std::string_view statement, const std::vector<Values>& rows);
  /// Takes every reply before it reports an error, so that the connection stays in step.
  void AwaitWrites();

 private:
  const std::string& Prepared(std::string_view statement);

  client::CqlClient client_;
  std::string quoted_name_;
  std::map<std::string, std::string, std::less<>> ids_;
  std::int16_t in_flight_ = 0;
};

}  // namespace gemel::media
