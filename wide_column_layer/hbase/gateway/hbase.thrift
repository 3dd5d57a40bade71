// The wire format of HBase's first Thrift gateway. The names of methods and the numbers and types
// of fields are fixed by its clients. The names of structs and fields never cross the wire.
namespace cpp gemel.hbase.thrift

typedef map<binary, binary> Attributes

struct Version {
  1: binary value
  2: i64 timestamp
}

struct NamedVersion {
  1: binary column
  2: Version version
}

struct RowResult {
  1: binary row
  2: optional map<binary, Version> columns
  3: optional list<NamedVersion> sorted_columns
}

struct FamilyDescriptor {
  1: binary name
  2: i32 versions = 3
  3: string compression = "NONE"
  4: bool in_memory = false
  5: string bloom_filter = "NONE"
  6: i32 unused_bloom_size = 0
  7: i32 unused_bloom_hashes = 0
  8: bool caches_blocks = false
  9: i32 ttl_seconds = -1
}

struct Region {
  1: binary start
  2: binary stop
  3: i64 id
  4: binary name
  5: i8 version
  6: binary host
  7: i32 port
}

struct Change {
  1: bool is_delete = false
  2: binary column
  3: binary value
  4: bool is_logged = true
}

struct RowChanges {
  1: binary row
  2: list<Change> changes
}

struct Increment {
  1: binary table
  2: binary row
  3: binary column
  4: i64 amount
}

struct Append {
  1: binary table
  2: binary row
  3: list<binary> columns
  4: list<binary> values
}

struct Scan {
  1: optional binary start
  2: optional binary stop
  3: optional i64 before
  4: optional list<binary> columns
  5: optional i32 caching
  6: optional binary filter
  7: optional i32 batch
  8: optional bool sorts_columns
  9: optional bool is_reversed
}

exception IOError {
  1: string message
}

exception IllegalArgument {
  1: string message
}

exception AlreadyExists {
  1: string message
}

service Hbase {
  // Tables.
  void createTable(1: binary table, 2: list<FamilyDescriptor> families)
    throws (1: IOError io, 2: IllegalArgument illegal, 3: AlreadyExists exists)
  void deleteTable(1: binary table) throws (1: IOError io)
  void enableTable(1: binary table) throws (1: IOError io)
  void disableTable(1: binary table) throws (1: IOError io)
  bool isTableEnabled(1: binary table) throws (1: IOError io)
  list<binary> getTableNames() throws (1: IOError io)
  map<binary, FamilyDescriptor> getColumnDescriptors(1: binary table) throws (1: IOError io)
  list<Region> getTableRegions(1: binary table) throws (1: IOError io)
  void compact(1: binary table) throws (1: IOError io)
  void majorCompact(1: binary table) throws (1: IOError io)
  // Gemel's own. HBase has it in its shell and its Java client, but not in its gateway.
  void flush(1: binary table) throws (1: IOError io)

  // The versions of one column.
  list<Version> get(1: binary table, 2: binary row, 3: binary column, 4: Attributes attributes)
    throws (1: IOError io)
  list<Version> getVer(1: binary table, 2: binary row, 3: binary column, 4: i32 versions,
    5: Attributes attributes) throws (1: IOError io)
  list<Version> getVerTs(1: binary table, 2: binary row, 3: binary column, 4: i64 before,
    5: i32 versions, 6: Attributes attributes) throws (1: IOError io)

  // Rows.
  list<RowResult> getRow(1: binary table, 2: binary row, 3: Attributes attributes)
    throws (1: IOError io)
  list<RowResult> getRowTs(1: binary table, 2: binary row, 3: i64 before, 4: Attributes attributes)
    throws (1: IOError io)
  list<RowResult> getRowWithColumns(1: binary table, 2: binary row, 3: list<binary> columns,
    4: Attributes attributes) throws (1: IOError io)
  list<RowResult> getRowWithColumnsTs(1: binary table, 2: binary row, 3: list<binary> columns,
    4: i64 before, 5: Attributes attributes) throws (1: IOError io)
  list<RowResult> getRows(1: binary table, 2: list<binary> rows, 3: Attributes attributes)
    throws (1: IOError io)
  list<RowResult> getRowsTs(1: binary table, 2: list<binary> rows, 3: i64 before,
    4: Attributes attributes) throws (1: IOError io)
  list<RowResult> getRowsWithColumns(1: binary table, 2: list<binary> rows, 3: list<binary> columns,
    4: Attributes attributes) throws (1: IOError io)
  list<RowResult> getRowsWithColumnsTs(1: binary table, 2: list<binary> rows,
    3: list<binary> columns, 4: i64 before, 5: Attributes attributes) throws (1: IOError io)

  // Puts and deletes.
  void mutateRow(1: binary table, 2: binary row, 3: list<Change> changes, 4: Attributes attributes)
    throws (1: IOError io, 2: IllegalArgument illegal)
  void mutateRowTs(1: binary table, 2: binary row, 3: list<Change> changes, 4: i64 timestamp,
    5: Attributes attributes) throws (1: IOError io, 2: IllegalArgument illegal)
  void mutateRows(1: binary table, 2: list<RowChanges> rows, 3: Attributes attributes)
    throws (1: IOError io, 2: IllegalArgument illegal)
  void mutateRowsTs(1: binary table, 2: list<RowChanges> rows, 3: i64 timestamp,
    4: Attributes attributes) throws (1: IOError io, 2: IllegalArgument illegal)
  void deleteAll(1: binary table, 2: binary row, 3: binary column, 4: Attributes attributes)
    throws (1: IOError io)
  void deleteAllTs(1: binary table, 2: binary row, 3: binary column, 4: i64 timestamp,
    5: Attributes attributes) throws (1: IOError io)
  void deleteAllRow(1: binary table, 2: binary row, 3: Attributes attributes) throws (1: IOError io)
  void deleteAllRowTs(1: binary table, 2: binary row, 3: i64 timestamp, 4: Attributes attributes)
    throws (1: IOError io)

  // Writes that read first.
  i64 atomicIncrement(1: binary table, 2: binary row, 3: binary column, 4: i64 amount)
    throws (1: IOError io, 2: IllegalArgument illegal)
  void increment(1: Increment request) throws (1: IOError io)
  void incrementRows(1: list<Increment> requests) throws (1: IOError io)
  list<Version> append(1: Append request) throws (1: IOError io)
  bool checkAndPut(1: binary table, 2: binary row, 3: binary column, 5: binary expected,
    6: Change put, 7: Attributes attributes) throws (1: IOError io, 2: IllegalArgument illegal)

  // Scans.
  i32 scannerOpenWithScan(1: binary table, 2: Scan scan, 3: Attributes attributes)
    throws (1: IOError io)
  i32 scannerOpen(1: binary table, 2: binary start, 3: list<binary> columns,
    4: Attributes attributes) throws (1: IOError io)
  i32 scannerOpenTs(1: binary table, 2: binary start, 3: list<binary> columns, 4: i64 before,
    5: Attributes attributes) throws (1: IOError io)
  i32 scannerOpenWithStop(1: binary table, 2: binary start, 3: binary stop, 4: list<binary> columns,
    5: Attributes attributes) throws (1: IOError io)
  i32 scannerOpenWithStopTs(1: binary table, 2: binary start, 3: binary stop,
    4: list<binary> columns, 5: i64 before, 6: Attributes attributes) throws (1: IOError io)
  i32 scannerOpenWithPrefix(1: binary table, 2: binary prefix, 3: list<binary> columns,
    4: Attributes attributes) throws (1: IOError io)
  list<RowResult> scannerGet(1: i32 scanner) throws (1: IOError io, 2: IllegalArgument illegal)
  list<RowResult> scannerGetList(1: i32 scanner, 2: i32 count)
    throws (1: IOError io, 2: IllegalArgument illegal)
  void scannerClose(1: i32 scanner) throws (1: IOError io, 2: IllegalArgument illegal)
}
