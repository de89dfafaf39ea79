# SPDX-License-Identifier: Apache-2.0
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: accelerator.ualink.org
spec:
  selectors:
    - cel: {expression: device.driver == "ualink.org"}
---
# The scheduler must find no device of this class: the controller allocates its claims.
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: vpod.ualink.org
spec:
  selectors:
    - cel: {expression: "false"}
