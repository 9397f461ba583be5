# Alerting rules for nodes that are scraped as the job "aos2". The thresholds are the defaults of the node's own alerts.
groups:
  - name: aos2
    rules:
      - alert: Aos2Unreachable
        expr: up{job="aos2"} == 0
        for: 1m
        labels: { severity: critical }
        annotations: { summary: "{{ $labels.instance }} cannot be scraped" }

      - alert: Aos2NoActiveProcess
        expr: max by (node) (aos2_active) == 0
        for: 1m
        labels: { severity: critical }
        annotations: { summary: "No process of {{ $labels.node }} is active" }

      - alert: Aos2DatabaseLost
        expr: min by (node) (aos2_database_up) == 0 or max by (node) (aos2_alerts{kind="database"}) > 0
        for: 1m
        labels: { severity: critical }
        annotations: { summary: "A process of {{ $labels.node }} has no database" }

      - alert: Aos2LinkDown
        expr: max by (node, neighbour) (aos2_link_up) == 0
        for: 2m
        labels: { severity: warning }
        annotations: { summary: "The link from {{ $labels.node }} to {{ $labels.neighbour }} is down" }

      - alert: Aos2LinkStuck
        expr: max by (node, neighbour) (aos2_link_oldest_waiting_seconds) > 120
        labels: { severity: critical }
        annotations: { summary: "Messages wait at {{ $labels.node }} for {{ $labels.neighbour }}" }

      - alert: Aos2ConnectorDown
        expr: max by (node) (aos2_alerts{kind="stuck-connector"}) > 0
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.node }} cannot reach another broker or a web service" }

      - alert: Aos2SlowDelivery
        expr: max by (node, queue) (aos2_queue_oldest_seconds{kind!~"link|dead"}) > 900
        labels: { severity: warning }
        annotations: { summary: "Messages wait in {{ $labels.queue }} at {{ $labels.node }}" }

      - alert: Aos2QueueFull
        expr: max by (node, queue) (aos2_queue_full) == 1
        for: 1m
        labels: { severity: critical }
        annotations: { summary: "{{ $labels.queue }} at {{ $labels.node }} holds its senders back" }

      - alert: Aos2UnknownAddresses
        expr: sum by (node) (increase(aos2_faults_total{kind="unknown-address"}[5m])) > 0
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.node }} gets messages for unknown addresses" }

      - alert: Aos2DeadLetters
        expr: sum by (node) (increase(aos2_faults_total{kind="dead-letters"}[5m])) > 0
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.node }} has new dead letters" }

      - alert: Aos2Loop
        expr: sum by (node) (increase(aos2_faults_total{kind="loop"}[5m])) > 0
        labels: { severity: critical }
        annotations: { summary: "Messages go round in a loop through {{ $labels.node }}" }

      - alert: Aos2SlowCommits
        expr: histogram_quantile(0.99, sum by (node, le) (rate(aos2_commit_duration_seconds_bucket[5m]))) > 0.25
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "PostgreSQL commits slowly for {{ $labels.node }}" }

      - alert: Aos2StorageFilling
        expr: max by (node) (aos2_stored_bytes / aos2_storage_limit_bytes) >= 0.8
        for: 1m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.node }} is near its storage limit" }

      - alert: Aos2DiskFilling
        expr: min by (node) (aos2_disk_free_bytes / aos2_disk_size_bytes) <= 0.1
        for: 1m
        labels: { severity: warning }
        annotations: { summary: "The disk of {{ $labels.node }} is nearly full" }

      - alert: Aos2CertificateExpiring
        expr: min by (node, name) (aos2_certificate_expiry_timestamp_seconds) - time() < 30 * 86400
        labels: { severity: warning }
        annotations: { summary: "The certificate {{ $labels.name }} at {{ $labels.node }} expires within 30 days" }

      - alert: Aos2CertificateNotReloaded
        expr: max by (node) (aos2_certificate_reload_failed) == 1
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.node }} cannot use its changed certificate files" }

      - alert: Aos2WebhookFailing
        expr: max by (node) (aos2_webhook_waiting) > 0 or sum by (node) (increase(aos2_webhook_dropped_total[15m])) > 0
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.node }} cannot post its alerts" }
