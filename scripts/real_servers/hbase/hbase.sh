#!/usr/bin/env bash
# Runs a program with real HBase on its class path, after installing HBase if need be.
#
#   hbase.sh install
#   hbase.sh ZOOKEEPER_PORT server DATA_FOLDER [JAVA_OPTION...]
#   hbase.sh ZOOKEEPER_PORT COMMAND...       a client: anything that starts a Java machine
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)

jars=$("$here/../install_jars.sh" hbase 2.6.4 "$here/pom.xml")
[[ $1 != install ]] || exit 0

export CLASSPATH="$here:$jars/*" JAVA_TOOL_OPTIONS="-Dgemel.port=$1 -Dgemel.log=FATAL"
for package in java.nio sun.nio.ch java.lang jdk.internal.misc; do
  JAVA_TOOL_OPTIONS+=" --add-opens=java.base/$package=ALL-UNNAMED"
done
# HBase's own start script lets its network library use these.
JAVA_TOOL_OPTIONS+=" -Dorg.apache.hbase.thirdparty.io.netty.tryReflectionSetAccessible=true"
[[ $2 == server ]] || exec "${@:2}"

exec java "${@:4}" -Dgemel.log=INFO "-Dgemel.data=$3" org.apache.hadoop.hbase.master.HMaster start \
  >>"$3.log" 2>&1
