<?xml version="1.0" encoding="UTF-8"?>
<!-- ../README.md gives the reason for each setting. Launcher.java adds the queues and journal-buffer-timeout. -->
<configuration xmlns="urn:activemq">
  <core xmlns="urn:activemq:core">
    <name>bench</name>
    <security-enabled>false</security-enabled>
    <jmx-management-enabled>false</jmx-management-enabled>

    <persistence-enabled>true</persistence-enabled>
    <journal-datasync>true</journal-datasync>
    <journal-sync-non-transactional>true</journal-sync-non-transactional>

    <journal-type>ASYNCIO</journal-type>
    <journal-max-io>4096</journal-max-io>
    <journal-device-block-size>4096</journal-device-block-size>
    <journal-file-size>100M</journal-file-size>
    <journal-buffer-size>2M</journal-buffer-size>
    <journal-min-files>10</journal-min-files>
    <journal-pool-files>-1</journal-pool-files>
    <journal-compact-min-files>20</journal-compact-min-files>
    <max-disk-usage>-1</max-disk-usage>

    <acceptors>
      <acceptor name="clients">tcp://127.0.0.1:${amqp.port}?protocols=CORE,AMQP;useEpoll=true;tcpSendBufferSize=1048576;tcpReceiveBufferSize=1048576;amqpCredits=1000;amqpLowCredits=300;amqpMinLargeMessageSize=1500000;amqpDuplicateDetection=false;sslEnabled=${amqp.tls}</acceptor>
    </acceptors>
  </core>
</configuration>
