# docs/operations.md says what to do about each alert. The scrape job's name must contain "ecsm".
groups:
  - name: ecsm
    rules:
      - alert: EcsmFaultDetected
        expr: increase(ecsm_faults_total[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} computed a wrong result and withheld it"

      - alert: EcsmDown
        expr: up{job=~".*ecsm.*"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer scrapes"

      # Service discovery forgets a pod that is gone, so the rule above cannot see the last one go.
      - alert: EcsmAllDown
        expr: absent(up{job=~".*ecsm.*"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No ecsm server answers scrapes

      # A caller's own mistakes, such as INVALID_ARGUMENT, are not the operator's to mend.
      - alert: EcsmServerErrors
        expr: |
          sum by (job) (rate(ecsm_operations_total{code=~"INTERNAL|UNAVAILABLE|DATA_LOSS|UNKNOWN"}[5m]))
            / sum by (job) (rate(ecsm_operations_total[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of operations fail through no fault of the caller"

      # An identity's own rate limit says nothing of the server.
      - alert: EcsmRefusingWork
        expr: rate(ecsm_refusals_total{reason!="rate"}[2m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is at its limit of {{ $labels.reason }}"

      # A server that has room to spare may well have one main caller.
      - alert: EcsmHeavyCaller
        expr: |
          rate(ecsm_identity_worker_seconds_total[5m])
            / ignoring (identity) group_left
              sum without (identity) (rate(ecsm_identity_worker_seconds_total[5m])) > 0.5
          and on (job, instance) (
            rate(ecsm_worker_busy_seconds_total[5m]) / ecsm_workers > 0.8
              or rate(ecsm_refusals_total{reason=~"operations|bytes"}[2m]) > 0
          )
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.identity }} takes {{ $value | humanizePercentage }} of the work of {{ $labels.instance }}, which is full"

      - alert: EcsmCallerRefused
        expr: rate(ecsm_identity_refusals_total{identity!="(others)"}[2m]) > 0
        for: 10m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.identity }} keeps meeting the limit of {{ $labels.reason }} on {{ $labels.instance }}"

      - alert: EcsmDeadlinesExpiring
        expr: rate(ecsm_dropped_total{reason="expired"}[2m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Deadlines pass while work waits in the queue of {{ $labels.instance }}"

      - alert: EcsmSaturated
        expr: rate(ecsm_worker_busy_seconds_total[5m]) / ecsm_workers > 0.8
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The workers of {{ $labels.instance }} are {{ $value | humanizePercentage }} busy"

      # Cached keys hide an outage for only --key_cache_grace, a minute by default.
      - alert: EcsmKeyStoreDown
        expr: ecsm_key_store_up == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach its key store"

      - alert: EcsmKeyStoreLost
        expr: ecsm_key_store_lost == 1
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "The key store of {{ $labels.instance }} was removed, replaced or damaged"

      - alert: EcsmMasterKeyLost
        expr: ecsm_master_key_ok == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} lacks its master key file; put it back before any restart"

      - alert: EcsmKeyStoreWentBack
        expr: increase(ecsm_key_store_setbacks_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} found that its key store was restored or went back"

      - alert: EcsmKeyChangeUnconfirmed
        expr: increase(ecsm_key_changes_unconfirmed_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "A key change on {{ $labels.instance }} was not confirmed by every server"

      # Every replica reports the same store.
      - alert: EcsmRotationOverdue
        expr: max by (job) (ecsm_rotation_overdue_seconds) > 900
        labels: {severity: warning}
        annotations:
          summary: "A scheduled step is {{ $value | humanizeDuration }} late; run ecsm keys list --overdue"

      - alert: EcsmIssuerDown
        expr: ecsm_issuer_up == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot fetch the keys of the issuer {{ $labels.issuer }}"

      - alert: EcsmAccessFilesBroken
        expr: ecsm_access_files_ok == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} still uses an older policy or certificate"

      - alert: EcsmAuditFailing
        expr: ecsm_audit_up == 0 or increase(ecsm_audit_dropped_total[15m]) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot write its audit log, or has lost lines"
