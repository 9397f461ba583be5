# A root and two children, each with a private PostgreSQL, watched by Prometheus and Grafana. Only loopback is served.
name: aos2

x-confined: &confined
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-node: &node
  <<: *confined
  image: aos2
  pull_policy: never
  restart: unless-stopped
  stop_grace_period: 2m
  shm_size: 256m
  ulimits: { nofile: 65536 }
  depends_on:
    certificates: { condition: service_completed_successfully }
  environment:
    ADMIN_PASSWORD: ${ADMIN_PASSWORD:?choose one in .env}
    APP_PASSWORD: ${APP_PASSWORD:?choose one in .env}
  healthcheck: { test: [CMD, aos2, status], interval: 30s, start_period: 1m }

services:
  # Gives each holder a volume with its own key alone.
  certificates:
    <<: *confined
    image: aos2
    build: { context: ../.., dockerfile: deploy/Dockerfile }
    network_mode: none
    user: root
    cap_add: [CHOWN, DAC_OVERRIDE]
    command: [sh, /certificates.sh, /pki]
    volumes:
      - ./certificates.sh:/certificates.sh:ro
      - ca:/pki/ca
      - rzd-tls:/pki/rzd
      - msk-tls:/pki/msk
      - spb-tls:/pki/spb
      - prometheus-tls:/pki/prometheus

  rzd:
    <<: *node
    ports: ["127.0.0.1:5671:5671", "127.0.0.1:8443:8443"]
    volumes: ["./rzd.yaml:/etc/aos2/aos2.yaml:ro", "rzd-tls:/etc/aos2/tls:ro", "rzd-data:/var/lib/aos2"]

  msk:
    <<: *node
    ports: ["127.0.0.1:5681:5671", "127.0.0.1:8453:8443"]
    volumes: ["./msk.yaml:/etc/aos2/aos2.yaml:ro", "msk-tls:/etc/aos2/tls:ro", "msk-data:/var/lib/aos2"]

  spb:
    <<: *node
    ports: ["127.0.0.1:5691:5671", "127.0.0.1:8463:8443"]
    volumes: ["./spb.yaml:/etc/aos2/aos2.yaml:ro", "spb-tls:/etc/aos2/tls:ro", "spb-data:/var/lib/aos2"]

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    depends_on:
      certificates: { condition: service_completed_successfully }
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ../prometheus-rules.yaml:/etc/prometheus/prometheus-rules.yaml:ro
      - prometheus-tls:/etc/prometheus/tls:ro
      - prometheus-data:/prometheus

  grafana:
    <<: *confined
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${ADMIN_PASSWORD:?choose one in .env}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes:
      - ./grafana-datasource.yaml:/etc/grafana/provisioning/datasources/aos2.yaml:ro
      - ./grafana-dashboards.yaml:/etc/grafana/provisioning/dashboards/aos2.yaml:ro
      - ../grafana-dashboard.json:/etc/grafana/dashboards/aos2.json:ro
      - grafana-data:/var/lib/grafana

volumes:
  ca:
  rzd-tls:
  msk-tls:
  spb-tls:
  prometheus-tls:
  rzd-data:
  msk-data:
  spb-data:
  prometheus-data:
  grafana-data:
