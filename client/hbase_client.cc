#include "client/hbase_client.h"

#include <fmt/core.h>
#include <thrift/TApplicationException.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/bytes.h"
#include "wide_column_layer/hbase/gateway/conversions.h"
#include "wide_column_layer/hbase/gateway/wire.h"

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
    transport_->WriteTo(call_);
    // The stub flushes when it has written a call, and then reads the reply.
    transport_->OnFlush([this] { Exchange(); });
  }

  template <class Method, class... Arguments>
  auto Call(Method method, Arguments&&... arguments) try {
    call_.assign(sizeof(FrameSize), '\0');
    return (stub_.*method)(std::forward<Arguments>(arguments)...);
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

 private:
  void Exchange() {
    StoreBig<FrameSize>(call_.data(), call_.size() - sizeof(FrameSize));
    connection_->Send(call_);
    transport_->ReadFrom(connection_->Receive(kFraming).substr(sizeof(FrameSize)));
  }

  std::unique_ptr<Connection> connection_;
  std::string call_;
  std::shared_ptr<hbase::ByteTransport> transport_ = std::make_shared<hbase::ByteTransport>();
  Stub stub_{MakeProtocol(hbase::Encoding::kBinary, transport_)};
};

HbaseClient::HbaseClient(std::unique_ptr<Connection> connection)
    : line_(std::make_unique<Line>(std::move(connection))) {}
HbaseClient::HbaseClient(HbaseClient&&) noexcept = default;
HbaseClient& HbaseClient::operator=(HbaseClient&&) noexcept = default;
HbaseClient::~HbaseClient() = default;

void HbaseClient::CreateTable(const std::string& table, const std::vector<hbase::Family>& families) {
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
  std::vector<hbase::Row> rows = FromThrift(line_->Fetch(
      &Stub::getRowWithColumnsTs, table, row, selection.columns, selection.before, Attributes()));
  return rows.empty() ? std::vector<hbase::Cell>() : std::move(rows.front().cells);
}

std::vector<hbase::Row> HbaseClient::GetRows(const std::string& table,
                                             const std::vector<std::string>& rows,
                                             const hbase::Selection& selection) {
  return FromThrift(line_->Fetch(&Stub::getRowsWithColumnsTs, table, rows, selection.columns,
                                 selection.before, Attributes()));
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
  thrift::Scan scan = ToThrift(options);
  scan.__set_sorts_columns(true);
  return line_->Call(&Stub::scannerOpenWithScan, table, scan, Attributes());
}

std::vector<hbase::Row> HbaseClient::NextRows(std::int32_t scanner, std::int32_t count) {
  return FromThrift(line_->Fetch(&Stub::scannerGetList, scanner, count));
}

void HbaseClient::CloseScanner(std::int32_t scanner) { line_->Call(&Stub::scannerClose, scanner); }

std::vector<hbase::Row> HbaseClient::Scan(const std::string& table,
                                          const hbase::ScanOptions& options, std::size_t limit) {
  const std::int32_t scanner = OpenScanner(table, options);
  std::vector<hbase::Row> rows;
  try {
    while (rows.size() < limit) {
      std::vector<hbase::Row> more = NextRows(scanner, std::min(limit - rows.size(), kRowsPerCall));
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
