{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "memedetox.name" . }}
  labels: {{ merge (include "memedetox.labels" . | fromYaml) .Values.serviceMonitor.labels | toJson }}
spec:
  # One job for both agents, named after the release.
  jobLabel: app.kubernetes.io/instance
  selector:
    matchLabels:
      {{- include "memedetox.selector" . | nindent 6 }}
  endpoints:
    - {port: http, path: /metrics, interval: 15s}
{{- end }}
