<!-- A standalone HBase on loopback. hbase.sh gives the values of the ${gemel.*} properties. -->
<configuration>
  <property><name>hbase.rootdir</name><value>file://${gemel.data}/root</value></property>
  <property><name>hbase.tmp.dir</name><value>${gemel.data}/tmp</value></property>
  <!-- Or each client makes a folder for them. -->
  <property><name>hbase.use.dynamic.jars</name><value>false</value></property>
  <!-- A local file cannot be synced through Hadoop, so the log is written but never synced. -->
  <property><name>hbase.unsafe.stream.capability.enforce</name><value>false</value></property>

  <property><name>hbase.zookeeper.quorum</name><value>127.0.0.1</value></property>
  <property><name>hbase.zookeeper.property.clientPortAddress</name><value>127.0.0.1</value></property>
  <property><name>hbase.zookeeper.property.clientPort</name><value>${gemel.port}</value></property>
  <property><name>hbase.master.hostname</name><value>127.0.0.1</value></property>
  <property><name>hbase.master.ipc.address</name><value>127.0.0.1</value></property>
  <property><name>hbase.master.port</name><value>0</value></property>
  <property><name>hbase.master.info.port</name><value>-1</value></property>
  <property><name>hbase.unsafe.regionserver.hostname</name><value>127.0.0.1</value></property>
  <property><name>hbase.regionserver.ipc.address</name><value>127.0.0.1</value></property>
  <property><name>hbase.regionserver.port</name><value>0</value></property>
  <property><name>hbase.regionserver.info.port</name><value>-1</value></property>

  <!-- Otherwise some errors take over a minute to arrive. -->
  <property><name>hbase.client.retries.number</name><value>4</value></property>
  <!-- A compaction changes answers, so a referee has none unless it is asked. HBase's own is 3. -->
  <property><name>hbase.hstore.compaction.min</name><value>${gemel.files}</value></property>
  <property><name>hbase.hstore.blockingStoreFiles</name><value>1000</value></property>
</configuration>
