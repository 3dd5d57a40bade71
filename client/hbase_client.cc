#include "client/hbase_client.h"

#include <fmt/core.h>
#include <thrift/TApplicationException.h>

#include <algorithm>
#include <functional>
#include <iterator>
#include <utility>

#include "base/bytes.h"
#include "wide_column_layer/hbase/gateway/conversions.h"
#include "wide_column_layer/hbase/gateway/row_replies.h"

namespace gemel::client {
namespace {

namespace thrift = hbase::thrift;
using hbase::FrameSize;
using hbase::FromThrift;
using hbase::ToThrift;
using thrift::Attributes;
using Stub = thrift::HbaseClient;

constexpr std::size_t kRowsPerCall = 1000;

constexpr Framing kFraming{sizeof(FrameSize), [](std::string_view header) {
                             return sizeof(FrameSize) + LoadBig<FrameSize>(header.data());
                           }};

}  // namespace

std::string HbaseRefusal::JavaName() const {
  const std::string_view message = what();
  const std::string_view full_name = message.substr(0, message.find_first_of(": \n"));
  return std::string(full_name.substr(full_name.rfind('.') + 1));
}

class HbaseClient::Line {
 public:
  explicit Line(std::unique_ptr<Connection> connection) : connection_(std::move(connection)) {
    // The stub flushes when it has written a call, and then reads the reply.
    transport_->OnFlush([this] { Exchange(); });
  }

  template <class Method, class... Arguments>
  auto Call(Method method, Arguments&&... arguments) try {
    calls_.clear();
    BeginFrame();
    return std::invoke(method, stub_, std::forward<Arguments>(arguments)...);
  } catch (const thrift::IOError& error) {
    throw HbaseRefusal("IOError", error.message);
  } catch (const thrift::IllegalArgument& error) {
    throw HbaseRefusal("IllegalArgument", error.message);
  } catch (const thrift::AlreadyExists& error) {
    throw HbaseRefusal("AlreadyExists", error.message);
  } catch (const apache::thrift::TApplicationException& error) {
    throw HbaseRefusal("TApplicationException", error.what());
  } catch (const apache::thrift::TException& error) {
    throw ClientError(fmt::format("the server's reply is not Thrift: {}", error.what()));
  }

  /// For the methods that give their result through their first parameter.
  template <class Result, class... Parameters, class... Arguments>
  Result Fetch(void (Stub::*method)(Result&, Parameters...), const Arguments&... arguments) {
    Result result;
    Call(method, result, arguments...);
    return result;
  }

  /// For those that give rows. It takes the stub's two halves of the call.
  template <class Send, class Receive, class... Arguments>
  std::vector<hbase::PackedRow> FetchRows(Send send, Receive receive,
                                          const Arguments&... arguments) {
    return Call([&](Stub& stub) {
      std::invoke(send, stub, arguments...);
      if (auto rows = hbase::ReadRowReply(*stub.getInputProtocol())) return std::move(*rows);
      std::vector<thrift::RowResult> none;
      (stub.*receive)(none);
      throw ClientError("the server's reply has neither rows nor an error");
    });
  }

  std::vector<hbase::PackedRow> NextRows(std::int32_t scanner, std::int32_t count) {
    return FetchRows(&Stub::send_scannerGetList, &Stub::recv_scannerGetList, scanner, count);
  }

  /// Sends the call that closes the scanner right behind that for its rows, to spare a round trip.
  std::vector<hbase::PackedRow> LastRows(std::int32_t scanner, std::int32_t count) {
    const auto send_both = [&](Stub& stub) {
      holds_next_call_ = true;
      stub.send_scannerGetList(scanner, count);
      stub.send_scannerClose(scanner);
    };
    return FetchRows(send_both, &Stub::recv_scannerGetList);
  }

 private:
  void BeginFrame() {
    frame_start_ = calls_.size();
    calls_.append(sizeof(FrameSize), '\0');
    transport_->WriteTo(calls_);
  }

  void Exchange() {
    StoreBig<FrameSize>(&calls_[frame_start_], calls_.size() - frame_start_ - sizeof(FrameSize));
    if (std::exchange(holds_next_call_, false)) return BeginFrame();
    // Nobody needs the reply to the second of two calls, so it is dropped when it is in the way.
    if (std::exchange(has_unread_reply_, frame_start_ > 0)) connection_->Receive(kFraming);
    connection_->Send(calls_);
    transport_->ReadFrom(connection_->Receive(kFraming).substr(sizeof(FrameSize)));
  }

  std::unique_ptr<Connection> connection_;
  std::string calls_;
  std::size_t frame_start_ = 0;
  bool holds_next_call_ = false;
  bool has_unread_reply_ = false;
  std::shared_ptr<hbase::ByteTransport> transport_ = std::make_shared<hbase::ByteTransport>();
  Stub stub_{MakeProtocol(hbase::Encoding::kBinary, transport_)};
};

HbaseClient::HbaseClient(std::unique_ptr<Connection> connection)
    : line_(std::make_unique<Line>(std::move(connection))) {}
HbaseClient::HbaseClient(HbaseClient&&) noexcept = default;
HbaseClient& HbaseClient::operator=(HbaseClient&&) noexcept = default;
HbaseClient::~HbaseClient() = default;

void HbaseClient::CreateTable(const std::string& table,
                              const std::vector<hbase::Family>& families) {
  std::vector<thrift::FamilyDescriptor> descriptors;
  descriptors.reserve(families.size());
  for (const hbase::Family& family : families) descriptors.push_back(ToThrift(family));
  line_->Call(&Stub::createTable, table, descriptors);
}

std::vector<std::string> HbaseClient::ListTables() { return line_->Fetch(&Stub::getTableNames); }

std::vector<hbase::Family> HbaseClient::Describe(const std::string& table) {
  std::vector<hbase::Family> families;
  for (const auto& [name, descriptor] : line_->Fetch(&Stub::getColumnDescriptors, table)) {
    families.push_back(FromThrift(descriptor));
  }
  std::ranges::sort(families, {}, &hbase::Family::name);
  return families;
}

bool HbaseClient::IsEnabled(const std::string& table) {
  return line_->Call(&Stub::isTableEnabled, table);
}

void HbaseClient::Enable(const std::string& table) { line_->Call(&Stub::enableTable, table); }
void HbaseClient::Disable(const std::string& table) { line_->Call(&Stub::disableTable, table); }
void HbaseClient::Drop(const std::string& table) { line_->Call(&Stub::deleteTable, table); }
void HbaseClient::Flush(const std::string& table) { line_->Call(&Stub::flush, table); }

void HbaseClient::MajorCompact(const std::string& table) {
  line_->Call(&Stub::majorCompact, table);
}

void HbaseClient::Mutate(const std::string& table, const hbase::RowMutation& change,
                         Timestamp timestamp) {
  line_->Call(&Stub::mutateRowTs, table, change.row, ToThrift(change.mutations), timestamp,
              Attributes());
}

void HbaseClient::MutateRows(const std::string& table,
                             const std::vector<hbase::RowMutation>& changes, Timestamp timestamp) {
  std::vector<thrift::RowChanges> rows;
  rows.reserve(changes.size());
  for (const hbase::RowMutation& change : changes) {
    rows.emplace_back().row = change.row;
    rows.back().changes = ToThrift(change.mutations);
  }
  line_->Call(&Stub::mutateRowsTs, table, rows, timestamp, Attributes());
}

void HbaseClient::DeleteRow(const std::string& table, const std::string& row, Timestamp timestamp) {
  line_->Call(&Stub::deleteAllRowTs, table, row, timestamp, Attributes());
}

std::int64_t HbaseClient::Increment(const std::string& table, const std::string& row,
                                    const std::string& column, std::int64_t amount) {
  return line_->Call(&Stub::atomicIncrement, table, row, column, amount);
}

std::vector<hbase::Cell> HbaseClient::Append(const std::string& table,
                                             const hbase::RowMutation& suffixes) {
  thrift::Append request;
  request.table = table;
  request.row = suffixes.row;
  for (const auto& [column, suffix] : suffixes.mutations) {
    request.columns.push_back(column);
    request.values.push_back(suffix.value_or(""));
  }
  return FromThrift(line_->Fetch(&Stub::append, request));
}

bool HbaseClient::CheckAndPut(const std::string& table, const std::string& row,
                              const std::string& column, const std::string& expected,
                              const hbase::Mutation& put) {
  return line_->Call(&Stub::checkAndPut, table, row, column, expected,
                     ToThrift(std::vector{put}).front(), Attributes());
}

std::vector<hbase::Cell> HbaseClient::Get(const std::string& table, const std::string& row,
                                          const hbase::Selection& selection) {
  const std::vector<hbase::PackedRow> rows =
      line_->FetchRows(&Stub::send_getRowWithColumnsTs, &Stub::recv_getRowWithColumnsTs, table, row,
                       selection.columns, selection.before, Attributes());
  return rows.empty() ? std::vector<hbase::Cell>() : rows.front().Unpack().cells;
}

std::vector<hbase::Row> HbaseClient::GetRows(const std::string& table,
                                             const std::vector<std::string>& rows,
                                             const hbase::Selection& selection) {
  return Unpack(line_->FetchRows(&Stub::send_getRowsWithColumnsTs, &Stub::recv_getRowsWithColumnsTs,
                                 table, rows, selection.columns, selection.before, Attributes()));
}

std::vector<hbase::Cell> HbaseClient::GetVersions(const std::string& table, const std::string& row,
                                                  const std::string& column, std::int32_t versions,
                                                  Timestamp before) {
  std::vector<hbase::Cell> cells =
      FromThrift(line_->Fetch(&Stub::getVerTs, table, row, column, before, versions, Attributes()));
  for (hbase::Cell& cell : cells) cell.column = column;
  return cells;
}

std::int32_t HbaseClient::OpenScanner(const std::string& table, const hbase::ScanOptions& options) {
  return line_->Call(&Stub::scannerOpenWithScan, table, ToThrift(options), Attributes());
}

std::vector<hbase::Row> HbaseClient::NextRows(std::int32_t scanner, std::int32_t count) {
  return Unpack(line_->NextRows(scanner, count));
}

void HbaseClient::CloseScanner(std::int32_t scanner) { line_->Call(&Stub::scannerClose, scanner); }

std::vector<hbase::PackedRow> HbaseClient::ScanPacked(const std::string& table,
                                                      const hbase::ScanOptions& options,
                                                      std::size_t limit) {
  if (limit <= kRowsPerCall) {
    std::vector<hbase::PackedRow> rows = line_->LastRows(OpenScanner(table, options), limit);
    std::size_t size = 0;
    for (const hbase::PackedRow& row : rows) size += row.size_bytes();
    // Otherwise the reply was cut short for its size, and the scan must be made again in pieces.
    if (rows.size() == limit || size < hbase::kEnoughScannedBytes) return rows;
  }
  const std::int32_t scanner = OpenScanner(table, options);
  std::vector<hbase::PackedRow> rows;
  try {
    while (rows.size() < limit) {
      auto more = line_->NextRows(scanner, std::min(limit - rows.size(), kRowsPerCall));
      if (more.empty()) break;
      std::ranges::move(more, std::back_inserter(rows));
    }
  } catch (const HbaseRefusal& refusal) {
    if (refusal.kind() != "IllegalArgument") CloseScanner(scanner);  // Else it is gone already.
    throw;
  }
  CloseScanner(scanner);
  return rows;
}

}  // namespace gemel::client
