#!/usr/bin/env bash
# Runs one real Cassandra node in the foreground, after installing it if need be. 127.0.0.1 is the
# seed, so nodes with the same ports make a ring.
#
#   cassandra.sh install
#   cassandra.sh DATA_FOLDER ADDRESS CQL_PORT STORAGE_PORT [JAVA_OPTION...]
#
# With CASSANDRA_COMMITLOG_SYNC=batch, it syncs each write before it answers.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)

jars=$("$here/install_jars.sh" cassandra 5.0.9 "$here/pom.xml")
[[ $1 != install ]] || exit 0

data=$1
mkdir -p "$data"
sed "s/ADDRESS/$2/; s/CQL_PORT/$3/; s/STORAGE_PORT/$4/" "$here/cassandra.yaml" >"$data.yaml"
if [[ ${CASSANDRA_COMMITLOG_SYNC-} == batch ]]; then
  sed -i '/^commitlog_sync_period/d; s/^commitlog_sync: .*/commitlog_sync: batch/' "$data.yaml"
fi

options=("${@:5}")
for package in java.{io,lang,lang.module,lang.reflect,math,net,nio} sun.nio.ch \
  java.util{,.concurrent,.concurrent.atomic} jdk.internal.{loader,math,misc,module,ref,reflect}; do
  options+=("--add-opens=java.base/$package=ALL-UNNAMED")
done

exec java "${options[@]}" --add-opens=jdk.management/com.sun.management.internal=ALL-UNNAMED \
  "-javaagent:$(echo "$jars"/jamm-*.jar)" -classpath "$jars/*" \
  "-Dcassandra.config=file://$data.yaml" "-Dcassandra.storagedir=$data" \
  "-Dlogback.configurationFile=$here/logback.xml" -Dcassandra-foreground=yes \
  org.apache.cassandra.service.CassandraDaemon >>"$data.log" 2>&1
