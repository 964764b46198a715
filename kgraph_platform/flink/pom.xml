<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>kgraph</groupId>
  <artifactId>flink-connectors</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <dependencies>
    <!-- The shaded connector: PyFlink names its classes, and it brings all that it needs. -->
    <dependency>
      <groupId>org.apache.flink</groupId>
      <artifactId>flink-sql-connector-kafka</artifactId>
      <version>5.0.0-2.2</version>
      <exclusions>
        <exclusion>
          <groupId>*</groupId>
          <artifactId>*</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
    <!-- Flink brings the other codecs that a Collector may compress with. -->
    <dependency>
      <groupId>com.github.luben</groupId>
      <artifactId>zstd-jni</artifactId>
      <version>1.5.6-10</version>
    </dependency>
  </dependencies>
</project>
