# SPDX-License-Identifier: Apache-2.0
# Two pods of four accelerators each, in one vPod. Give the container your own image and command.
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata:
  name: train
spec:
  devices:
    requests:
      - name: vpod
        exactly: {deviceClassName: vpod.ualink.org}
    config:
      - opaque:
          driver: ualink.org
          parameters: {size: 8, timeLimitSeconds: 300}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: four-accelerators
spec:
  spec:
    devices:
      requests:
        - name: accelerators
          exactly: {deviceClassName: accelerator.ualink.org, count: 4}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  # A pod that is evicted to give its accelerators back has not failed.
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget}]
  template:
    spec:
      restartPolicy: Never
      resourceClaims:
        - {name: vpod, resourceClaimName: train}
        - {name: accelerators, resourceClaimTemplateName: four-accelerators}
      containers:
        - name: train
          image: debian:12-slim
          command: [sh, -c, "env | grep ^UALINK_; ls /dev/ualink*"]
          resources:
            claims: [{name: accelerators}]
