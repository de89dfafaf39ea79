# SPDX-License-Identifier: Apache-2.0
# Prometheus alert rules for ualfmd, for any number of racks, scraped under job names that start
# with "ualink". Each alert takes its domain from ualink_manager_info, which is 1.
groups:
  - name: ualink
    rules:
      # A manager that is down tells no domain, so this takes the last that it told, if any.
      - alert: UalinkManagerDown
        expr: >-
          (up{job=~"ualink.*"} == 0) * on (job, instance) group_left (domain)
          topk by (job, instance) (1, last_over_time(ualink_manager_leads[7d]))
          or on (job, instance) up{job=~"ualink.*"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The fabric manager{{ with $labels.domain }} of {{ . }}{{ end }} at {{ $labels.instance }} does not answer"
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
          summary: "The manager of {{ $labels.domain }} at {{ $labels.instance }} reaches no quorum of etcd"
          action: "It cannot lead. systemctl status ualfmd says what is wrong with each member."

      - alert: UalinkWritesHeld
        expr: >-
          (ualink_writes_held == 1)
          * on (job, instance) group_left (domain) ualink_manager_info
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The manager of {{ $labels.domain }} writes to no device"
          action: "ualctl status says why."

      - alert: UalinkVpodPartitioned
        expr: >-
          (ualink_vpod_health{health="partitioned"} == 1)
          * on (job, instance) group_left (domain) ualink_manager_info
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.domain }}: members of vPod {{ $labels.vpod }} cannot reach each other"
          action: "Run ualctl doctor."

      - alert: UalinkVpodBelowFloor
        expr: >-
          (ualink_vpod_bandwidth_ratio and ualink_vpod_below_floor == 1)
          * on (job, instance) group_left (domain) ualink_manager_info
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.domain }}: vPod {{ $labels.vpod }} is below its floor, at {{ $value | humanizePercentage }} of its bandwidth"
          action: "Run ualctl doctor."

      - alert: UalinkVpodNotReady
        expr: >-
          (ualink_vpod_ready == 0)
          * on (job, instance) group_left (domain) ualink_manager_info
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.domain }}: the devices have not confirmed vPod {{ $labels.vpod }}"
          action: "ualctl vpod show {{ $labels.vpod }} says what it waits for."

      # One alert for each cause, however many links and vPods show it. The manager opens a finding
      # only once it has lasted.
      - alert: UalinkFault
        expr: >-
          ualink_finding_open{kind!="certificate_expiring"}
          * on (job, instance) group_left (domain) ualink_manager_info
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.domain }}: {{ $labels.message }}"
          action: "ualctl doctor says what to do about {{ $labels.part }}; its runbook is {{ $labels.kind }}."

      # Unlike the finding, this also knows the certificates of clients and of standbys.
      - alert: UalinkCertificateExpiring
        expr: >-
          min by (domain, role) (ualink_certificate_expiry_timestamp_seconds) - time() < 30 * 86400
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.domain }}: a certificate of the role {{ $labels.role }} expires in {{ $value | humanizeDuration }}"
          action: "Run ualctl pki renew, and give each holder its new files."

      # Samples are at most four minutes apart, unless counter_interval_seconds is longer.
      - alert: UalinkCountersStale
        expr: >-
          (ualink_device_sample_age_seconds > 600 and ualink_device_up == 1)
          * on (job, instance) group_left (domain) ualink_manager_info
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.domain }}: {{ $labels.device }} answers, but gives no counters"
          action: "Loss there goes unseen. See journalctl -u ualfmd."

      - alert: UalinkDrainForgotten
        expr: >-
          (ualink_drains > 0)
          * on (job, instance) group_left (domain) ualink_manager_info
        for: 24h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.domain }}: parts have been drained for a day"
          action: "ualctl status lists them."
