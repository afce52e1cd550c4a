{{- include "ecsm.check" . }}
{{- $secrets := include "ecsm.secrets" . | fromYaml }}
{{- $embedded := not .Values.database.secretName }}
{{- $hsm := .Values.hsm }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "ecsm.metadata" . | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  {{- if not $embedded }}
  minReadySeconds: {{ .Values.minReadySeconds }}
  {{- end }}
  strategy:
    {{- if $embedded }}
    type: Recreate  # The old pod must let go of the volume first.
    {{- else }}
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
    {{- end }}
  selector:
    matchLabels:
      {{- include "ecsm.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "ecsm.selector" . | nindent 8 }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      automountServiceAccountToken: {{ .Values.policy.mountServiceAccount }}
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ add .Values.shutdownDelaySeconds .Values.shutdownGraceSeconds 5 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "ecsm.selector" . | nindent 14 }}
      {{- if $hsm.moduleImage.image }}
      initContainers:
        - name: hsm-module
          image: {{ quote $hsm.moduleImage.image }}
          command:
            - cp
            - -RLf
            - {{ printf "%s/." (required "hsm.moduleImage needs a folder" $hsm.moduleImage.folder) | quote }}
            - /ecsm-hsm-module
          resources: {{ toJson .Values.resources }}
          securityContext:
            {{- include "ecsm.containerSecurity" . | nindent 12 }}
          volumeMounts:
            - {name: hsm-module, mountPath: /ecsm-hsm-module}
      {{- end }}
      containers:
        - name: ecsmd
          image: "{{ required "image.repository is required" .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [ecsmd]
          args:
            - --listen={{ .Values.bindAddress }}:50051
            - --health_listen={{ .Values.bindAddress }}:50052
            - --metrics_listen={{ .Values.bindAddress }}:9464
            {{- if .Values.jwks.enabled }}
            - --jwks_listen={{ .Values.bindAddress }}:8443
            {{- end }}
            {{- if .Values.http.enabled }}
            - --http_listen={{ .Values.bindAddress }}:8200
            {{- end }}
            - --max_connections={{ int .Values.maxConnections }}
            - --max_connection_age={{ .Values.maxConnectionAge }}
            - --shutdown_delay={{ .Values.shutdownDelaySeconds }}s
            - --shutdown_grace={{ .Values.shutdownGraceSeconds }}s
            - --tls_cert_file=/etc/ecsm/tls/tls.crt
            - --tls_key_file=/etc/ecsm/tls/tls.key
            {{- if .Values.tls.clientCaSecretName }}
            - --tls_client_ca_file=/etc/ecsm/client-ca/ca.crt
            {{- end }}
            {{- if .Values.tls.clientCertOptional }}
            - --tls_client_cert_optional
            {{- end }}
            {{- if .Values.policy.secretName }}
            - --policy_file=/etc/ecsm/policy/policy.yaml
            {{- end }}
            - --master_key_file=/etc/ecsm/master-key/master.key
            {{- if $hsm.key }}
            - {{ printf "--master_key_uri=%s" (include "ecsm.masterKeyUris" $hsm) | quote }}
            {{- end }}
            {{- if or $embedded $hsm.key }}
            - --data_dir=/var/lib/ecsm
            {{- end }}
            {{- if not $embedded }}
            - --database_url_file=/etc/ecsm/database/url
            {{- end }}
            {{- with .Values.auditKeyCounts }}
            - --audit_key_counts={{ . }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- if or $hsm.moduleImage.image $hsm.env }}
          env:
            {{- if $hsm.moduleImage.image }}
            - {name: LD_LIBRARY_PATH, value: /opt/hsm}
            {{- end }}
            {{- range $hsm.env }}
            - {{ toJson . }}
            {{- end }}
          {{- end }}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: health, containerPort: 50052}
            - {name: metrics, containerPort: 9464}
            {{- if .Values.jwks.enabled }}
            - {name: jwks, containerPort: 8443}
            {{- end }}
            {{- if .Values.http.enabled }}
            - {name: http, containerPort: 8200}
            {{- end }}
          # The kubelet cannot probe through TLS, so health has a plaintext port of its own.
          # `liveness` ignores a lost store or master key, which a restart would not cure.
          startupProbe:
            grpc: {port: 50052, service: liveness}
            periodSeconds: 1
            failureThreshold: 60
          readinessProbe:
            grpc: {port: 50052}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            grpc: {port: 50052, service: liveness}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          resources: {{ toJson .Values.resources }}
          securityContext:
            {{- include "ecsm.containerSecurity" . | nindent 12 }}
          volumeMounts:
            {{- range $folder, $_ := $secrets }}
            - {name: {{ $folder }}, mountPath: /etc/ecsm/{{ $folder }}, readOnly: true}
            {{- end }}
            - {name: data, mountPath: /var/lib/ecsm}
            {{- if $hsm.moduleImage.image }}
            - {name: hsm-module, mountPath: /opt/hsm, readOnly: true}
            {{- end }}
            {{- range $hsm.volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        {{- range $folder, $secret := $secrets }}
        - name: {{ $folder }}
          secret:
            secretName: {{ quote $secret }}
            defaultMode: 0440
        {{- end }}
        {{- if $embedded }}
        - name: data
          persistentVolumeClaim:
            claimName: {{ .Values.persistence.existingClaim | default (include "ecsm.name" .) | quote }}
        {{- else }}
        # Keeps issuers' keys and the note of a refused PIN while the container restarts.
        - {name: data, emptyDir: {}}
        {{- end }}
        {{- if $hsm.moduleImage.image }}
        - {name: hsm-module, emptyDir: {}}
        {{- end }}
        {{- range $hsm.volumes }}
        - {{ toJson . }}
        {{- end }}
