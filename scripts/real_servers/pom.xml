<!-- The cassandra-all artifact and its dependencies are the whole server. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>gemel</groupId>
  <artifactId>real-cassandra</artifactId>
  <version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.cassandra</groupId>
      <artifactId>cassandra-all</artifactId>
      <version>${cassandra.version}</version>
    </dependency>
  </dependencies>
</project>
