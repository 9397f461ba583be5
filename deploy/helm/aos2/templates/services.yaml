# Only the active process is ready, so this leads to it.
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "aos2.labels" . | nindent 4 }}
  annotations: {{- toYaml .Values.service.annotations | nindent 4 }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "aos2.selector" . | nindent 4 }}
  ports: {{- include "aos2.servicePorts" . | trim | nindent 4 }}
---
# A name for each process, for clients' URL lists and for Prometheus.
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-pair
  labels: {{- include "aos2.labels" . | nindent 4 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "aos2.selector" . | nindent 4 }}
  ports: {{- include "aos2.servicePorts" . | trim | nindent 4 }}
