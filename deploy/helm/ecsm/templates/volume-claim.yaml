{{- if not (or .Values.database.secretName .Values.persistence.existingClaim) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "ecsm.metadata" . | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep  # Uninstalling must not destroy keys.
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.persistence.storageClassName }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests:
      storage: {{ .Values.persistence.size }}
{{- end }}
