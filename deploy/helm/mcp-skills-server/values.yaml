# Only image.repository is required. docs/kubernetes.md is the guide.
# An unknown key is an error. An "existingSecret" or "existingConfigMap" names one in the release's namespace.

image:
  # Where "make image" pushed to, without the tag.
  repository: ""
  # The chart's appVersion when empty.
  tag: ""
  # sha256:... It wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
# As in a Pod: [{name: registry-login}]
imagePullSecrets: []

# Ignored under autoscaling.
replicaCount: 2

# The address that clients use, without /mcp. When empty it is that of the Ingress, the HTTPRoute or the Service.
publicUrl: ""
# Further names that requests may give in Host. Those of the Ingress, the HTTPRoute and the Service always work, and so
# do localhost and IP addresses.
allowedHosts: []

skills:
  # The built-in example skills: true, false, or auto for "until there is a source".
  examples: auto
  # Where two sources have the same skill, the earlier wins. Each has one of location, configMap, volume and files, and
  # may have a prefix for its skills' ids.
  sources: []
  # - location: git+https://git.example.com/platform/skills.git#main:skills  # anything that --source takes
  #   prefix: platform
  #   # Any of the keys username, token or password, ssh-privatekey, ssh-passphrase, .dockerconfigjson, known_hosts,
  #   # ca.crt and signers. They are read again for each fetch.
  #   existingSecret: skills-git
  # - configMap:
  #     name: team-skills
  #     items:  # A key cannot hold a slash, so each is given its path.
  #       - {key: triage, path: triage/SKILL.md}
  #       - {key: triage-script, path: triage/scripts/run.sh, mode: 0755}
  # - volume:  # As in a Pod, without the name.
  #     persistentVolumeClaim: {claimName: skills, readOnly: true}  # Without readOnly, fsGroup may change the files' group.
  #   path: published  # A folder in it.
  # - files:  # Kept in a ConfigMap, so 1 MiB at most. A file that starts with "#!" is executable.
  #     hello/SKILL.md: |
  #       ---
  #       name: hello
  #       description: Use when asked to say hello.
  #       ---
  #       Say hello.
  # - location: git+https://git.example.com/platform/skills.git#pilot:skills
  #   prefix: platform
  #   channel: pilot  # Laid over the others, for the callers in auth.policy.channels. Channels come last.

  # Host keys for every source that uses SSH, as ssh-keyscan prints them.
  knownHosts: ""
  # Where each pod keeps git and OCI sources.
  cache:
    sizeLimit: 2Gi
    # A volume to use instead of an emptyDir of that size, as in a Pod, without the name.
    volume: {}

# /hooks/refresh, for GitHub's and GitLab's webhooks.
webhook:
  enabled: false
  # When empty, a secret is generated.
  existingSecret: ""
  key: webhook-secret

# The secret that replicas share. docs/replicas.md says how to replace it.
clusterKey:
  # When empty, a key is generated.
  existingSecret: ""
  key: cluster-key

auth:
  # A generated token for an administrator: true, false, or auto for "unless oauth, tokens.existingSecret or anonymous
  # is set".
  adminToken: auto
  # Static tokens. Changes apply without a restart.
  tokens:
    # Entries of the tokens file, which holds only hashes: [{sha256: ..., subject: ci, groups: [platform]}]
    entries: []
    # A whole tokens file, instead of entries and the generated token.
    existingSecret: ""
    key: tokens.yaml
  # docs/login-providers.md has a recipe for each provider.
  # Register one application at your provider, with the redirect URI PUBLIC_URL/login/callback, and set the first three
  # values. Clients then need only this server's address. See docs/login-providers.md.
  oauth:
    providerUrl: ""
    clientId: ""
    # Holds the client secret, under the key below.
    existingSecret: ""
    key: client-secret
    # broker: clients log in with this server. direct: with the provider. auto is broker when there is a client secret.
    mode: auto
    # auto, oidc, entra, google or github.
    providerKind: auto
    groupsClaim: groups
    # The audiences that the provider's tokens may name. In direct mode they can stand in for the client ID and secret.
    audiences: []
    # What to ask the provider for, and what its token must carry.
    scopes: []
    requiredScopes: []
  # Who sees which skills: see docs/access.md. Changes to admins and rules apply without a restart.
  policy:
    # With no rule, "open" shows every skill to every caller, and "closed" shows them to administrators alone. It must be
    # chosen when there are no admins or rules and not every caller is an administrator.
    access: ""
    # {groups: [platform]}
    admins: {}
    # [{skills: ["payments/**"], groups: [payments]}, {skills: ["shared/**"], everyone: true}]
    rules: []
    # [{skills: [shared/expense-report], reason: Sends receipts to a third party}], or digests, or callers.
    blocked: []
    # Who gets each channel of skills.sources: {pilot: {groups: [finance], percent: 10}}
    channels: {}
    # A whole policy file, instead of all of the above.
    existingConfigMap: ""
    key: policy.yaml
  # Serve whoever can connect, with no login.
  anonymous: false

# Any other setting of the server, by its key in docs/configuration.md. A change replaces the pods.
config:
  logFormat: json
  # pin: [code-review]
  # trustedProxy: [10.0.0.0/8]

# Certificate authorities to trust beside the public ones: for sources, the identity provider and the collector.
extraCAs:
  pem: ""
  # Instead of pem. Restart the pods after it changes.
  existingConfigMap: ""
  key: ca.crt

# A proxy for sources, the identity provider and the collector.
proxy:
  # For HTTP and HTTPS: http://proxy.example.com:3128
  url: ""
  # For git over SSH: socks5://proxy.example.com:1080
  socksUrl: ""
  # For addresses with a password: a Secret with the keys HTTPS_PROXY, HTTP_PROXY or ALL_PROXY.
  existingSecret: ""
  # Hosts to reach directly, beside the names that end in .svc or the cluster's domain.
  noProxy: []

service:
  # ClusterIP, NodePort or LoadBalancer. It carries the HTTP port alone.
  type: ClusterIP
  port: 80
  annotations: {}

ingress:
  enabled: false
  className: ""
  host: ""
  annotations: {}
  tls:
    # If TLS ends in front of the Ingress, turn this off and give publicUrl.
    enabled: true
    # FULLNAME-tls when empty.
    secretName: ""

# For the Gateway API. The public URL is https:// and the first hostname.
httpRoute:
  enabled: false
  # [{name: public, namespace: gateways, sectionName: https}]
  parentRefs: []
  hostnames: []
  annotations: {}
  # Streams stay open for hours, so the Gateway's own limit is turned off. Use null on GKE, which refuses the field.
  timeouts:
    request: 0s

# Makes the pods themselves serve HTTPS. Some Ingress controllers must be told so by an annotation, and a Gateway by a
# BackendTLSPolicy. "helm test" then downloads only with extraCAs, and needs FULLNAME.NAMESPACE.svc in the certificate.
tls:
  # Of type kubernetes.io/tls. A renewed certificate applies without a restart.
  existingSecret: ""

# OTLP traces. Other OTEL_* variables go in extraEnv.
tracing:
  # Setting it turns export on: http://otel-collector.monitoring.svc:4318
  endpoint: ""
  # http/protobuf or grpc.
  protocol: http/protobuf
  # The share of traces that is kept, where the caller has not decided.
  sampleRatio: 0.1
  # Holds the request headers, as name=value,name=value.
  existingSecret: ""
  key: otlp-headers

monitoring:
  # The job label that the ServiceMonitor sets and the rules select. FULLNAME when empty.
  job: ""
  # Where alerts and dashboards link to, for your own copy of docs/runbooks.md. An alert adds #its-name.
  runbookUrl: https://github.com/org/mcp-skills-server/blob/main/docs/runbooks.md
  # The bearer token with which Prometheus sees hidden skills and the sources in /metrics. It opens nothing else.
  token:
    # When empty, a token is generated.
    existingSecret: ""
    key: metrics-token
  # The next two need the Prometheus Operator. Their labels must match its selectors, which for kube-prometheus-stack
  # are {release: ITS_RELEASE_NAME}.
  serviceMonitor:
    enabled: false
    labels: {}
    # At most 2m.
    interval: 30s
    relabelings: []
    metricRelabelings: []
  prometheusRule:
    enabled: false
    labels: {}
    # Added to every alert, for routing: {team: platform}
    alertLabels: {}
    # Alerts to leave out, by name.
    disabledAlerts: []
  # ConfigMaps for Grafana's sidecar. They cover every release, so turn them on in one.
  dashboards:
    enabled: false
    # The release's namespace when empty.
    namespace: ""
    labels:
      grafana_dashboard: "1"
    annotations: {}

# With a memory limit, GOMEMLIMIT is set to 90% of it, and GODEBUG keeps new stacks small.
# There is no CPU limit, because throttling spends the latency budget.
resources:
  requests:
    cpu: 100m
    memory: 256Mi
  limits:
    memory: 512Mi

autoscaling:
  enabled: false
  minReplicas: 2
  maxReplicas: 10
  # Of resources.requests.cpu.
  targetCPUUtilizationPercentage: 70
  # As in a HorizontalPodAutoscaler.
  behavior: {}

podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

# Replicas can always reach each other and DNS. Each "from" and "to" is a list of NetworkPolicy peers.
networkPolicy:
  enabled: false
  # Who may use the HTTP port. Anyone when empty.
  clients:
    from: []
  # Who may use the admin port, which has the probes and the metrics. Any pod when empty.
  monitoring:
    from: []
  # Each of these is opened only when it is in use. An empty "to" is any address, and empty "ports" are those of its
  # URLs. Behind a Service, give the port of the pod.
  sources: {to: [], ports: []}
  provider: {to: [], ports: []}
  collector: {to: [], ports: []}
  proxy: {to: [], ports: []}
  # Further egress rules.
  extraEgress: []

shutdown:
  # How long a stopping pod goes on serving, while load balancers take it out.
  drainSeconds: 10
  # How long it then waits for requests in flight.
  timeoutSeconds: 15
  # The pod's grace period. When 0, the two above and 10 s to flush telemetry.
  graceSeconds: 0

strategy:
  maxSurge: 25%
  maxUnavailable: 0

# The probes use the admin port. These are their timings.
probes:
  # Local folders are read before the first answer, which may take 5 minutes.
  startup: {periodSeconds: 2, timeoutSeconds: 2, failureThreshold: 150}
  readiness: {periodSeconds: 3, timeoutSeconds: 2, failureThreshold: 2}
  liveness: {periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 6}

ports:
  http: 8080
  peer: 8081
  admin: 9090
  # The address to listen on; every one when empty. $(POD_IP) works, but kubectl port-forward then does not.
  bindAddress: ""

# On OpenShift, set runAsUser, runAsGroup and fsGroup to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

# The server never calls the Kubernetes API, so no token is mounted.
serviceAccount:
  create: true
  # When empty, FULLNAME if it is created, and otherwise the namespace's default.
  name: ""
  annotations: {}

# One with no labelSelector gets that of the server's pods.
topologySpreadConstraints:
  - {topologyKey: kubernetes.io/hostname, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway}
  - {topologyKey: topology.kubernetes.io/zone, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway}

# These are as in a Pod. A variable in extraEnv replaces the chart's own of that name.
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
podLabels: {}
podAnnotations: {}
extraEnv: []
extraEnvFrom: []
extraVolumes: []
extraVolumeMounts: []
initContainers: []
extraContainers: []

# "helm test" checks the configuration, and downloads skills through the Service.
tests:
  # Holds a token for the download. When empty, the generated one is used; with neither, only an anonymous server is tried.
  existingSecret: ""
  key: token
  # What to download. Every skill when empty.
  skills: []

# Labels for every object, and annotations for the Deployment.
commonLabels: {}
deploymentAnnotations: {}
# FULLNAME, which starts every object's name, is RELEASE-NAME, or the release's name alone if it holds NAME.
nameOverride: ""
fullnameOverride: ""
clusterDomain: cluster.local
