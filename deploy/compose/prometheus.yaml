global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files: [prometheus-rules.yaml]
scrape_configs:
  - job_name: aos2
    scheme: https
    tls_config: { ca_file: tls/ca.crt, cert_file: tls/tls.crt, key_file: tls/tls.key }
    static_configs:
      - targets: ["rzd:8443", "msk:8443", "spb:8443"]
