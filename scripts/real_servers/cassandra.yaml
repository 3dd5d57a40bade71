# One node on loopback. scripts/real-servers fills in the ports.
partitioner: org.apache.cassandra.dht.Murmur3Partitioner
endpoint_snitch: SimpleSnitch
num_tokens: 16
seed_provider:
  - class_name: org.apache.cassandra.locator.SimpleSeedProvider
    parameters:
      - seeds: "127.0.0.1:STORAGE_PORT"
listen_address: 127.0.0.1
rpc_address: 127.0.0.1
storage_port: STORAGE_PORT
native_transport_port: CQL_PORT

# Cassandra's default: a write is acknowledged before it is synced.
commitlog_sync: periodic
commitlog_sync_period: 10000ms

materialized_views_enabled: true
sasi_indexes_enabled: true
auto_snapshot: false
