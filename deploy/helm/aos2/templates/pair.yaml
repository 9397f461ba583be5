apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "aos2.labels" . | nindent 4 }}
spec:
  replicas: 2
  serviceName: {{ .Release.Name }}-pair
  # The standby is never ready, so nothing may wait for it to be.
  podManagementPolicy: Parallel
  updateStrategy: { type: OnDelete }
  selector:
    matchLabels: {{- include "aos2.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "aos2.labels" . | nindent 8 }}
      annotations: {{- toYaml .Values.podAnnotations | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      # A release named aos2 would otherwise set variables that start with AOS2_.
      enableServiceLinks: false
      imagePullSecrets: {{- toYaml .Values.image.pullSecrets | nindent 8 }}
      nodeSelector: {{- toYaml .Values.nodeSelector | nindent 8 }}
      tolerations: {{- toYaml .Values.tolerations | nindent 8 }}
      {{- with .Values.spreadOver }}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: {{ . | quote }}
              labelSelector:
                matchLabels: {{- include "aos2.selector" $ | nindent 18 }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: aos2
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion | toString) | quote }}
          env:
            - { name: AOS2_CONFIG, value: /etc/aos2/config/aos2.yaml }
            - { name: AOS2_RUN_DIR, value: /tmp/aos2 }
          envFrom:
            - secretRef: { name: {{ required "Name the Secret with DATABASE_URL in the value secret" .Values.secret | quote }} }
          ports:
            {{- range $name, $port := include "aos2.ports" . | fromYaml }}
            - { name: {{ $name }}, containerPort: {{ $port }} }
            {{- end }}
          startupProbe:
            {{- include "aos2.probe" (list . "live") | nindent 12 }}
            periodSeconds: 1
            failureThreshold: 120
          livenessProbe:
            {{- include "aos2.probe" (list . "live") | nindent 12 }}
            timeoutSeconds: 5
          readinessProbe:
            {{- include "aos2.probe" (list . "ready") | nindent 12 }}
            periodSeconds: 1
            timeoutSeconds: 3
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/aos2/config, readOnly: true }
            - { name: tmp, mountPath: /tmp }
            {{- if .Values.tlsSecret }}
            - { name: tls, mountPath: /etc/aos2/tls, readOnly: true }
            {{- end }}
      volumes:
        - { name: config, configMap: { name: {{ .Release.Name }} } }
        - { name: tmp, emptyDir: { sizeLimit: 1Gi } }
        {{- with .Values.tlsSecret }}
        - { name: tls, secret: { secretName: {{ . | quote }}, defaultMode: 288 } }
        {{- end }}
