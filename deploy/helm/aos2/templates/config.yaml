{{- if not (or .Values.tlsSecret .Values.allowPlaintext) }}
{{- fail "Name the node's certificate in tlsSecret, or set allowPlaintext" }}
{{- end }}
{{- range list "node" "data" "database" }}
{{- if hasKey $.Values.config . }}
{{- fail (printf "Take config.%s out: the chart names the node by the value node, and the database by DATABASE_URL" .) }}
{{- end }}
{{- end }}
{{- $listen := dict }}
{{- range $name, $port := include "aos2.ports" . | fromYaml }}
{{- $_ := set $listen $name (printf "0.0.0.0:%v" $port) }}
{{- end }}
{{- $own := dict "node" (required "Give the node's address in the value node" .Values.node) "database" "${DATABASE_URL}" "listen" $listen }}
{{- if .Values.tlsSecret }}
{{- $_ := set $own "tls" (dict "cert" "/etc/aos2/tls/tls.crt" "key" "/etc/aos2/tls/tls.key") }}
{{- else }}
{{- $_ := set $listen "allowPlaintext" true }}
{{- if .Values.service.stdp }}
{{- $_ := set $listen "plain" (list "stdp") }}
{{- end }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "aos2.labels" . | nindent 4 }}
data:
  {{- /* JSON is YAML too, and keeps large numbers whole. */}}
  aos2.yaml: {{ merge $own .Values.config | toPrettyJson | toJson }}
  {{- range $name, $text := .Values.files }}
  {{ $name | quote }}: {{ $text | toJson }}
  {{- end }}
