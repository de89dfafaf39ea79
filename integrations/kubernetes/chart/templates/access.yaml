# SPDX-License-Identifier: Apache-2.0
{{- range list "ualdra-controller" "ualdra-node" }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ . }}
  namespace: {{ $.Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ . }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ . }}}
subjects:
  - {kind: ServiceAccount, name: {{ . }}, namespace: {{ $.Release.Namespace }}}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ualdra-controller
rules:
  - {apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get]}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
  - {apiGroups: [""], resources: [pods/eviction, events], verbs: [create]}
  - {apiGroups: [resource.k8s.io], resources: [resourceslices], verbs: [list, watch, patch]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [list, watch]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims/status], verbs: [patch]}
  # From Kubernetes 1.36 on, the parts of a claim's status have rights of their own.
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims/binding], verbs: [patch]}
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims/driver]
    resourceNames: [ualink.org]
    verbs: ["arbitrary-node:patch"]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: ualdra-controller
  namespace: {{ .Release.Namespace }}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [ualdra], verbs: [get, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: ualdra-controller
  namespace: {{ .Release.Namespace }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: ualdra-controller}
subjects:
  - {kind: ServiceAccount, name: ualdra-controller, namespace: {{ .Release.Namespace }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ualdra-node
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [list, watch]}
  - {apiGroups: [resource.k8s.io], resources: [resourceslices], verbs: [list, watch, create]}
---
# RBAC cannot keep a node to its own slice, and a tenant may be root on that node.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: ualdra-node
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [resource.k8s.io], apiVersions: [v1], resources: [resourceslices], operations: [CREATE]}
  matchConditions:
    - name: from-a-node
      expression: request.userInfo.username == "system:serviceaccount:{{ .Release.Namespace }}:ualdra-node"
  variables:
    - name: node
      expression: request.userInfo.extra["authentication.kubernetes.io/node-name"][0]
  validations:
    - message: a node may create only its own ResourceSlice, with no devices
      expression: >-
        object.metadata.name == variables.node + "-ualink.org" && object.spec.driver == "ualink.org" &&
        object.spec.nodeName == variables.node && object.spec.pool.name == variables.node &&
        (!has(object.spec.devices) || dyn(object.spec.devices) == null)
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: ualdra-node
spec:
  policyName: ualdra-node
  validationActions: [Deny]
