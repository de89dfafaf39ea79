# SPDX-License-Identifier: Apache-2.0
apiVersion: v1
kind: ConfigMap
metadata:
  name: ualdra
  namespace: {{ .Release.Namespace }}
data:
  ualdra.yaml: |
    {{- include "ualink.config" . | nindent 4 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ualdra-controller
  namespace: {{ .Release.Namespace }}
spec:
  replicas: {{ .Values.controller.replicas }}
  selector:
    matchLabels: {app.kubernetes.io/name: ualdra-controller}
  template:
    metadata:
      labels: {app.kubernetes.io/name: ualdra-controller}
      annotations:
        # The file is read once, so a change must replace the pods.
        ualink.org/config: {{ include "ualink.config" . | sha256sum | quote }}
    spec:
      {{- include "ualink.pod" (list . .Values.controller) | nindent 6 }}
      serviceAccountName: ualdra-controller
      priorityClassName: system-cluster-critical
      securityContext: {runAsNonRoot: true, runAsUser: 65534, runAsGroup: 65534, fsGroup: 65534}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: ualdra-controller}
      containers:
        - {{- include "ualink.container" (list . .Values.controller) | nindent 10 }}
          args: [controller, --config=/etc/ualink/config/ualdra.yaml, --identity=$(POD_NAME)]
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
          volumeMounts:
            - {name: config, mountPath: /etc/ualink/config, readOnly: true}
            {{- if .Values.contextsSecret }}
            - {name: contexts, mountPath: /etc/ualink/contexts, readOnly: true}
            {{- end }}
            {{- range .Values.racks }}
            {{- if .tlsSecret }}
            - {name: "tls-{{ .name }}", mountPath: "/etc/ualink/racks/{{ .name }}", readOnly: true}
            {{- end }}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: ualdra}
        {{- with .Values.contextsSecret }}
        - name: contexts
          secret: {secretName: {{ quote . }}, defaultMode: 288} # 0440
        {{- end }}
        {{- range .Values.racks }}
        {{- if .tlsSecret }}
        - name: "tls-{{ .name }}"
          secret: {secretName: {{ quote .tlsSecret }}, defaultMode: 288} # 0440
        {{- end }}
        {{- end }}
