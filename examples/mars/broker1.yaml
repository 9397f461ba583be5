# BROKER1, which serves IS_1. The process table itself is imported: aos2 mars import business-processes.csv
node: MARS
data: ./data/broker1
listen:
  amqp: 127.0.0.1:${BROKER1_PORT}
  http: 127.0.0.1:0
children:
  - { node: MARS.BROKER2, password: "${PASSWORD}" }
subscribers:
  - { address: MARS.IS_1, password: "${PASSWORD}", rights: { send: [MARS.BP_ROUTER] } }
  - { address: MARS.KAFKA, password: "${PASSWORD}", rights: { send: [MARS.BP_ROUTER] } }
queues:
  - { name: ADP.IS_1.IN, readers: [MARS.IS_1] }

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
      - process: { service: SRV.BROKER-SWITH, brokerSwitch: true }
      - finish
  - address: MARS.BRIDGE
    steps:
      - process: { service: SRV.BRIDGE }
      - finish

tables:
  # Who may act as which system. The flows that check headers are believed.
  - name: mars-systems
    key: [ADDRESS]
    rows:
      - { ADDRESS: MARS.IS_1, SYS_ID: ADP.IS_1 }
      - { ADDRESS: MARS.KAFKA, SYS_ID: SRV.BRIDGE }
      - { ADDRESS: MARS.BP_ROUTER, SYS_ID: "*" }
      - { ADDRESS: MARS.ATLASMAP, SYS_ID: "*" }
      - { ADDRESS: MARS.BROKER2.SWITCH, SYS_ID: "*" }
  # Where the process table's names lead. The others are local queues.
  - name: mars-bindings
    key: [NAME]
    rows:
      - { NAME: SRV.ATLASMAP.COMMON.IN, ADDRESS: MARS.ATLASMAP }
      - { NAME: SRV.BROKER.SWITCH.IN, ADDRESS: MARS.SWITCH }
      - { NAME: SRV.BRIDGE.IN, ADDRESS: MARS.BRIDGE }
      - { NAME: "BROKER1:SRV.ATLASMAP.COMMON.IN", ADDRESS: MARS.ATLASMAP }
      - { NAME: "BROKER1:FAULT.QUEUE", ADDRESS: FAULT.QUEUE }
      - { NAME: "BROKER2:ADP.IS_2.IN", ADDRESS: MARS.BROKER2.IS_2 }
      - { NAME: "BROKER2:FAULT.QUEUE", ADDRESS: FAULT.QUEUE }
      - { NAME: "Kafka:test.topic.rq", ADDRESS: MARS.KAFKA }
