# Routing by content: the business and the service that a message names pick its destination from a table.
node: ESB
data: ./data/bus
listen:
  amqp: 127.0.0.1:${BUS_PORT}
  http: 127.0.0.1:0
subscribers:
  - { address: ESB.SALES, password: "${PASSWORD}", rights: { send: [ESB.BUS] } }
  - { address: ESB.FINANCE, password: "${PASSWORD}" }
  - { address: ESB.PRODUCTION, password: "${PASSWORD}" }
flows:
  - address: ESB.BUS
    steps:
      - lookup:
          table: services
          keys:
            # Senders spell this element in two ways.
            - xpath: /root/head/business | /root/head/bussiness
            - xpath: /root/head/servicename
    fault: { answer: true }
tables:
  - { name: services, key: [business, servicename], file: services.csv }
