# One node on loopback. cassandra.sh fills in the address and the ports.
partitioner: org.apache.cassandra.dht.Murmur3Partitioner
endpoint_snitch: SimpleSnitch
num_tokens: 16
auto_bootstrap: false
seed_provider:
  - class_name: org.apache.cassandra.locator.SimpleSeedProvider
    parameters:
      - seeds: "127.0.0.1:STORAGE_PORT"
listen_address: ADDRESS
rpc_address: ADDRESS
storage_port: STORAGE_PORT
native_transport_port: CQL_PORT

# Cassandra's default: a write is acknowledged before it is synced.
commitlog_sync: periodic
commitlog_sync_period: 10000ms

# A pause on a busy machine must not fail a request, or make a node pass for dead.
read_request_timeout: 20s
range_request_timeout: 20s
write_request_timeout: 20s
counter_write_request_timeout: 20s
cas_contention_timeout: 20s
request_timeout: 20s
phi_convict_threshold: 16
# Tests tell from the files whether a ring still has hints.
hints_flush_period: 200ms

materialized_views_enabled: true
sasi_indexes_enabled: true
auto_snapshot: false
