{{- $env := dict "STACKYARD_TRUSTED_PROXIES" (join "," .Values.server.trustedProxies) -}}
{{- $self := dict "root" . "component" "server" "env" (merge (dict) .Values.env $env) -}}
{{- $url := required "Set publicURL to where people reach the server." .Values.publicURL -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-server
  labels: {{- include "stackyard.labels" $self | nindent 4 }}
spec:
  replicas: {{ .Values.server.replicas }}
  selector:
    matchLabels: {{- include "stackyard.labels" $self | nindent 6 }}
  template:
    metadata: {{- include "stackyard.metadata" $self | nindent 6 }}
    spec:
      {{- include "stackyard.pod" . | nindent 6 }}
      terminationGracePeriodSeconds: 45
      containers:
        - name: server
          args: [serve, --workers=0, --operator-token-file=/run/secrets/stackyard/operator-token, {{ printf "--public-url=%s" $url | quote }}]
          {{- include "stackyard.container" $self | nindent 10 }}
          ports:
            - { name: http, containerPort: 8080 }
            - { name: metrics, containerPort: 9090 }
          # Requests still come until the service has dropped the pod.
          lifecycle:
            preStop:
              sleep: { seconds: 10 }
          resources: {{ toJson .Values.server.resources }}
          volumeMounts:
            - { name: secrets, mountPath: /run/secrets/stackyard, readOnly: true }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: secrets
          secret: { secretName: {{ .Values.secret | quote }}, defaultMode: 288 }
        - { name: tmp, emptyDir: {} }
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "stackyard.labels" $self | nindent 4 }}
spec:
  selector: {{- include "stackyard.labels" $self | nindent 4 }}
  ports:
    - { name: http, port: 80, targetPort: http }
{{- with .Values.ingress }}
{{- if .enabled }}
{{- $host := (urlParse $url).hostname }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ $.Release.Name }}
  annotations: {{ toJson .annotations }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .tlsSecret }}
  tls:
    - { hosts: [{{ quote $host }}], secretName: {{ quote . }} }
  {{- end }}
  rules:
    - host: {{ quote $host }}
      http:
        paths:
          - { path: /, pathType: Prefix, backend: { service: { name: {{ $.Release.Name }}, port: { name: http } } } }
{{- end }}
{{- end }}
