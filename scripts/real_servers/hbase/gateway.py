"""Puts real HBase behind a Thrift port, so that whatever drives Gemel's gateway can drive it too.

    hbase.sh ZOOKEEPER_PORT python gateway.py PORT

HBase's own gateway is not among the artifacts that are installed. This stands in for it: each call
becomes the request of HBase's Java client that the gateway's source makes of it. So every answer is
HBase's, but which Thrift exception carries an error follows a reading of that source. It speaks the
framed transport, and has the calls that Gemel's client and HappyBase make.
"""

import functools
import itertools
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jpype
import thriftpy2
from thriftpy2.rpc import make_server
from thriftpy2.thrift import TApplicationException
from thriftpy2.transport import TFramedTransportFactory

IDL = Path(__file__).parents[3] / "wide_column_layer/hbase/gateway/hbase.thrift"
LATEST = 2**63 - 1
FOREVER = 2**31 - 1
PAUSE_SECONDS = 0.05

wire = thriftpy2.load(str(IDL), module_name="hbase_thrift")
jpype.startJVM("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", interrupt=False)
hbase = jpype.JPackage("org.apache.hadoop.hbase")
java = jpype.JPackage("java")
client = hbase.client


def raw(value: bytes | str | None) -> bytes:
    """thriftpy2 gives a str for whatever is valid UTF-8."""
    return value.encode() if isinstance(value, str) else value or b""


def split(column: bytes) -> list[bytes]:
    return raw(column).split(b":", 1)


def table_name(name: bytes) -> Any:
    return hbase.TableName.valueOf(raw(name))


def guarded(declares_illegal: bool = False) -> Callable[[Any], Any]:
    """Turns Java's exceptions into Thrift's."""

    def guard(method: Any) -> Any:
        @functools.wraps(method)
        def call(*arguments: Any) -> Any:
            try:
                return method(*arguments)
            except java.io.IOException as error:
                is_batch = isinstance(error, client.RetriesExhaustedWithDetailsException)
                raise wire.IOError(str(error.getCause(0) if is_batch else error)) from None
            except java.lang.RuntimeException as error:
                if declares_illegal and isinstance(error, java.lang.IllegalArgumentException):
                    raise wire.IllegalArgument(str(error)) from None
                raise TApplicationException(message=str(error)) from None

        return call

    return guard


def let_clock_move(timestamp: int = LATEST) -> None:
    """Two writes in one millisecond would give answers that differ from run to run."""
    if timestamp == LATEST:
        time.sleep(0.001)


def select(query: Any, columns: list[bytes] | None, before: int | None) -> Any:
    for parts in map(split, columns or []):
        (query.addFamily if len(parts) == 1 else query.addColumn)(*parts)
    return query.setTimeRange(0, LATEST if before is None else before)


def version_of(cell: Any) -> Any:
    return wire.Version(bytes(hbase.CellUtil.cloneValue(cell)), int(cell.getTimestamp()))


def column_of(cell: Any) -> bytes:
    parts = hbase.CellUtil.cloneFamily(cell), hbase.CellUtil.cloneQualifier(cell)
    return b":".join(map(bytes, parts))


def rows_of(results: Any, is_sorted: bool = False) -> list[Any]:
    rows = []
    for result in results:
        if result.isEmpty():
            continue
        cells = [(column_of(cell), version_of(cell)) for cell in result.rawCells()]
        listed = [wire.NamedVersion(*cell) for cell in cells]
        shapes = (None, listed) if is_sorted else (dict(cells), None)
        rows.append(wire.RowResult(bytes(result.getRow()), *shapes))
    return rows


def put_and_delete(row: bytes, changes: list[Any], timestamp: int) -> tuple[Any, Any]:
    put, delete = client.Put(raw(row), jpype.JLong(timestamp)), client.Delete(raw(row))
    for change in changes:
        parts = split(change.column)
        if change.is_delete:
            (delete.addFamily if len(parts) == 1 else delete.addColumns)(*parts, timestamp)
        elif len(parts) == 1:
            raise java.lang.IllegalArgumentException("a put needs a qualifier")
        else:
            put.addColumn(*parts, raw(change.value))
    return put, delete


def family_of(family: Any) -> Any:
    codec = hbase.io.compress.Compression.getCompressionAlgorithmByName(family.compression.lower())
    return (
        client.ColumnFamilyDescriptorBuilder.newBuilder(split(family.name)[0])
        .setMaxVersions(family.versions)
        .setTimeToLive(jpype.JInt(family.ttl_seconds if family.ttl_seconds > 0 else FOREVER))
        .setCompressionType(codec)
        .setBloomFilterType(hbase.regionserver.BloomType.valueOf(family.bloom_filter))
        .setInMemory(family.in_memory)
        .setBlockCacheEnabled(family.caches_blocks)
        .build()
    )


class Gateway:
    """The methods are named by the protocol."""

    def __init__(self) -> None:
        self.connection = client.ConnectionFactory.createConnection()
        self.admin = self.connection.getAdmin()
        self.scanners: dict[int, tuple[Any, bool]] = {}
        self.scanner_ids = itertools.count()

    def table(self, name: bytes) -> Any:
        return self.connection.getTable(table_name(name))

    @guarded(declares_illegal=True)
    def createTable(self, table: bytes, families: list[Any]) -> None:
        if guarded()(lambda: self.admin.tableExists(table_name(table)))():
            raise wire.AlreadyExists("table name already in use")
        descriptor = client.TableDescriptorBuilder.newBuilder(table_name(table))
        for family in families:
            descriptor.setColumnFamily(family_of(family))
        self.admin.createTable(descriptor.build())

    @guarded()
    def deleteTable(self, table: bytes) -> None:
        self.admin.deleteTable(table_name(table))

    @guarded()
    def enableTable(self, table: bytes) -> None:
        self.admin.enableTable(table_name(table))

    @guarded()
    def disableTable(self, table: bytes) -> None:
        self.admin.disableTable(table_name(table))

    @guarded()
    def isTableEnabled(self, table: bytes) -> bool:
        return bool(self.admin.isTableEnabled(table_name(table)))

    @guarded()
    def getTableNames(self) -> list[bytes]:
        return [bytes(name.getName()) for name in self.admin.listTableNames()]

    @guarded()
    def getColumnDescriptors(self, table: bytes) -> dict[bytes, Any]:
        families = [
            wire.FamilyDescriptor(
                name=bytes(family.getName()) + b":",
                versions=int(family.getMaxVersions()),
                compression=str(family.getCompressionType()),
                in_memory=bool(family.isInMemory()),
                bloom_filter=str(family.getBloomFilterType()),
                caches_blocks=bool(family.isBlockCacheEnabled()),
                ttl_seconds=int(family.getTimeToLive()),
            )
            for family in self.table(table).getDescriptor().getColumnFamilies()
        ]
        return {family.name: family for family in families}

    @guarded()
    def getTableRegions(self, table: bytes) -> list[Any]:
        return [
            wire.Region(bytes(region.getStartKey()), bytes(region.getEndKey()))
            for region in self.admin.getRegions(table_name(table))
        ]

    @guarded()
    def flush(self, table: bytes) -> None:
        self.admin.flush(table_name(table))

    @guarded()
    def majorCompact(self, table: bytes) -> None:
        """HBase only queues it, so this waits until every file is the compaction's own."""
        name = table_name(table)
        began = int(time.time() * 1000)
        self.admin.majorCompact(name)
        while not self.is_compacted(name, began):
            time.sleep(PAUSE_SECONDS)

    def is_compacted(self, name: Any, since: int) -> bool:
        [server] = self.admin.getRegionServers()
        for region in self.admin.getRegionMetrics(server, name):
            if region.getStoreFileCount() > 0 and region.getLastMajorCompactionTimestamp() < since:
                return False
        # One family's may have ended before the next one's has begun.
        for _ in range(3):
            time.sleep(PAUSE_SECONDS)
            if self.admin.getCompactionState(name) != client.CompactionState.NONE:
                return False
        return True

    def getVer(self, table: bytes, row: bytes, column: bytes, count: int, _: Any) -> Any:
        return self.getVerTs(table, row, column, LATEST, count, _)

    @guarded()
    def getVerTs(
        self, table: bytes, row: bytes, column: bytes, before: int, count: int, _: Any
    ) -> Any:
        get = select(client.Get(raw(row)), [column], before).readVersions(count)
        return [version_of(cell) for cell in self.table(table).get(get).rawCells() or []]

    def getRowWithColumns(self, table: bytes, row: bytes, columns: Any, _: Any) -> Any:
        return self.getRowWithColumnsTs(table, row, columns, LATEST, _)

    @guarded()
    def getRowWithColumnsTs(
        self, table: bytes, row: bytes, columns: Any, before: int, _: Any
    ) -> Any:
        return rows_of([self.table(table).get(select(client.Get(raw(row)), columns, before))])

    def getRowsWithColumns(self, table: bytes, rows: Any, columns: Any, _: Any) -> Any:
        return self.getRowsWithColumnsTs(table, rows, columns, LATEST, _)

    @guarded()
    def getRowsWithColumnsTs(
        self, table: bytes, rows: Any, columns: Any, before: int, _: Any
    ) -> Any:
        gets = [select(client.Get(raw(row)), columns, before) for row in rows]
        return rows_of(self.table(table).get(java.util.ArrayList(gets)))

    @guarded(declares_illegal=True)
    def mutateRowTs(self, table: bytes, row: bytes, changes: Any, timestamp: int, _: Any) -> None:
        put, delete = put_and_delete(row, changes, timestamp)
        for send, mutation in (self.table(table).delete, delete), (self.table(table).put, put):
            if not mutation.isEmpty():
                send(mutation)
                let_clock_move(timestamp)

    def mutateRows(self, table: bytes, rows: list[Any], _: Any) -> None:
        self.mutateRowsTs(table, rows, LATEST, _)

    @guarded()
    def mutateRowsTs(self, table: bytes, rows: list[Any], timestamp: int, _: Any) -> None:
        pairs = [put_and_delete(row.row, row.changes, timestamp) for row in rows]
        for index, send in enumerate([self.table(table).put, self.table(table).delete]):
            if mutations := [pair[index] for pair in pairs if not pair[index].isEmpty()]:
                guarded(declares_illegal=True)(lambda f, a: f(a))(
                    send, java.util.ArrayList(mutations)
                )
        let_clock_move(timestamp)

    @guarded()
    def deleteAllRowTs(self, table: bytes, row: bytes, timestamp: int, _: Any) -> None:
        self.table(table).delete(client.Delete(raw(row), timestamp))
        let_clock_move(timestamp)

    @guarded()
    def atomicIncrement(self, table: bytes, row: bytes, column: bytes, amount: int) -> int:
        family, _, qualifier = raw(column).partition(b":")
        total = self.table(table).incrementColumnValue(raw(row), family, qualifier, amount)
        let_clock_move()
        return int(total)

    @guarded()
    def append(self, request: Any) -> list[Any]:
        append = client.Append(raw(request.row))
        for column, value in zip(request.columns, request.values, strict=True):
            append.addColumn(*split(column), raw(value))
        cells = self.table(request.table).append(append).rawCells()
        let_clock_move()
        return [version_of(cell) for cell in cells]

    @guarded(declares_illegal=True)
    def checkAndPut(
        self, table: bytes, row: bytes, column: bytes, value: bytes, change: Any, _: Any
    ) -> bool:
        put = put_and_delete(row, [change], LATEST)[0]
        was_put = self.table(table).checkAndPut(raw(row), *split(column), raw(value), put)
        let_clock_move()
        return bool(was_put)

    @guarded()
    def scannerOpenWithScan(self, table: bytes, wish: Any, _: Any) -> int:
        scan = select(client.Scan(), wish.columns, wish.before)
        scan.setStartRow(raw(wish.start)).setStopRow(raw(wish.stop))
        if wish.batch is not None:
            scan.setBatch(wish.batch)
        if wish.filter is not None:
            text = jpype.JArray(jpype.JByte)(raw(wish.filter))  # Or it would be taken for a String.
            scan.setFilter(hbase.filter.ParseFilter().parseFilterString(text))
        scan.setReversed(bool(wish.is_reversed))
        scanner = next(self.scanner_ids)
        self.scanners[scanner] = self.table(table).getScanner(scan), bool(wish.sorts_columns)
        return scanner

    @guarded()
    def scannerGetList(self, scanner: int, count: int) -> list[Any]:
        results, is_sorted = self.scanners[scanner]
        return rows_of(results.next(count), is_sorted)

    @guarded()
    def scannerClose(self, scanner: int) -> None:
        self.scanners.pop(scanner)[0].close()


if __name__ == "__main__":
    make_server(
        wire.Hbase,
        Gateway(),
        "127.0.0.1",
        int(sys.argv[1]),
        trans_factory=TFramedTransportFactory(),
        client_timeout=0,  # A client may be idle for as long as it likes.
    ).serve()
