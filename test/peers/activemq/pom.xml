<?xml version="1.0" encoding="UTF-8"?>
<!-- Builds nothing: it lists the jars of an embedded ActiveMQ Classic that speaks AMQP. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>aos2</groupId>
  <artifactId>test-activemq</artifactId>
  <version>1</version>
  <packaging>pom</packaging>

  <properties>
    <activemq.version>6.3.3</activemq.version>
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.apache.activemq</groupId>
      <artifactId>activemq-amqp</artifactId>
      <version>${activemq.version}</version>
    </dependency>
    <dependency>
      <groupId>org.apache.activemq</groupId>
      <artifactId>activemq-kahadb-store</artifactId>
      <version>${activemq.version}</version>
    </dependency>
  </dependencies>
</project>
