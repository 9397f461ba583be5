node: RZD.MSK
data: /var/lib/aos2/data
tls: { cert: tls/tls.crt, key: tls/tls.key, ca: tls/ca.crt }
listen: { amqp: 0.0.0.0:5671, http: 0.0.0.0:8443 }
parent: { node: RZD, urls: ["amqps://rzd"] }
admins:
  - { name: admin, password: "${ADMIN_PASSWORD}" }
  - { name: prometheus, certificate: true, roles: [{ role: auditor }] }
subscribers:
  - { address: RZD.MSK.APP, password: "${APP_PASSWORD}" }
