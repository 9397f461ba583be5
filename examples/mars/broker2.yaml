# A second node in the place of BROKER2, which serves IS_2. It imports the same process table.
node: MARS.BROKER2
data: ./data/broker2
listen:
  amqp: 127.0.0.1:${BROKER2_PORT}
  http: 127.0.0.1:0
parent: { node: MARS, urls: ["amqp://127.0.0.1:${BROKER1_PORT}"], password: "${PASSWORD}" }
subscribers:
  - { address: MARS.BROKER2.IS_2, password: "${PASSWORD}", rights: { send: [MARS.BROKER2.BP_ROUTER] } }

flows:
  - address: MARS.BROKER2.BP_ROUTER
    steps: [process, finish]
  - address: MARS.BROKER2.SWITCH
    steps:
      - process: { service: SRV.BROKER-SWITH, brokerSwitch: true }
      - finish

tables:
  - name: mars-systems
    key: [ADDRESS]
    rows:
      - { ADDRESS: MARS.BROKER2.IS_2, SYS_ID: ADP.IS_2 }
      - { ADDRESS: MARS.BROKER2.BP_ROUTER, SYS_ID: "*" }
  - name: mars-bindings
    key: [NAME]
    rows:
      - { NAME: SRV.BROKER.SWITCH.IN, ADDRESS: MARS.BROKER2.SWITCH }
      - { NAME: "BROKER1:SRV.ATLASMAP.COMMON.IN", ADDRESS: MARS.ATLASMAP }
      - { NAME: "BROKER1:FAULT.QUEUE", ADDRESS: FAULT.QUEUE }
      - { NAME: "BROKER2:ADP.IS_2.IN", ADDRESS: MARS.BROKER2.IS_2 }
      - { NAME: "BROKER2:FAULT.QUEUE", ADDRESS: FAULT.QUEUE }
      - { NAME: "Kafka:test.topic.rq", ADDRESS: MARS.KAFKA }
