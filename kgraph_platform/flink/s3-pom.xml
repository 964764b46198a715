<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>kgraph</groupId>
  <artifactId>flink-s3</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <dependencies>
    <!-- A plugin, which brings all that it needs. -->
    <dependency>
      <groupId>org.apache.flink</groupId>
      <artifactId>flink-s3-fs-presto</artifactId>
      <version>2.2.0</version>
      <exclusions>
        <exclusion>
          <groupId>*</groupId>
          <artifactId>*</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
  </dependencies>
</project>
