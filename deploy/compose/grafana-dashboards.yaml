apiVersion: 1
providers:
  - { name: AOS-2, type: file, options: { path: /etc/grafana/dashboards } }
