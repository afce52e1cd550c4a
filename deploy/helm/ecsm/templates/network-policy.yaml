{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "ecsm.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "ecsm.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  # To Kubernetes an empty `from` means everyone, so a rule without peers is left out.
  ingress:
    {{- with .Values.networkPolicy.clients }}
    - from: {{ toJson . }}
      ports:
        - port: 50051
        {{- if $.Values.jwks.enabled }}
        - port: 8443
        {{- end }}
        {{- if $.Values.http.enabled }}
        - port: 8200
        {{- end }}
    {{- end }}
    {{- with .Values.networkPolicy.scrapers }}
    - from: {{ toJson . }}
      ports: [{port: 9464}]
    {{- end }}
  {{- $others := concat .Values.networkPolicy.hsmEgress .Values.networkPolicy.issuerEgress }}
  {{- if or .Values.database.secretName $others }}
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    {{- if .Values.database.secretName }}
    {{- range .Values.networkPolicy.databaseEgress }}
    - {{ toJson . }}
    {{- end }}
    {{- end }}
    {{- range $others }}
    - {{ toJson . }}
    {{- end }}
  {{- end }}
{{- end }}
