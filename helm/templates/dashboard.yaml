{{- if .Values.dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "memedetox.name" . }}-dashboard
  labels: {{ merge (include "memedetox.labels" . | fromYaml) .Values.dashboard.labels | toJson }}
data:
  memedetox.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}
