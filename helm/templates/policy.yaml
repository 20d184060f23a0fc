{{- if not .Values.policy.existingConfigMap }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "memedetox.policyConfigMap" . }}
  labels:
    {{- include "memedetox.labels" . | nindent 4 }}
data:
  {{- $policy := .Values.policy.content | default (.Files.Get "files/default-policy.yaml") }}
  {{- merge (dict "policy.yaml" $policy) .Values.policy.files | toYaml | nindent 2 }}
{{- end }}
