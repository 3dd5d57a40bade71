"""Tracing, as cqlsh and the Python driver ask for it."""

import pytest
from cassandra import InvalidRequest
from cassandra.query import BatchStatement

from cql_sessions import connect
from waiting import PATIENCE_SECONDS


@pytest.mark.parametrize("protocol_version", [4, 5])
def test_the_driver_fetches_the_trace_of_each_kind_of_request(cql, cql_port, protocol_version):
    cql.execute("CREATE TABLE t (k int PRIMARY KEY, v text)")
    query = "SELECT * FROM t WHERE k = 1"
    insert = "INSERT INTO t (k, v) VALUES (?, ?)"
    with connect(cql_port, cql.keyspace, protocol_version=protocol_version) as session:
        prepared = session.prepare(insert)
        for statement, request, text in [
            (prepared.bind([1, "a"]), "Execute CQL3 prepared query", insert),
            (BatchStatement().add(prepared, [2, "b"]), "Execute batch of CQL3 queries", None),
            (query, "Execute CQL3 query", query),
        ]:
            result = session.execute(statement, trace=True)
            trace = result.get_query_trace(PATIENCE_SECONDS)
            assert trace.request_type == request
            assert trace.parameters.get("query") == text
            assert trace.parameters["consistency_level"] == "LOCAL_ONE"
            assert trace.coordinator == "127.0.0.1"
            assert trace.events and trace.duration is not None
        assert result.one() == (1, "a")

        with pytest.raises(InvalidRequest):
            session.execute("SELECT nothing FROM t", trace=True)
        assert session.execute(query).get_all_query_traces() == []


def test_tracing_on_in_cqlsh(cqlsh):
    printed = cqlsh(
        "CREATE TABLE t (k int PRIMARY KEY); TRACING ON; SELECT * FROM t WHERE k = 1;\n"
    )
    assert "Tracing session: " in printed
    assert "Execute CQL3 query" in printed and "Request complete" in printed
