# SPDX-License-Identifier: Apache-2.0
apiVersion: v2
name: ualink
description: A UALink vPod for each job, through Dynamic Resource Allocation
type: application
version: 0.1.0
kubeVersion: ">=1.34.0-0"
