# The image that you have built from deploy/Dockerfile, with its tag. Required.
image: ""
imagePullSecrets: []

# A Secret with the keys database-url, keys and operator-token. The chart brings no Postgres.
secret: stackyard

# Where people reach the server. Required.
publicURL: ""

# More settings for all processes, such as STACKYARD_KEEP_LOGS: 30d.
env: {}

server:
  replicas: 2
  # Where the ingress controller or load balancer calls from. Narrow this to your pods' range.
  trustedProxies: [10.0.0.0/8, 172.16.0.0/12, 192.168.0.0/16, 100.64.0.0/10, "fc00::/7"]
  resources:
    requests: { cpu: 100m, memory: 256Mi }
    limits: { memory: 1536Mi }

# Workers, by pool. Each pool takes what it leaves out from workerDefaults.
pools:
  default: {}

workerDefaults:
  replicas: 2
  slots: 4
  drainSeconds: 900
  stopGraceSeconds: 300
  storage: 20Gi
  storageClassName: ""
  # Its rights are open to every run of the pool. For a cloud's workload identity, name its variables in
  # STACKYARD_SANDBOX_ENV and its token's folder in STACKYARD_SANDBOX_READABLE. One that comes from a metadata service,
  # as on GKE or with EKS Pod Identity, needs STACKYARD_SANDBOX_ALLOW: metadata.
  serviceAccountName: ""
  nodeSelector: {}
  env: {}
  volumes: []
  volumeMounts: []
  resources:
    requests: { cpu: "1", memory: 4Gi }
    limits: { memory: 8Gi }

ingress:
  enabled: false
  className: ""
  # Let bodies of 100 MB through, and do not buffer answers: logs are streamed.
  annotations: {}
  tlsSecret: ""
