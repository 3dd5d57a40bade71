// What each call of the gateway does. Most are shorthand for a more general one.
#include "wide_column_layer/hbase/gateway/handler.h"

#include <algorithm>
#include <utility>

#include "wide_column_layer/hbase/error.h"
#include "wide_column_layer/hbase/gateway/conversions.h"

namespace gemel::hbase {
namespace {

using Bytes = const std::string&;
using Names = const std::vector<std::string>&;
using Attributes = const thrift::Attributes&;
using Changes = const std::vector<thrift::Change>&;
using Versions = std::vector<thrift::Version>;
using Results = std::vector<thrift::RowResult>;

constexpr std::size_t kLargestReply = std::size_t{1} << 30;

template <class Exception>
Exception Wrapped(const std::exception& error) {
  Exception exception;
  exception.message = error.what();
  return exception;
}

/// Only some calls declare IllegalArgument. From the others it leaves as a TApplicationException.
enum class Declares : bool { kOnlyIoError, kIllegalArgument };

template <Declares What = Declares::kOnlyIoError, class Work>
auto Guarded(Work work) try {
  return work();
} catch (const Error& error) {
  if (error.kind() == kTableExists) throw Wrapped<thrift::AlreadyExists>(error);
  if (error.kind() != kIllegalArgument) throw Wrapped<thrift::IOError>(error);
  if (What == Declares::kIllegalArgument) throw Wrapped<thrift::IllegalArgument>(error);
  throw;
} catch (const storage::StorageError& error) {
  throw Wrapped<thrift::IOError>(error);
}

/// In HBase some of them change answers, such as a cell's own time to live.
void RefuseAny(Attributes attributes) {
  if (attributes.empty()) return;
  throw Wrapped<thrift::IOError>(Error(kDoNotRetry, "Gemel does not support the attribute '{}'",
                                       Printable(attributes.begin()->first)));
}

class Handler final : public thrift::HbaseIf {
 public:
  Handler(Gateway& gateway, std::uint64_t session, const Channel& channel, Call& call)
      : gateway_(gateway), session_(session), channel_(channel), call_(call) {}

  // Tables.

  void createTable(Bytes table, const std::vector<thrift::FamilyDescriptor>& families) override {
    CheckTableName(table);
    std::vector<Family> declared;
    declared.reserve(families.size());
    for (const thrift::FamilyDescriptor& family : families) declared.push_back(FromThrift(family));
    Guarded<Declares::kIllegalArgument>([&] { database().CreateTable(table, declared); });
  }
  void deleteTable(Bytes table) override {
    Guarded([&] { database().DropTable(table); });
  }
  void enableTable(Bytes table) override {
    Guarded([&] { database().EnableTable(table); });
  }
  void disableTable(Bytes table) override {
    Carry([&] { return database().DisableTable(table); });
  }
  bool isTableEnabled(Bytes table) override {
    return Guarded([&] { return database().GetTable(table).is_enabled; });
  }
  void getTableNames(std::vector<std::string>& names) override {
    Guarded([&] {
      for (const auto& [name, table] : database().tables()) names.push_back(name);
    });
  }
  void getColumnDescriptors(std::map<std::string, thrift::FamilyDescriptor>& families,
                            Bytes table) override {
    Guarded([&] {
      for (const Store& store : database().GetTable(table).stores) {
        const thrift::FamilyDescriptor family = ToThrift(store.family);
        families[family.name] = family;
      }
    });
  }
  void getTableRegions(std::vector<thrift::Region>& regions, Bytes name) override {
    const Table* table = Guarded([&] { return database().FindTable(name); });
    if (table == nullptr) return;
    thrift::Region& region = regions.emplace_back();
    region.id = static_cast<std::int64_t>(table->id);
    region.name = fmt::format("{},,{}", table->name, table->id);
    region.version = 1;
    region.host = channel_.LocalEndpoint().address;
    region.port = channel_.LocalEndpoint().port;
  }
  void flush(Bytes table) override {
    Carry([&] { return database().Flush(table); });
  }
  void compact(Bytes table) override {
    Carry([&] { return database().Compact(TableOfRegion(table), /*is_major=*/false); });
  }
  void majorCompact(Bytes table) override {
    Carry([&] { return database().Compact(TableOfRegion(table), /*is_major=*/true); });
  }

  // The versions of one column.

  void get(Versions& found, Bytes table, Bytes row, Bytes column, Attributes with) override {
    getVerTs(found, table, row, column, kLatest, 1, with);
  }
  void getVer(Versions& found, Bytes table, Bytes row, Bytes column, std::int32_t versions,
              Attributes with) override {
    getVerTs(found, table, row, column, kLatest, versions, with);
  }
  void getVerTs(Versions& found, Bytes table, Bytes row, Bytes column, Timestamp before,
                std::int32_t versions, Attributes with) override {
    RefuseAny(with);
    Guarded([&] { found = ToThrift(database().Get(table, row, {{column}, before}, versions)); });
  }

  // Rows.

  void getRow(Results& found, Bytes table, Bytes row, Attributes with) override {
    getRowsWithColumnsTs(found, table, {row}, {}, kLatest, with);
  }
  void getRowTs(Results& found, Bytes table, Bytes row, Timestamp before,
                Attributes with) override {
    getRowsWithColumnsTs(found, table, {row}, {}, before, with);
  }
  void getRowWithColumns(Results& found, Bytes table, Bytes row, Names columns,
                         Attributes with) override {
    getRowsWithColumnsTs(found, table, {row}, columns, kLatest, with);
  }
  void getRowWithColumnsTs(Results& found, Bytes table, Bytes row, Names columns, Timestamp before,
                           Attributes with) override {
    getRowsWithColumnsTs(found, table, {row}, columns, before, with);
  }
  void getRows(Results& found, Bytes table, Names rows, Attributes with) override {
    getRowsWithColumnsTs(found, table, rows, {}, kLatest, with);
  }
  void getRowsTs(Results& found, Bytes table, Names rows, Timestamp before,
                 Attributes with) override {
    getRowsWithColumnsTs(found, table, rows, {}, before, with);
  }
  void getRowsWithColumns(Results& found, Bytes table, Names rows, Names columns,
                          Attributes with) override {
    getRowsWithColumnsTs(found, table, rows, columns, kLatest, with);
  }
  void getRowsWithColumnsTs(Results&, Bytes table, Names rows, Names columns, Timestamp before,
                            Attributes with) override {
    RefuseAny(with);
    const Selection selection{columns, before};
    Guarded([&] {
      if (rows.size() > 1) CheckBatchIsServed(table);
      RowReply reply;
      std::size_t size = 0;
      for (const std::string& key : rows) {
        PackedRow row = database().GetPacked(table, key, selection);
        size += row.size_bytes();
        if (size > kLargestReply) {
          throw Error(kDoNotRetry, "a reply takes at most {} MiB", kLargestReply >> 20);
        }
        if (!row.empty()) reply.rows.push_back(std::move(row));
      }
      call_.rows = std::move(reply);
    });
  }

  // Puts and deletes.

  void mutateRow(Bytes table, Bytes row, Changes changes, Attributes with) override {
    mutateRowTs(table, row, changes, kLatest, with);
  }
  void mutateRowTs(Bytes table, Bytes row, Changes changes, Timestamp timestamp,
                   Attributes with) override {
    RefuseAny(with);
    RowMutation change{row};
    for (const thrift::Change& one : changes) change.mutations.push_back(FromThrift(one));
    Guarded<Declares::kIllegalArgument>([&] {
      const bool is_mixed = std::ranges::any_of(change.mutations, &Mutation::is_put) &&
                            !std::ranges::all_of(change.mutations, &Mutation::is_put);
      if (!MustWait(table, row, timestamp, is_mixed)) Mutate(table, change, timestamp);
    });
  }
  void mutateRows(Bytes table, const std::vector<thrift::RowChanges>& rows,
                  Attributes with) override {
    mutateRowsTs(table, rows, kLatest, with);
  }
  // HBase's gateway sends all the puts and then all the deletes, in whatever order they came.
  void mutateRowsTs(Bytes table, const std::vector<thrift::RowChanges>& rows, Timestamp timestamp,
                    Attributes with) override {
    RefuseAny(with);
    std::vector<RowMutation> puts;
    std::vector<RowMutation> deletes;
    for (const thrift::RowChanges& row : rows) {
      RowMutation put{row.row};
      RowMutation erase{row.row};
      for (const thrift::Change& change : row.changes) {
        (change.is_delete ? erase : put).mutations.push_back(FromThrift(change));
      }
      CheckShape(put, timestamp);
      if (!put.mutations.empty()) puts.push_back(std::move(put));
      if (!erase.mutations.empty()) deletes.push_back(std::move(erase));
    }
    Guarded<Declares::kIllegalArgument>([&] {
      for (const RowMutation& put : puts) {
        CheckSizes(put);
        if (MustWait(table, put.row, timestamp)) return;
      }
      MutateEach(table, puts, timestamp);
      MutateEach(table, deletes, timestamp);
    });
  }
  void deleteAll(Bytes table, Bytes row, Bytes column, Attributes with) override {
    deleteAllTs(table, row, column, kLatest, with);
  }
  void deleteAllTs(Bytes table, Bytes row, Bytes column, Timestamp timestamp,
                   Attributes with) override {
    RefuseAny(with);
    Guarded([&] { Mutate(table, {row, {{column}}}, timestamp); });
  }
  void deleteAllRow(Bytes table, Bytes row, Attributes with) override {
    deleteAllRowTs(table, row, kLatest, with);
  }
  void deleteAllRowTs(Bytes table, Bytes row, Timestamp timestamp, Attributes with) override {
    RefuseAny(with);
    RowMutation change{row};
    CheckShape(change, timestamp);
    Guarded([&] {
      for (const Store& store : database().GetTable(table).stores) {
        change.mutations.push_back({store.family.name});
      }
      Mutate(table, change, timestamp);
    });
  }

  // Writes that read first.

  std::int64_t atomicIncrement(Bytes table, Bytes row, Bytes column, std::int64_t amount) override {
    return Guarded(
        [&] { return MustWait(table, row) ? 0 : Increment(table, row, column, amount); });
  }
  void increment(const thrift::Increment& request) override { incrementRows({request}); }
  void incrementRows(const std::vector<thrift::Increment>& requests) override {
    Guarded([&] {
      const auto must_wait = [&](const auto& one) { return MustWait(one.table, one.row); };
      if (std::ranges::any_of(requests, must_wait)) return;
      for (const thrift::Increment& one : requests) {
        Increment(one.table, one.row, one.column, one.amount);
      }
    });
  }
  void append(Versions& appended, const thrift::Append& request) override {
    if (request.columns.size() != request.values.size()) {
      throw Error(kIllegalArgument, "an append needs as many values as columns");
    }
    RowMutation suffixes{request.row};
    for (std::size_t i = 0; i < request.columns.size(); ++i) {
      suffixes.mutations.push_back({request.columns[i], request.values[i]});
    }
    Guarded([&] {
      if (MustWait(request.table, request.row)) return;
      appended = ToThrift(database().Append(request.table, suffixes));
      NoteWrite(request.table, request.row);
    });
  }
  bool checkAndPut(Bytes table, Bytes row, Bytes column, Bytes expected, const thrift::Change& put,
                   Attributes with) override {
    RefuseAny(with);
    return Guarded<Declares::kIllegalArgument>([&] {
      if (put.is_delete) throw Error(kIllegalArgument, "checkAndPut cannot delete");
      if (MustWait(table, row) ||
          !database().CheckAndMutate(table, column, expected, {row, {FromThrift(put)}})) {
        return false;
      }
      NoteWrite(table, row);
      return true;
    });
  }

  // Scans.

  ScannerId scannerOpenWithScan(Bytes table, const thrift::Scan& scan, Attributes with) override {
    return Open(table, FromThrift(scan), with);
  }
  ScannerId scannerOpen(Bytes table, Bytes start, Names columns, Attributes with) override {
    return scannerOpenWithStopTs(table, start, "", columns, kLatest, with);
  }
  ScannerId scannerOpenTs(Bytes table, Bytes start, Names columns, Timestamp before,
                          Attributes with) override {
    return scannerOpenWithStopTs(table, start, "", columns, before, with);
  }
  ScannerId scannerOpenWithStop(Bytes table, Bytes start, Bytes stop, Names columns,
                                Attributes with) override {
    return scannerOpenWithStopTs(table, start, stop, columns, kLatest, with);
  }
  ScannerId scannerOpenWithPrefix(Bytes table, Bytes prefix, Names columns,
                                  Attributes with) override {
    return scannerOpenWithStop(table, prefix, storage::KeyAfterPrefix(prefix), columns, with);
  }
  ScannerId scannerOpenWithStopTs(Bytes table, Bytes start, Bytes stop, Names columns,
                                  Timestamp before, Attributes with) override {
    return Open(table, {.start = start, .stop = stop, .selection = {columns, before}}, with);
  }
  void scannerGet(Results& found, ScannerId id) override { scannerGetList(found, id, 1); }
  void scannerGetList(Results&, ScannerId id, std::int32_t count) override {
    Guarded<Declares::kIllegalArgument>([&] {
      if (count < 0) throw Error(kIllegalArgument, "the number of rows cannot be negative");
      if (auto rows = database().TakeRows(id, count)) {
        call_.rows = {std::move(*rows), database().GetScanner(id).shape()};
      } else {
        call_.need = Call::Need::kAnotherTurn;
      }
    });
  }
  void scannerClose(ScannerId id) override {
    Guarded<Declares::kIllegalArgument>([&] { database().CloseScanner(id); });
  }

 private:
  Database& database() { return gateway_.database(); }

  static std::string_view TableOfRegion(std::string_view name) {
    return name.substr(0, name.find(','));
  }

  /// Takes one step of the compaction that `begin` gives.
  template <class Begin>
  void Carry(Begin begin) {
    Guarded([&] {
      if (!call_.compaction) call_.compaction = begin();
      if (!database().Continue(*call_.compaction)) call_.need = Call::Need::kAnotherTurn;
    });
  }

  ScannerId Open(Bytes table, const ScanOptions& options, Attributes with) {
    RefuseAny(with);
    return Guarded([&] { return database().OpenScanner(table, options); });
  }

  /// See RecentWrites. A call waits only once, because a test's clock may stand still.
  /// Deletes that are mixed with puts are dated a millisecond back, and would miss any recent put.
  bool MustWait(Bytes table, Bytes row, Timestamp timestamp = kLatest, bool is_mixed = false) {
    if (timestamp != kLatest || call_.has_waited) return false;
    const auto* recent = gateway_.recent_writes().Find(database().Now(), table, row);
    if (recent == nullptr) return false;
    const auto keeps_versions = [](const Store& store) { return store.family.versions > 1; };
    const bool would_replace =
        recent->session == session_ &&
        std::ranges::any_of(database().GetTable(table).stores, keeps_versions);
    if (!recent->is_delete && !would_replace && !is_mixed) return false;
    call_.need = Call::Need::kNextMillisecond;
    return true;
  }

  void NoteWrite(Bytes table, Bytes row, bool is_delete = false) {
    gateway_.recent_writes().Note(database().Now(), table, row, {session_, is_delete});
  }

  std::int64_t Increment(Bytes table, Bytes row, Bytes column, std::int64_t amount) {
    const std::int64_t sum = database().Increment(table, row, column, amount);
    NoteWrite(table, row);
    return sum;
  }

  void Mutate(Bytes table, const RowMutation& change, Timestamp timestamp) {
    database().Mutate(table, change, timestamp);
    if (timestamp != kLatest) return;
    NoteWrite(table, change.row, std::ranges::none_of(change.mutations, &Mutation::is_put));
  }

  /// HBase's client sends a batch to the regions that it knows of, without asking about the table.
  void CheckBatchIsServed(Bytes table) {
    if (database().GetTable(table).is_enabled) return;
    throw Error(kNotServingRegion, "{} is disabled (TableNotEnabledException)", table);
  }

  /// A row with an unknown family fails, and the others are written all the same.
  void MutateEach(Bytes table, const std::vector<RowMutation>& changes, Timestamp timestamp) {
    if (!changes.empty()) CheckBatchIsServed(table);
    std::exception_ptr failure;
    for (const RowMutation& change : changes) {
      try {
        Mutate(table, change, timestamp);
      } catch (const Error&) {
        failure = std::current_exception();
      }
    }
    if (failure) std::rethrow_exception(failure);
  }

  Gateway& gateway_;
  std::uint64_t session_;
  const Channel& channel_;
  Call& call_;
};

}  // namespace

std::shared_ptr<thrift::HbaseIf> MakeHandler(Gateway& gateway, std::uint64_t session,
                                             const Channel& channel, Call& call) {
  return std::make_shared<Handler>(gateway, session, channel, call);
}

}  // namespace gemel::hbase
