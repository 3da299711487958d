image:
  repository: ""  # required: where you pushed the image of deploy/Dockerfile
  tag: ""  # unset, the chart's appVersion
  pullPolicy: IfNotPresent
  pullSecrets: []

# Holds the keys that deploy/secrets.sh writes. Each service is given only its own.
existingSecret: carnet
# Keys that lie in other Secrets, as in POSTGRES_PASSWORD: {name: db-app, key: password}
secretKeyRefs: {}

postgresql:
  host: ""  # required
  port: 5432
  database: carnet
  user: carnet  # it owns the database, and is neither SUPERUSER nor BYPASSRLS
  sslMode: verify-full
nats:
  host: ""  # required; JetStream on, with the users of deploy/nats/users.conf
  port: 4222
  tls: true
opensearch:
  url: ""  # required
  user: carnet  # empty for a server without a password
qdrant:
  url: ""  # required
  apiKey: true  # false for a server without one

# The authorities that signed the stores' certificates. Unset, those of the image are trusted.
caBundle:
  configMap: ""
  key: ca.crt

otlp:
  endpoint: ""  # such as http://collector.monitoring:4318

# The configuration file. The chart fills in the addresses under memory.lexical and memory.semantic.
# Quotas go under `limits`, whose defaults are {storageBytes: 10737418240, keysPerKey: 1000, waitingResearchRuns: 100}.
# Under `usage` go when a budget warns and your own prices: {warnPercent: 80, prices: {my-model: {input: 0.5, output: 1.5}}}.
config: {}  # such as {models: {providers: [openai, anthropic]}}
# A Secret whose keys become variables of every service but the journal: OPENAI_API_KEY and the like, and those of
# `env:NAME` references.
providerSecret: ""
# The same for the policy service alone: the URLs and secrets that `config.webhooks` refers to. See docs/govern/approvals.md.
webhookSecret: ""

# What the policy service needs for the issuers under `config.sso`. See docs/govern/sso.md.
sso:
  secret: ""  # a Secret whose keys become its variables, for `clientSecretReference: env:NAME`
  kubernetesToken: false  # mounts `token` and `ca.crt` in /var/run/carnet/kubernetes, to fetch the cluster's keys
  egress: []  # network policy rules for an issuer, such as [{ports: [{port: 6443, protocol: TCP}]}]

# Checks the configuration and the master key, and migrates, before any pod is replaced.
migration:
  enabled: true

# For every service, unless its entry under `services` says otherwise.
defaults:
  replicas: 2  # with autoscaling, the least
  autoscaling: {enabled: true, maxReplicas: 6, cpuPercent: 70}
  # A replica is one event loop, which cannot use more than a core.
  resources:
    requests: {cpu: 500m, memory: 256Mi}
    limits: {memory: 1Gi}
  nodeSelector: {}
  tolerations: []
  podAnnotations: {}
  extraEnv: []
  extraVolumes: []
  extraVolumeMounts: []
  extraContainers: []  # such as OPA, beside policy

services:
  journal: {}
  policy: {}
  memory-index:
    resources:
      requests: {cpu: "1", memory: 512Mi}
      limits: {memory: 2Gi}
  memory:
    resources:  # it converts documents, up to three at a time
      requests: {cpu: 500m, memory: 256Mi}
      limits: {memory: 4Gi}
  context: {}
  research-worker: {}
  gateway: {}

service: {type: ClusterIP, port: 7411}

ingress:
  enabled: false
  className: ""
  host: ""
  tlsSecret: ""
  # Bodies of 32 MiB, and unbuffered streams of an hour. Other controllers and cloud load balancers need their own.
  annotations:
    nginx.ingress.kubernetes.io/proxy-body-size: 32m
    nginx.ingress.kubernetes.io/proxy-buffering: "off"
    nginx.ingress.kubernetes.io/proxy-read-timeout: "3600"
    nginx.ingress.kubernetes.io/proxy-send-timeout: "3600"
    nginx.org/client-max-body-size: 32m
    nginx.org/proxy-buffering: "false"
    nginx.org/proxy-read-timeout: 3600s
    haproxy.org/timeout-server: 3600s

networkPolicy:
  enabled: true
  # The peers that may reach the gateway; empty for any. Nothing may reach another service.
  gatewayFrom: []
  # Beyond DNS, the ports of a service's own stores, and OTLP: where permitted calls may go. Never for the journal.
  providerEgress:
    - ports: [{port: 443, protocol: TCP}]
