# A Prometheus on the node's own machine. From another, add the scheme https and an auditor's basic_auth.
global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files: [prometheus-rules.yaml]
scrape_configs:
  - job_name: aos2
    static_configs:
      - targets: ["127.0.0.1:8080"]
