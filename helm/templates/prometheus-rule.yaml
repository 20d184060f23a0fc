{{- if .Values.prometheusRule.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "memedetox.name" . }}
  labels: {{ merge (include "memedetox.labels" . | fromYaml) .Values.prometheusRule.labels | toJson }}
spec:
  {{- $own := printf "job=%q, namespace=%q" .Release.Name .Release.Namespace }}
  {{- .Files.Get "files/alerts.yaml" | replace "docs/runbook.md" .Values.prometheusRule.runbookUrl | replace `job="memedetox"` $own | nindent 2 }}
{{- end }}
