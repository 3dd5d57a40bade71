// A client of HBase's Thrift gateway, compiled by Apache Thrift. It uses the binary protocol and
// the framed transport, so a real gateway must have been started with -framed.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "client/connection.h"
#include "wide_column_layer/hbase/packed_row.h"

namespace gemel::client {

/// The server refused a call. The connection goes on working.
class HbaseRefusal : public std::runtime_error {
 public:
  HbaseRefusal(std::string kind, const std::string& message)
      : std::runtime_error(message), kind_(std::move(kind)) {}

  /// Thrift's exception: IOError, IllegalArgument, AlreadyExists or TApplicationException.
  const std::string& kind() const { return kind_; }
  /// The Java exception that the message starts with, such as "TableNotFoundException".
  std::string JavaName() const;

 private:
  std::string kind_;
};

/// Each method is one call unless it says otherwise, and throws HbaseRefusal or ClientError.
class HbaseClient {
 public:
  using Timestamp = hbase::Timestamp;

  explicit HbaseClient(std::unique_ptr<Connection> connection);
  HbaseClient(HbaseClient&&) noexcept;
  HbaseClient& operator=(HbaseClient&&) noexcept;
  ~HbaseClient();

  void CreateTable(const std::string& table, const std::vector<hbase::Family>& families);
  std::vector<std::string> ListTables();
  std::vector<hbase::Family> Describe(const std::string& table);
  bool IsEnabled(const std::string& table);
  void Enable(const std::string& table);
  void Disable(const std::string& table);
  /// The table must be disabled.
  void Drop(const std::string& table);
  /// HBase's own gateway does not have this one.
  void Flush(const std::string& table);
  void MajorCompact(const std::string& table);

  /// Puts and deletes in one row.
  void Mutate(const std::string& table, const hbase::RowMutation& change,
              Timestamp timestamp = hbase::kLatest);
  /// As HappyBase sends them. All the puts happen before any delete.
  void MutateRows(const std::string& table, const std::vector<hbase::RowMutation>& changes,
                  Timestamp timestamp = hbase::kLatest);
  void DeleteRow(const std::string& table, const std::string& row,
                 Timestamp timestamp = hbase::kLatest);
  std::int64_t Increment(const std::string& table, const std::string& row,
                         const std::string& column, std::int64_t amount);
  /// The new cells, in order of column. The protocol leaves their columns empty.
  std::vector<hbase::Cell> Append(const std::string& table, const hbase::RowMutation& suffixes);
  /// An empty `expected` also matches a column that is absent.
  bool CheckAndPut(const std::string& table, const std::string& row, const std::string& column,
                   const std::string& expected, const hbase::Mutation& put);

  /// The newest version of each column. None if there is no such row.
  std::vector<hbase::Cell> Get(const std::string& table, const std::string& row,
                               const hbase::Selection& selection = {});
  /// Leaves out the rows that have no cell.
  std::vector<hbase::Row> GetRows(const std::string& table, const std::vector<std::string>& rows,
                                  const hbase::Selection& selection = {});
  /// Newest first. Each cell's column is `column`, even if that names a whole family.
  std::vector<hbase::Cell> GetVersions(const std::string& table, const std::string& row,
                                       const std::string& column, std::int32_t versions,
                                       Timestamp before = hbase::kLatest);

  std::int32_t OpenScanner(const std::string& table, const hbase::ScanOptions& options);
  /// At most `count`, and none only at the end.
  std::vector<hbase::Row> NextRows(std::int32_t scanner, std::int32_t count);
  void CloseScanner(std::int32_t scanner);
  /// Opens a scanner, takes up to `limit` rows, and closes it.
  std::vector<hbase::Row> Scan(const std::string& table, const hbase::ScanOptions& options,
                               std::size_t limit = std::numeric_limits<std::size_t>::max()) {
    return Unpack(ScanPacked(table, options, limit));
  }
  /// The same, without two strings for each cell.
  std::vector<hbase::PackedRow> ScanPacked(const std::string& table,
                                           const hbase::ScanOptions& options, std::size_t limit);

 private:
  class Line;
  std::unique_ptr<Line> line_;
};

}  // namespace gemel::client
