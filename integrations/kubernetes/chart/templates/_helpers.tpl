{{/* SPDX-License-Identifier: Apache-2.0 */}}

{{- define "ualink.config" -}}
{{- $racks := list }}
{{- range .Values.racks }}
{{- $rack := dict "name" .name "managers" .managers }}
{{- with .nodePrefix }}{{ $_ := set $rack "node_prefix" . }}{{ end }}
{{- with .insecure }}{{ $_ := set $rack "insecure" . }}{{ end }}
{{- if .tlsSecret }}{{ $_ := set $rack "tls" (print "/etc/ualink/racks/" .name) }}{{ end }}
{{- $racks = append $racks $rack }}
{{- end }}
{{- $config := dict "racks" $racks "tenants" .Values.tenants "lease_seconds" .Values.controller.leaseSeconds }}
{{- if .Values.contextsSecret }}
{{- $_ := set $config "contexts" "/etc/ualink/contexts/contexts.yaml" }}
{{- else if not $racks }}
{{- fail "racks lists none; give each a name, its managers and a tlsSecret, or set contextsSecret" }}
{{- end }}
{{- toPrettyJson $config }}
{{- end }}

{{/* What the pods of both roles have. Each takes a list of the top context and the role's values. */}}
{{- define "ualink.pod" -}}
{{- $role := last . -}}
hostNetwork: {{ $role.hostNetwork }}
nodeSelector: {{ toJson $role.nodeSelector }}
tolerations: {{ toJson $role.tolerations }}
imagePullSecrets: {{ toJson (first .).Values.imagePullSecrets }}
{{- end }}

{{- define "ualink.container" -}}
{{- $values := (first .).Values -}}
name: ualdra
image: {{ required "image is not set; build one from the Containerfile, and name it" $values.image | quote }}
imagePullPolicy: {{ $values.imagePullPolicy }}
command: [ualdra]
resources: {{ toJson (last .).resources }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
  seccompProfile: {type: RuntimeDefault}
{{- end }}
