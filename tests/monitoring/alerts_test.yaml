# SPDX-License-Identifier: Apache-2.0
# For promtool. A check without exp_alerts expects none.
rule_files: [../../integrations/monitoring/alerts.yaml]
tests:
  - name: a restart of the manager is no alarm, and another job is not ours
    interval: 1m
    input_series:
      - series: 'up{job="ualink", instance="fm"}'
        values: 1 0 1 0 0 0 0
      - series: 'ualink_manager_leads{job="ualink", instance="fm", domain="rack1"}'
        values: 1 stale 1 stale
      - series: 'up{job="ualink", instance="new"}'
        values: 1 1 1 0 0 0 0
      - series: 'up{job="other", instance="x"}'
        values: 0x6
    alert_rule_test:
      - eval_time: 2m
        alertname: UalinkManagerDown
      - eval_time: 6m
        alertname: UalinkManagerDown
        exp_alerts:
          - exp_labels: {severity: critical, job: ualink, instance: fm, domain: rack1}
            exp_annotations:
              summary: "The fabric manager of rack1 at fm does not answer"
              action: "Traffic goes on. Unless another manager leads, nothing is repaired. See systemctl status ualfmd."
          - exp_labels: {severity: critical, job: ualink, instance: new}
            exp_annotations:
              summary: "The fabric manager at new does not answer"
              action: "Traffic goes on. Unless another manager leads, nothing is repaired. See systemctl status ualfmd."

  - name: a standby is no alarm, but a domain without a leader is
    interval: 1m
    input_series:
      - series: 'ualink_manager_leads{job="ualink", instance="a", domain="rack1"}'
        values: 1 1 1 0 0 0 0
      - series: 'ualink_manager_leads{job="ualink", instance="b", domain="rack1"}'
        values: 0x6
      - series: 'ualink_manager_has_quorum{job="ualink", instance="a", domain="rack1"}'
        values: 1 1 1 0 0 0 0
    alert_rule_test:
      - eval_time: 2m
        alertname: UalinkNoLeader
      - eval_time: 6m
        alertname: UalinkNoLeader
        exp_alerts:
          - exp_labels: {severity: critical, job: ualink, domain: rack1}
            exp_annotations:
              summary: "No manager leads rack1"
              action: "Traffic goes on, but changes are refused. ualctl manager list says why."
      - eval_time: 6m
        alertname: UalinkManagerWithoutQuorum
        exp_alerts:
          - exp_labels: {severity: warning, job: ualink, instance: a, domain: rack1}
            exp_annotations:
              summary: "The manager of rack1 at a reaches no quorum of etcd"
              action: "It cannot lead. systemctl status ualfmd says what is wrong with each member."

  - name: writes held
    interval: 1m
    input_series:
      - &info
        series: 'ualink_manager_info{domain="rack1"}'
        values: 1x500
      - series: 'ualink_writes_held'
        values: 0x3 1x3
    alert_rule_test:
      - eval_time: 3m
        alertname: UalinkWritesHeld
      - eval_time: 7m
        alertname: UalinkWritesHeld
        exp_alerts:
          - exp_labels: {severity: critical, domain: rack1}
            exp_annotations:
              summary: "The manager of rack1 writes to no device"
              action: "ualctl status says why."

  - name: a degraded vPod is not a partitioned one
    interval: 1m
    input_series:
      - *info
      - series: 'ualink_vpod_health{vpod="train", health="partitioned"}'
        values: 0 0 1 1
      - series: 'ualink_vpod_health{vpod="serve", health="partitioned"}'
        values: 0x3
      - series: 'ualink_vpod_health{vpod="serve", health="degraded"}'
        values: 1x3
    alert_rule_test:
      - eval_time: 2m
        alertname: UalinkVpodPartitioned
      - eval_time: 3m
        alertname: UalinkVpodPartitioned
        exp_alerts:
          - exp_labels: {severity: critical, domain: rack1, vpod: train, health: partitioned}
            exp_annotations:
              summary: "rack1: members of vPod train cannot reach each other"
              action: "Run ualctl doctor."

  - name: only a vPod with a floor falls below it
    interval: 1m
    input_series:
      - *info
      - series: 'ualink_vpod_bandwidth_ratio{vpod="train"}'
        values: 0.5x3
      - series: 'ualink_vpod_below_floor{vpod="train"}'
        values: 1x3
      - series: 'ualink_vpod_bandwidth_ratio{vpod="serve"}'
        values: 0.5x3
      - series: 'ualink_vpod_below_floor{vpod="serve"}'
        values: 0x3
    alert_rule_test:
      - eval_time: 1m
        alertname: UalinkVpodBelowFloor
      - eval_time: 3m
        alertname: UalinkVpodBelowFloor
        exp_alerts:
          - exp_labels: {severity: critical, domain: rack1, vpod: train}
            exp_annotations:
              summary: "rack1: vPod train is below its floor, at 50% of its bandwidth"
              action: "Run ualctl doctor."

  - name: a vPod that stays pending
    interval: 1m
    input_series:
      - *info
      - series: 'ualink_vpod_ready{vpod="train"}'
        values: 0x11
      - series: 'ualink_vpod_ready{vpod="serve"}'
        values: 0 1x10
    alert_rule_test:
      - eval_time: 5m
        alertname: UalinkVpodNotReady
      - eval_time: 11m
        alertname: UalinkVpodNotReady
        exp_alerts:
          - exp_labels: {severity: warning, domain: rack1, vpod: train}
            exp_annotations:
              summary: "rack1: the devices have not confirmed vPod train"
              action: "ualctl vpod show train says what it waits for."

  - name: a finding is one alert at once, and names its part
    interval: 1m
    input_series:
      - *info
      - series: 'ualink_finding_open{kind="tray_down", part="tray3", message="tray3 is down"}'
        values: _ 1 1 stale
    alert_rule_test:
      - eval_time: 1m
        alertname: UalinkFault
        exp_alerts:
          - exp_labels: {severity: warning, domain: rack1, kind: tray_down, part: tray3, message: tray3 is down}
            exp_annotations:
              summary: "rack1: tray3 is down"
              action: "ualctl doctor says what to do about tray3; its runbook is tray_down."
      - eval_time: 4m
        alertname: UalinkFault

  - name: a dead device's counters are stale for a known reason
    interval: 1m
    input_series:
      - *info
      - series: 'ualink_device_sample_age_seconds{kind="switch", device="a"}'
        values: 0+60x20
      - series: 'ualink_device_up{kind="switch", device="a"}'
        values: 1x20
      - series: 'ualink_device_sample_age_seconds{kind="node", device="b"}'
        values: 0+60x20
      - series: 'ualink_device_up{kind="node", device="b"}'
        values: 0x20
    alert_rule_test:
      - eval_time: 12m
        alertname: UalinkCountersStale
      - eval_time: 20m
        alertname: UalinkCountersStale
        exp_alerts:
          - exp_labels: {severity: warning, domain: rack1, kind: switch, device: a}
            exp_annotations:
              summary: "rack1: a answers, but gives no counters"
              action: "Loss there goes unseen. See journalctl -u ualfmd."

  - name: a drain that lasts a day
    interval: 3m
    input_series:
      - *info
      - series: 'ualink_drains'
        values: 1x500
    alert_rule_test:
      - eval_time: 23h
        alertname: UalinkDrainForgotten
      - eval_time: 25h
        alertname: UalinkDrainForgotten
        exp_alerts:
          - exp_labels: {severity: info, domain: rack1}
            exp_annotations:
              summary: "rack1: parts have been drained for a day"
              action: "ualctl status lists them."

  - name: racks with the same names for their parts, and one with a scrape job of its own
    interval: 1m
    input_series:
      - series: 'ualink_manager_info{job="ualink", instance="a", domain="rack1"}'
        values: 1x5
      - series: 'ualink_manager_info{job="ualink", instance="b", domain="rack2"}'
        values: 1x5
      - series: 'ualink_finding_open{job="ualink", instance="a", kind="tray_down", part="tray1", message="tray1 is down"}'
        values: 1x5
      - series: 'ualink_finding_open{job="ualink", instance="b", kind="tray_down", part="tray1", message="tray1 is down"}'
        values: 1x5
      - series: 'ualink_manager_leads{job="ualink-rack3", instance="c", domain="rack3"}'
        values: 1 stale
      - series: 'up{job="ualink-rack3", instance="c"}'
        values: 1 0x4
    alert_rule_test:
      - eval_time: 5m
        alertname: UalinkFault
        exp_alerts:
          - exp_labels: {severity: warning, job: ualink, instance: a, domain: rack1, kind: tray_down, part: tray1, message: tray1 is down}
            exp_annotations:
              summary: "rack1: tray1 is down"
              action: "ualctl doctor says what to do about tray1; its runbook is tray_down."
          - exp_labels: {severity: warning, job: ualink, instance: b, domain: rack2, kind: tray_down, part: tray1, message: tray1 is down}
            exp_annotations:
              summary: "rack2: tray1 is down"
              action: "ualctl doctor says what to do about tray1; its runbook is tray_down."
      - eval_time: 5m
        alertname: UalinkManagerDown
        exp_alerts:
          - exp_labels: {severity: critical, job: ualink-rack3, instance: c, domain: rack3}
            exp_annotations:
              summary: "The fabric manager of rack3 at c does not answer"
              action: "Traffic goes on. Unless another manager leads, nothing is repaired. See systemctl status ualfmd."

  - name: certificates that expire in 29 and in 31 days
    interval: 1m
    input_series:
      - series: 'ualink_certificate_expiry_timestamp_seconds{job="ualink", instance="a", domain="rack1", role="node", name="node0"}'
        values: 2505900x5
      - series: 'ualink_certificate_expiry_timestamp_seconds{job="ualink", instance="a", domain="rack1", role="node", name="node1"}'
        values: 2506000x5
      - series: 'ualink_certificate_expiry_timestamp_seconds{job="ualink", instance="a", domain="rack1", role="admin", name="alice"}'
        values: 2678700x5
    alert_rule_test:
      - eval_time: 5m
        alertname: UalinkCertificateExpiring
        exp_alerts:
          - exp_labels: {severity: warning, domain: rack1, role: node}
            exp_annotations:
              summary: "rack1: a certificate of the role node expires in 29d 0h 0m 0s"
              action: "Run ualctl pki renew, and give each holder its new files."
