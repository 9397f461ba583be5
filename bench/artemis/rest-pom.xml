<?xml version="1.0" encoding="UTF-8"?>
<!-- Builds nothing: it lists what Artemis's REST interface needs beside the broker of pom.xml. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>aos2</groupId>
  <artifactId>bench-artemis-rest</artifactId>
  <version>1</version>
  <packaging>pom</packaging>

  <dependencies>
    <!-- It has the REST module and Jetty. -->
    <dependency>
      <groupId>org.apache.activemq</groupId>
      <artifactId>apache-artemis</artifactId>
      <version>2.19.0</version>
      <classifier>bin</classifier>
      <type>tar.gz</type>
      <exclusions>
        <exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>org.jboss.resteasy</groupId>
      <artifactId>resteasy-jaxrs</artifactId>
      <version>3.15.0.Final</version>
    </dependency>
  </dependencies>
</project>
