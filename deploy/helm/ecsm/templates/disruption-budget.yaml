apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "ecsm.metadata" . | nindent 2 }}
spec:
  maxUnavailable: {{ .Values.disruptionBudget.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "ecsm.selector" . | nindent 6 }}
