# promtool test rules alerts_test.yml
# Each case holds a server that must raise the alert beside a near miss that must not.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: one fault alerts at once, and an old one does not
    interval: 1m
    input_series:
      - {series: 'ecsm_faults_total{instance="new"}', values: 0x19 1x10}
      - {series: 'ecsm_faults_total{instance="old"}', values: 0 1x30}
    alert_rule_test:
      - alertname: EcsmFaultDetected
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, instance: new}
            exp_annotations: {summary: new computed a wrong result and withheld it}

  - name: a server that stays down alerts, and a restart does not
    interval: 1m
    input_series:
      - {series: 'up{job="ecsm", instance="dead"}', values: 1 0x10}
      - {series: 'up{job="ecsm", instance="restarted"}', values: 1x4 0 1x5}
      - {series: 'up{job="other", instance="stranger"}', values: 0x10}
    alert_rule_test:
      - alertname: EcsmDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, job: ecsm, instance: dead}
            exp_annotations: {summary: dead does not answer scrapes}
      - {alertname: EcsmAllDown, eval_time: 5m}

  - name: the last server vanishes from service discovery
    interval: 1m
    input_series:
      - {series: 'up{job="prod-ecsm", instance="last"}', values: 1x4 stale}
      - {series: 'up{job="other", instance="stranger"}', values: 1x10}
    alert_rule_test:
      - {alertname: EcsmAllDown, eval_time: 4m}
      - alertname: EcsmAllDown
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: No ecsm server answers scrapes}

  - name: the server's errors alert, and the callers' do not
    interval: 1m
    input_series:
      - {series: 'ecsm_operations_total{job="sick", code="OK"}', values: 0+5700x15}
      - {series: 'ecsm_operations_total{job="sick", code="UNAVAILABLE"}', values: 0+300x15}
      - {series: 'ecsm_operations_total{job="well", code="OK"}', values: 0+3000x15}
      - {series: 'ecsm_operations_total{job="well", code="INVALID_ARGUMENT"}', values: 0+3000x15}
      - {series: 'ecsm_operations_total{job="well", code="UNAVAILABLE"}', values: 0+30x15}
    alert_rule_test:
      - alertname: EcsmServerErrors
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical, job: sick}
            exp_annotations: {summary: 5% of operations fail through no fault of the caller}

  - name: steady refusals alert, and one burst does not
    interval: 1m
    input_series:
      - {series: 'ecsm_refusals_total{instance="full", reason="bytes"}', values: 0+10x15}
      - {series: 'ecsm_refusals_total{instance="burst", reason="bytes"}', values: 0x3 9000x12}
      - {series: 'ecsm_refusals_total{instance="quota", reason="rate"}', values: 0+10x15}
    alert_rule_test:
      - alertname: EcsmRefusingWork
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: warning, instance: full, reason: bytes}
            exp_annotations: {summary: full is at its limit of bytes}

  - name: the heavy caller of a full server is named, and that of an idle one is not
    interval: 1m
    input_series:
      - {series: 'ecsm_identity_worker_seconds_total{instance="busy", identity="etl"}', values: 0+81x15}
      - {series: 'ecsm_identity_worker_seconds_total{instance="busy", identity="web"}', values: 0+27x15}
      - {series: 'ecsm_worker_busy_seconds_total{instance="busy"}', values: 0+108x15}
      - {series: 'ecsm_workers{instance="busy"}', values: 2x15}
      - {series: 'ecsm_identity_worker_seconds_total{instance="queued", identity="etl"}', values: 0+6x15}
      - {series: 'ecsm_refusals_total{instance="queued", reason="bytes"}', values: 0+10x15}
      - {series: 'ecsm_identity_worker_seconds_total{instance="idle", identity="etl"}', values: 0+30x15}
      - {series: 'ecsm_worker_busy_seconds_total{instance="idle"}', values: 0+30x15}
      - {series: 'ecsm_workers{instance="idle"}', values: 2x15}
      - {series: 'ecsm_refusals_total{instance="idle", reason="rate"}', values: 0+10x15}
    alert_rule_test:
      - alertname: EcsmHeavyCaller
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, instance: busy, identity: etl}
            exp_annotations: {summary: "etl takes 75% of the work of busy, which is full"}
          - exp_labels: {severity: warning, instance: queued, identity: etl}
            exp_annotations: {summary: "etl takes 100% of the work of queued, which is full"}

  - name: a caller who is steadily refused is named, and one burst is not
    interval: 1m
    input_series:
      - {series: 'ecsm_identity_refusals_total{instance="a", identity="etl", reason="rate"}', values: 0+10x15}
      - {series: 'ecsm_identity_refusals_total{instance="a", identity="web", reason="rate"}', values: 0x3 90x12}
    alert_rule_test:
      - alertname: EcsmCallerRefused
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: info, instance: a, identity: etl, reason: rate}
            exp_annotations: {summary: etl keeps meeting the limit of rate on a}

  - name: expired work alerts, and cancelled work does not
    interval: 1m
    input_series:
      - {series: 'ecsm_dropped_total{instance="slow", reason="expired"}', values: 0+10x15}
      - {series: 'ecsm_dropped_total{instance="slow", reason="cancelled"}', values: 0+10x15}
    alert_rule_test:
      - alertname: EcsmDeadlinesExpiring
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: warning, instance: slow, reason: expired}
            exp_annotations: {summary: Deadlines pass while work waits in the queue of slow}

  - name: saturation is relative to the number of workers
    interval: 1m
    input_series:
      - {series: 'ecsm_worker_busy_seconds_total{instance="small"}', values: 0+108x30}
      - {series: 'ecsm_workers{instance="small"}', values: 2x30}
      - {series: 'ecsm_worker_busy_seconds_total{instance="large"}', values: 0+180x30}
      - {series: 'ecsm_workers{instance="large"}', values: 4x30}
    alert_rule_test:
      - {alertname: EcsmSaturated, eval_time: 10m}
      - alertname: EcsmSaturated
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, instance: small}
            exp_annotations: {summary: The workers of small are 90% busy}

  - name: a lasting fault in the store, the access files or the audit log alerts, and a blip does not
    interval: 1m
    input_series:
      - {series: 'ecsm_key_store_up{instance="lasting"}', values: 1 0x5}
      - {series: 'ecsm_key_store_up{instance="blip"}', values: 1x4 0}
      - {series: 'ecsm_key_store_lost{instance="lasting"}', values: 0 1x5}
      - {series: 'ecsm_key_store_lost{instance="blip"}', values: 0x4 1}
      - {series: 'ecsm_master_key_ok{instance="lasting"}', values: 1 0x5}
      - {series: 'ecsm_master_key_ok{instance="blip"}', values: 1x4 0}
      - {series: 'ecsm_key_store_setbacks_total{instance="once"}', values: 0 0 1x4}
      - {series: 'ecsm_key_store_setbacks_total{instance="blip"}', values: 0x5}
      - {series: 'ecsm_key_changes_unconfirmed_total{instance="once"}', values: 0 0 1x4}
      - {series: 'ecsm_key_changes_unconfirmed_total{instance="blip"}', values: 0x5}
      - {series: 'ecsm_access_files_ok{instance="lasting"}', values: 1 0x5}
      - {series: 'ecsm_access_files_ok{instance="blip"}', values: 1x4 0}
      - {series: 'ecsm_audit_up{instance="lasting"}', values: 1 0x5}
      - {series: 'ecsm_audit_up{instance="blip"}', values: 1x4 0}
      - {series: 'ecsm_audit_dropped_total{instance="lossy"}', values: 0 0 7x4}
      - {series: 'ecsm_audit_dropped_total{instance="blip"}', values: 0x5}
    alert_rule_test:
      - alertname: EcsmKeyStoreDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, instance: lasting}
            exp_annotations: {summary: lasting cannot reach its key store}
      - alertname: EcsmKeyStoreLost
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, instance: lasting}
            exp_annotations: {summary: "The key store of lasting was removed, replaced or damaged"}
      - alertname: EcsmMasterKeyLost
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, instance: lasting}
            exp_annotations: {summary: "lasting lacks its master key file; put it back before any restart"}
      - alertname: EcsmKeyStoreWentBack
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, instance: once}
            exp_annotations: {summary: "once found that its key store was restored or went back"}
      - alertname: EcsmKeyChangeUnconfirmed
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, instance: once}
            exp_annotations: {summary: "A key change on once was not confirmed by every server"}
      - alertname: EcsmAccessFilesBroken
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, instance: lasting}
            exp_annotations: {summary: lasting still uses an older policy or certificate}
      - alertname: EcsmAuditFailing
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, instance: lasting}
            exp_annotations: {summary: "lasting cannot write its audit log, or has lost lines"}
          - exp_labels: {severity: warning, instance: lossy}
            exp_annotations: {summary: "lossy cannot write its audit log, or has lost lines"}

  - name: an overdue step alerts once for all replicas, and a slow one does not
    interval: 1m
    input_series:
      - {series: 'ecsm_rotation_overdue_seconds{job="stuck", instance="a"}', values: 0+60x20}
      - {series: 'ecsm_rotation_overdue_seconds{job="stuck", instance="b"}', values: 0+60x20}
      - {series: 'ecsm_rotation_overdue_seconds{job="slow", instance="c"}', values: 0+30x20}
    alert_rule_test:
      - alertname: EcsmRotationOverdue
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: stuck}
            exp_annotations: {summary: A scheduled step is 20m 0s late; run ecsm keys list --overdue}

  - name: an issuer that stays down alerts, and one that stumbles does not
    interval: 1m
    input_series:
      - {series: 'ecsm_issuer_up{instance="a", issuer="gone"}', values: 1 0x20}
      - {series: 'ecsm_issuer_up{instance="a", issuer="slow"}', values: 1x14 0x6}
    alert_rule_test:
      - alertname: EcsmIssuerDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, issuer: gone}
            exp_annotations: {summary: a cannot fetch the keys of the issuer gone}
