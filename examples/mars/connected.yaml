# BROKER1 beside a real Artemis as BROKER2 and a real Kafka. Start it, and then import the process table:
#   aos2 mars import business-processes.csv -c connected.yaml
node: MARS
data: ./data/connected
subscribers:
  - { address: MARS.IS_1, password: "${PASSWORD}", rights: { send: [MARS.BP_ROUTER] } }
queues:
  - { name: ADP.IS_1.IN, readers: [MARS.IS_1] }

# Their names are the prefixes in the process table. What they bring in is from MARS.BROKER2 and MARS.Kafka.
connectors:
  - name: BROKER2
    kind: amqp
    urls: ["${BROKER2_URL}"]
    user: "${BROKER2_USER}"
    password: "${BROKER2_PASSWORD}"
    targets:
      - { name: ADP.IS_2.IN, senders: [MARS.SWITCH] }
      - { name: FAULT.QUEUE, senders: [MARS.SWITCH] }
    sources:
      - { name: SRV.BROKER.SWITCH.IN, to: MARS.BP_ROUTER }
  - name: Kafka
    kind: kafka
    urls: ["${KAFKA_URL}"]
    targets:
      - { name: test.topic.rq, senders: [MARS.BRIDGE] }
    sources:
      - { name: test.topic.rs, to: MARS.FROM_KAFKA, contentType: application/json }

flows:
  - address: MARS.BP_ROUTER
    steps: [process, finish]
  - address: MARS.ATLASMAP
    steps:
      - process: { service: SRV.ATLAMAP-COMMON }
      - atlasmap: { byKey: { Map1.json: [request.json, reply.json] } }
      - finish
  - address: MARS.SWITCH
    steps:
      - process: { service: SRV.BROKER-SWITH, brokerSwitch: true, broker: BROKER1 }
      - finish
  - address: MARS.BRIDGE
    steps:
      - process: { service: SRV.BRIDGE }
      - toKafka
      - finish
  - address: MARS.FROM_KAFKA
    steps:
      - fromKafka: { publishers: { IS_2: [test.topic.rs] } }
      - process
      - finish

tables:
  - name: mars-systems
    key: [ADDRESS]
    rows:
      - { ADDRESS: MARS.IS_1, SYS_ID: ADP.IS_1 }
      - { ADDRESS: MARS.BROKER2, SYS_ID: ADP.IS_2 }
      - { ADDRESS: MARS.Kafka, SYS_ID: SRV.BRIDGE }
      - { ADDRESS: MARS.BP_ROUTER, SYS_ID: "*" }
      - { ADDRESS: MARS.ATLASMAP, SYS_ID: "*" }
      - { ADDRESS: MARS.SWITCH, SYS_ID: "*" }
  - name: mars-bindings
    key: [NAME]
    rows:
      - { NAME: SRV.ATLASMAP.COMMON.IN, ADDRESS: MARS.ATLASMAP }
      - { NAME: SRV.BROKER.SWITCH.IN, ADDRESS: MARS.SWITCH }
      - { NAME: SRV.BRIDGE.IN, ADDRESS: MARS.BRIDGE }
  # A record with no headers at all is a reply on branch 1.
  - name: mars-properties
    key: [SYS_ID, PROPERTY_NAME]
    rows:
      - { SYS_ID: SRV.BRIDGE, PROPERTY_NAME: MAP.test.topic.rs, PROPERTY_VALUE: TEST.MESSAGE.RS, DESCRIPTION: "1" }
      - SYS_ID: SRV.BRIDGE
        PROPERTY_NAME: "ROUTE.TEST.MESSAGE.RS:NULL"
        PROPERTY_VALUE: HReceiver=IS_1,HOrganization=TEST,HROUTE_HOP_KEY=1
        DESCRIPTION: "1"
