{{/* Always contains "ecsm": it becomes the scrape job's name, which the alert rules look for. */}}
{{- define "ecsm.name" -}}
{{- contains "ecsm" .Release.Name | ternary .Release.Name (printf "%s-ecsm" .Release.Name) -}}
{{- end }}

{{- define "ecsm.selector" -}}
app.kubernetes.io/name: ecsm
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "ecsm.metadata" -}}
name: {{ include "ecsm.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "ecsm.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* The Secrets in use, by their folder under /etc/ecsm. */}}
{{- define "ecsm.secrets" -}}
tls: {{ required "tls.secretName is required: the chart never serves without TLS" .Values.tls.secretName | quote }}
master-key: {{ required "masterKey.secretName is required" .Values.masterKey.secretName | quote }}
{{- with .Values.tls.clientCaSecretName }}
client-ca: {{ quote . }}
{{- end }}
{{- with .Values.policy.secretName }}
policy: {{ quote . }}
{{- end }}
{{- with .Values.hsm.secretName }}
hsm: {{ quote . }}
{{- end }}
{{- with .Values.database.secretName }}
database: {{ quote . }}
{{- end }}
{{- end }}

{{- define "ecsm.masterKeyUris" -}}
{{ .key }}?module-path={{ required "hsm.key needs hsm.module" .module }}
{{- if .secretName }}&pin-source=/etc/ecsm/hsm/pin{{ end }}
{{- range .otherUris }} {{ . }}{{ end }}
{{- end }}

{{- define "ecsm.containerSecurity" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: {drop: [ALL]}
{{- end }}

{{- define "ecsm.check" -}}
{{- with .Values.hsm }}
{{- if and (not .key) (or .module .secretName .otherUris .moduleImage.image) }}
{{- fail "the other hsm values need hsm.key: without it the master key is not wrapped" }}
{{- end }}
{{- if or (contains "?" .key) (contains "pin-value" (lower (toJson (list .key .otherUris)))) }}
{{- fail "give the module as hsm.module, and the PIN in the Secret hsm.secretName" }}
{{- end }}
{{- end }}
{{- if and (not .Values.database.secretName) (or .Values.autoscaling.enabled (gt (int .Values.replicas) 1)) }}
{{- fail "more than one replica needs database.secretName: each would have an embedded store, and keys, of its own" }}
{{- end }}
{{- if not (or .Values.policy.secretName .Values.tls.clientCaSecretName) }}
{{- fail "callers must be authenticated: set policy.secretName, tls.clientCaSecretName or both" }}
{{- end }}
{{- if and .Values.tls.clientCertOptional (not (and .Values.policy.secretName .Values.tls.clientCaSecretName)) }}
{{- fail "tls.clientCertOptional needs both tls.clientCaSecretName and policy.secretName" }}
{{- end }}
{{- end }}
