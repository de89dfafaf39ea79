# SPDX-License-Identifier: Apache-2.0
# Prometheus alert rules for ualfmd, scraped under the job name "ualink".
groups:
  - name: ualink
    rules:
      - alert: UalinkManagerDown
        expr: up{job="ualink"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The fabric manager at {{ $labels.instance }} does not answer"
          action: "Traffic goes on. Unless another manager leads, nothing is repaired. See systemctl status ualfmd."

      - alert: UalinkNoLeader
        expr: max by (job, domain) (ualink_manager_leads) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No manager leads {{ $labels.domain }}"
          action: "Traffic goes on, but changes are refused. ualctl manager list says why."

      - alert: UalinkManagerWithoutQuorum
        expr: ualink_manager_has_quorum == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The manager at {{ $labels.instance }} reaches no quorum of etcd"
          action: "It cannot lead. systemctl status ualfmd says what is wrong with each member."

      - alert: UalinkWritesHeld
        expr: ualink_writes_held == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The fabric manager writes to no device"
          action: "ualctl status says why."

      - alert: UalinkVpodPartitioned
        expr: ualink_vpod_health{health="partitioned"} == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Members of vPod {{ $labels.vpod }} cannot reach each other"
          action: "Run ualctl doctor."

      - alert: UalinkVpodBelowFloor
        expr: ualink_vpod_bandwidth_ratio and ualink_vpod_below_floor == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "vPod {{ $labels.vpod }} is below its floor, at {{ $value | humanizePercentage }} of its bandwidth"
          action: "Run ualctl doctor."

      - alert: UalinkVpodNotReady
        expr: ualink_vpod_ready == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The devices have not confirmed vPod {{ $labels.vpod }}"
          action: "ualctl vpod show {{ $labels.vpod }} says what it waits for."

      # One alert for each kind of cause, however many links and vPods show it.
      - alert: UalinkFault
        expr: ualink_findings > 0
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} of kind {{ $labels.kind }}"
          action: "ualctl doctor names the part; its runbook is {{ $labels.kind }}."

      # The longest interval between samples is four minutes.
      - alert: UalinkCountersStale
        expr: >-
          count by (job, instance)
          (ualink_device_sample_age_seconds > 600 and ualink_device_up == 1)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Devices that answer but give no counters: {{ $value }}"
          action: "Loss there goes unseen. See journalctl -u ualfmd."

      - alert: UalinkDrainForgotten
        expr: ualink_drains > 0
        for: 24h
        labels: {severity: info}
        annotations:
          summary: "Parts have been drained for a day"
          action: "ualctl status lists them."
