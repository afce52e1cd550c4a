image:
  # Required. Build the repository's Dockerfile and push the image to a registry of your own.
  repository: ""
  tag: ""  # Empty: the chart's appVersion.
  pullPolicy: IfNotPresent
  pullSecrets: []  # Names of Secrets.

# More than one needs database.secretName. Ignored when autoscaling is on.
replicas: 1

# The chart creates no Secret: each secretName below names one in the release's namespace.
# The server picks up a changed certificate or policy without a restart.
tls:
  secretName: ""  # Required. Keys: tls.crt, tls.key.
  clientCaSecretName: ""  # Key: ca.crt. Turns on mutual TLS.
  clientCertOptional: false  # With mutual TLS, also admit callers that have only a token.
policy:
  secretName: ""  # Required unless mutual TLS is on. Key: policy.yaml.
  # Gives the pod its service account's token, with which a policy can trust this cluster as an
  # issuer. See docs/workload-identity.md. An issuer's cache_file can be in /var/lib/ecsm/.
  mountServiceAccount: false
masterKey:
  secretName: ""  # Required. Key: master.key.
# A key in a PKCS#11 token that wraps the master key. See docs/hsm.md.
hsm:
  key: ""  # Turns it on. A URI without a query: pkcs11:token=LABEL;object=LABEL.
  module: ""  # The vendor's module, as a path in the pod.
  # Key: pin. Other keys, such as the module's configuration, appear in /etc/ecsm/hsm/.
  secretName: ""
  otherUris: []  # Whole URIs of keys that only unwrap, while you change the key or the HSM.
  # An image that has `cp`. Its folder is copied to /opt/hsm, where libraries are then looked for.
  moduleImage: {image: "", folder: ""}
  # For the server's container and pod, as Kubernetes writes them.
  env: []
  volumes: []
  volumeMounts: []
database:
  # Key: url, a postgresql:// URL. Other keys, such as a CA for sslrootcert, appear in
  # /etc/ecsm/database/. Empty: keys are kept in the embedded store, on a volume.
  # Setting it later does not move the keys: restore a backup into the database first.
  secretName: ""

# The embedded store's volume. It outlives `helm uninstall`.
persistence:
  size: 1Gi
  storageClassName: ""  # Empty: the cluster's default.
  existingClaim: ""

# For each pod. Raise the memory limit with it, by the formula in docs/operations.md.
maxConnections: 3000
# Clients reconnect after this long, and so find new replicas.
maxConnectionAge: 5m
# In an upgrade, a new pod serves this long before an old one stops. DNS and gRPC each keep addresses
# for up to 30 seconds, and a client must never be left with only stopped ones.
minReadySeconds: 60
# On SIGTERM a server reports NOT_SERVING, keeps accepting calls for the delay while its address
# leaves DNS, then has the grace to finish them.
shutdownDelaySeconds: 5
shutdownGraceSeconds: 20
bindAddress: 0.0.0.0  # "[::]" in an IPv6 cluster.
# Serve the JWKS of published keys over HTTPS, on port 8443.
jwks:
  enabled: false
# Serve the JSON API, AWS KMS and Vault transit over HTTPS, on port 8200.
http:
  enabled: false
# Such as 1m: audit how often each key is used, in intervals of this length.
auditKeyCounts: ""
extraArgs: []

# The server starts one worker for each CPU of the limit.
resources:
  requests: {cpu: 2, memory: 256Mi}
  limits: {cpu: 2, memory: 1Gi}

# Turning this on in a running release leaves one pod until the autoscaler acts, so do that at a
# quiet time.
autoscaling:
  enabled: false
  minReplicas: 2
  maxReplicas: 10
  targetCpuPercent: 60

disruptionBudget:
  maxUnavailable: 1

# Needs the Prometheus operator.
serviceMonitor:
  enabled: false
  interval: 15s
  labels: {}

# Lists of NetworkPolicy peers. An empty list admits nobody.
networkPolicy:
  enabled: false
  clients:
    - podSelector: {}  # The release's namespace.
  scrapers:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}
  # Where the server may connect besides DNS, as egress rules. Unused with the embedded store.
  databaseEgress:
    - ports: [{port: 5432}]
  hsmEgress: []  # The same, for an HSM on the network.
  issuerEgress: []  # The same, for issuers of tokens. An API server is often on port 443 or 6443.

podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
