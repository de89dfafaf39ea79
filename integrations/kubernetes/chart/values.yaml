# SPDX-License-Identifier: Apache-2.0
# Documentation/operate/kubernetes.md is the guide.

# Required: what you built from the Containerfile, with its tag.
image: ""
imagePullPolicy: IfNotPresent
imagePullSecrets: []

# A Secret with ualctl's contexts.yaml, and beside it the certificate that its contexts name.
contextsSecret: ""

# Racks besides those, of which there must be one in all. For example:
#   - name: rack1
#     managers: [198.18.0.1:9342]
#     tlsSecret: rack1-admin
# A rack may also have nodePrefix, or "insecure: true" in place of tlsSecret.
racks: []

# From a namespace to a tenant of the managers.
tenants: {}

controller:
  replicas: 2
  leaseSeconds: 15
  # For managers that only the hosts' own network reaches.
  hostNetwork: false
  nodeSelector: {}
  tolerations: []
  resources:
    requests: {cpu: 100m, memory: 128Mi}

node:
  kubeletDir: /var/lib/kubelet
  cdiDir: /var/run/cdi
  hostNetwork: false
  # With Node Feature Discovery: {feature.node.kubernetes.io/ualink.profile: ualoe}
  nodeSelector: {}
  tolerations:
    - operator: Exists
  resources:
    requests: {cpu: 10m, memory: 32Mi}
