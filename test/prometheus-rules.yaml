# For "promtool test rules".
rule_files: [../deploy/prometheus-rules.yaml]
evaluation_interval: 1m
tests:
  - name: a node with every fault
    interval: 1m
    input_series:
      - { series: 'up{job="aos2",instance="host:8080"}', values: 0x20 }
      - { series: 'aos2_active{node="N",instance="a"}', values: 0x20 }
      - { series: 'aos2_active{node="N",instance="b"}', values: 0x20 }
      - { series: 'aos2_database_up{node="N"}', values: 0x20 }
      - { series: 'aos2_alerts{node="N",kind="database"}', values: 0x20 }
      - { series: 'aos2_alerts{node="N",kind="stuck-connector"}', values: 1x20 }
      - { series: 'aos2_link_up{node="N",neighbour="N.K"}', values: 0x20 }
      - { series: 'aos2_link_oldest_waiting_seconds{node="N",neighbour="N.K"}', values: 0+60x20 }
      - { series: 'aos2_queue_oldest_seconds{node="N",queue="N.B",kind="subscriber"}', values: 0+60x20 }
      - { series: 'aos2_queue_oldest_seconds{node="N",queue="DLQ",kind="dead"}', values: 9000x20 }
      - { series: 'aos2_queue_full{node="N",queue="N.B"}', values: 1x20 }
      - { series: 'aos2_faults_total{node="N",kind="unknown-address"}', values: 0+1x20 }
      - { series: 'aos2_faults_total{node="N",kind="dead-letters"}', values: 0+1x20 }
      - { series: 'aos2_faults_total{node="N",kind="loop"}', values: 0+1x20 }
      - { series: 'aos2_commit_duration_seconds_bucket{node="N",le="0.25"}', values: 0x20 }
      - { series: 'aos2_commit_duration_seconds_bucket{node="N",le="1"}', values: 0+100x20 }
      - { series: 'aos2_commit_duration_seconds_bucket{node="N",le="+Inf"}', values: 0+100x20 }
      - { series: 'aos2_stored_bytes{node="N"}', values: 85x20 }
      - { series: 'aos2_storage_limit_bytes{node="N"}', values: 100x20 }
      - { series: 'aos2_disk_free_bytes{node="N"}', values: 5x20 }
      - { series: 'aos2_disk_size_bytes{node="N"}', values: 100x20 }
      - { series: 'aos2_certificate_expiry_timestamp_seconds{node="N",name="N"}', values: 2500000x20 }
      - { series: 'aos2_certificate_reload_failed{node="N"}', values: 1x20 }
      - { series: 'aos2_webhook_waiting{node="N"}', values: 3x20 }
      - { series: 'aos2_webhook_dropped_total{node="N"}', values: 0x20 }
    alert_rule_test:
      - alertname: Aos2Unreachable
        eval_time: 20m
        exp_alerts:
          - exp_labels: { job: "aos2", instance: "host:8080", severity: "critical" }
            exp_annotations: { summary: "host:8080 cannot be scraped" }
      - alertname: Aos2NoActiveProcess
        eval_time: 20m
        exp_alerts:
          - exp_labels: { node: "N", severity: "critical" }
            exp_annotations: { summary: "No process of N is active" }
      - alertname: Aos2DatabaseLost
        eval_time: 20m
        exp_alerts:
          - exp_labels: { node: "N", severity: "critical" }
            exp_annotations: { summary: "A process of N has no database" }
      - alertname: Aos2LinkDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: { node: "N", neighbour: "N.K", severity: "warning" }
            exp_annotations: { summary: "The link from N to N.K is down" }
      - alertname: Aos2LinkStuck
        eval_time: 20m
        exp_alerts:
          - exp_labels: { node: "N", neighbour: "N.K", severity: "critical" }
            exp_annotations: { summary: "Messages wait at N for N.K" }
      - alertname: Aos2ConnectorDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: { node: "N", severity: "warning" }
            exp_annotations: { summary: "N cannot reach another broker or a web service" }
      - alertname: Aos2SlowDelivery
        eval_time: 20m
        exp_alerts:
          - exp_labels: { node: "N", queue: "N.B", severity: "warning" }
            exp_annotations: { summary: "Messages wait in N.B at N" }
      - alertname: Aos2QueueFull
        eval_time: 20m
        exp_alerts:
          - exp_labels: { node: "N", queue: "N.B", severity: "critical" }
            exp_annotations: { summary: "N.B at N holds its senders back" }
      - alertname: Aos2UnknownAddresses
        eval_time: 20m
        exp_alerts:
          - exp_labels: { node: "N", severity: "warning" }
            exp_annotations: { summary: "N gets messages for unknown addresses" }
      - alertname: Aos2DeadLetters
        eval_time: 20m
        exp_alerts:
          - exp_labels: { node: "N", severity: "warning" }
            exp_annotations: { summary: "N has new dead letters" }
      - alertname: Aos2Loop
        eval_time: 20m
        exp_alerts:
          - exp_labels: { node: "N", severity: "critical" }
            exp_annotations: { summary: "Messages go round in a loop through N" }
      - alertname: Aos2SlowCommits
        eval_time: 20m
        exp_alerts:
          - exp_labels: { node: "N", severity: "warning" }
            exp_annotations: { summary: "PostgreSQL commits slowly for N" }
      - alertname: Aos2StorageFilling
        eval_time: 20m
        exp_alerts:
          - exp_labels: { node: "N", severity: "warning" }
            exp_annotations: { summary: "N is near its storage limit" }
      - alertname: Aos2DiskFilling
        eval_time: 20m
        exp_alerts:
          - exp_labels: { node: "N", severity: "warning" }
            exp_annotations: { summary: "The disk of N is nearly full" }
      - alertname: Aos2CertificateExpiring
        eval_time: 20m
        exp_alerts:
          - exp_labels: { node: "N", name: "N", severity: "warning" }
            exp_annotations: { summary: "The certificate N at N expires within 30 days" }
      - alertname: Aos2CertificateNotReloaded
        eval_time: 20m
        exp_alerts:
          - exp_labels: { node: "N", severity: "warning" }
            exp_annotations: { summary: "N cannot use its changed certificate files" }
      - alertname: Aos2WebhookFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: { node: "N", severity: "warning" }
            exp_annotations: { summary: "N cannot post its alerts" }
  - name: a sound node, with a standby, old dead letters, a restart and short breaks
    interval: 1m
    input_series:
      - { series: 'up{job="aos2",instance="host:8080"}', values: 1x20 }
      - { series: 'aos2_active{node="N",instance="a"}', values: 1x20 }
      - { series: 'aos2_active{node="N",instance="b"}', values: 0x20 }
      - { series: 'aos2_database_up{node="N"}', values: 1x9 0 1x9 }
      - { series: 'aos2_alerts{node="N",kind="database"}', values: 0x20 }
      - { series: 'aos2_link_up{node="N",neighbour="N.K"}', values: 1x9 0 0 1x9 }
      - { series: 'aos2_link_oldest_waiting_seconds{node="N",neighbour="N.K"}', values: 5x20 }
      - { series: 'aos2_queue_oldest_seconds{node="N",queue="N.B",kind="subscriber"}', values: 800x20 }
      - { series: 'aos2_queue_oldest_seconds{node="N",queue="DLQ",kind="dead"}', values: 9000x20 }
      - { series: 'aos2_queue_full{node="N",queue="N.B"}', values: 0x20 }
      - { series: 'aos2_faults_total{node="N",kind="unknown-address"}', values: 7x9 0x10 }
      - { series: 'aos2_faults_total{node="N",kind="dead-letters"}', values: 7x9 0x10 }
      - { series: 'aos2_faults_total{node="N",kind="loop"}', values: 7x9 0x10 }
      - { series: 'aos2_commit_duration_seconds_bucket{node="N",le="0.25"}', values: 0+100x20 }
      - { series: 'aos2_commit_duration_seconds_bucket{node="N",le="1"}', values: 0+100x20 }
      - { series: 'aos2_commit_duration_seconds_bucket{node="N",le="+Inf"}', values: 0+100x20 }
      - { series: 'aos2_stored_bytes{node="N"}', values: 75x20 }
      - { series: 'aos2_storage_limit_bytes{node="N"}', values: 100x20 }
      - { series: 'aos2_disk_free_bytes{node="N"}', values: 15x20 }
      - { series: 'aos2_disk_size_bytes{node="N"}', values: 100x20 }
      - { series: 'aos2_certificate_expiry_timestamp_seconds{node="N",name="N"}', values: 2700000x20 }
      - { series: 'aos2_certificate_reload_failed{node="N"}', values: 0x9 1 1 0x9 }
      - { series: 'aos2_webhook_waiting{node="N"}', values: 0x9 1 0x9 }
      - { series: 'aos2_webhook_dropped_total{node="N"}', values: 0x20 }
    promql_expr_test:
      - { expr: 'count_over_time(ALERTS{alertstate="firing"}[20m])', eval_time: 20m, exp_samples: [] }
