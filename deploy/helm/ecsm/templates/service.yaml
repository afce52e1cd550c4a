# Headless: gRPC keeps its connections open, so clients must see every replica and spread the calls.
apiVersion: v1
kind: Service
metadata:
  {{- include "ecsm.metadata" . | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "ecsm.selector" . | nindent 4 }}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc, appProtocol: tls}
    - {name: metrics, port: 9464, targetPort: metrics, appProtocol: http}
    {{- if .Values.jwks.enabled }}
    - {name: jwks, port: 8443, targetPort: jwks, appProtocol: https}
    {{- end }}
    {{- if .Values.http.enabled }}
    - {name: http, port: 8200, targetPort: http, appProtocol: https}
    {{- end }}
