<!-- The hbase-server artifact and its dependencies are the whole server, and its Java client. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>gemel</groupId>
  <artifactId>real-hbase</artifactId>
  <version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.hbase</groupId>
      <artifactId>hbase-server</artifactId>
      <version>${hbase.version}-hadoop3</version>
    </dependency>
  </dependencies>
</project>
