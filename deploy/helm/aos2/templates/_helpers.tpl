{{- define "aos2.selector" -}}
app.kubernetes.io/name: aos2
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "aos2.labels" -}}
{{ include "aos2.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "aos2.ports" -}}
amqp: {{ .Values.tlsSecret | empty | ternary 5672 5671 }}
http: {{ .Values.tlsSecret | empty | ternary 8080 8443 }}
{{- if .Values.service.stdp }}
stdp: 8085
{{- end }}
{{- end }}

{{- define "aos2.servicePorts" -}}
{{- range $name, $port := include "aos2.ports" . | fromYaml }}
- { name: {{ $name }}, port: {{ $port }}, targetPort: {{ $name }} }
{{- end }}
{{- end }}

{{- define "aos2.probe" -}}
httpGet: { path: /health/{{ index . 1 }}, port: http, scheme: {{ (first .).Values.tlsSecret | empty | ternary "HTTP" "HTTPS" }} }
{{- end }}
