# The node's address. Its database is bound to this name.
node: ""

image:
  repository: aos2
  # By default the chart's appVersion.
  tag: ""
  pullSecrets: []

# An existing Secret, whose keys become environment variables. DATABASE_URL is the node's database, and the config can
# name the others as "${KEY}".
secret: ""

# An existing Secret with tls.crt and tls.key. If it has ca.crt, say so in config.tls.ca: /etc/aos2/tls/ca.crt.
tlsSecret: ""
# Serves without tlsSecret, with passwords and messages in the clear.
allowPlaintext: false

# The rest of aos2.yaml. The chart writes node, database, listen and the paths of the certificate. The node stores the
# passwords of connectors only with  secrets: { key: "${SECRETS_KEY}" }  here, and 32 random characters in the Secret.
config: {}
# Texts that lie beside the config, by file name, such as a flow's stylesheets.
files: {}

service:
  type: ClusterIP
  annotations: {}
  # Also serves STDP, on port 8085.
  stdp: false

resources:
  requests: { cpu: "1", memory: 512Mi }
  limits: { memory: 2Gi }

# The two pods never share a value of this label of the cluster's nodes. Empty lets them share a machine.
spreadOver: kubernetes.io/hostname
nodeSelector: {}
tolerations: []
podAnnotations: {}
