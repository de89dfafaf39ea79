# SPDX-License-Identifier: Apache-2.0
{{- $kubelet := .Values.node.kubeletDir }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: ualdra-node
  namespace: {{ .Release.Namespace }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: ualdra-node}
  template:
    metadata:
      labels: {app.kubernetes.io/name: ualdra-node}
    spec:
      {{- include "ualink.pod" (list . .Values.node) | nindent 6 }}
      serviceAccountName: ualdra-node
      priorityClassName: system-node-critical
      # The directories are root's. It has no capability, and opens no device.
      securityContext: {runAsUser: 0}
      containers:
        - {{- include "ualink.container" (list . .Values.node) | nindent 10 }}
          args: [node, --name=$(NODE_NAME), "--kubelet-dir={{ $kubelet }}", --cdi-dir=/cdi]
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          volumeMounts:
            - {name: registry, mountPath: "{{ $kubelet }}/plugins_registry"}
            - {name: plugin, mountPath: "{{ $kubelet }}/plugins/ualink.org"}
            - {name: cdi, mountPath: /cdi}
      volumes:
        - name: registry
          hostPath: {path: "{{ $kubelet }}/plugins_registry", type: Directory}
        - name: plugin
          hostPath: {path: "{{ $kubelet }}/plugins/ualink.org", type: DirectoryOrCreate}
        - name: cdi
          hostPath: {path: {{ quote .Values.node.cdiDir }}, type: DirectoryOrCreate}
