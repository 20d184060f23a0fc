{{- if .Values.keda.enabled }}
{{- $kafka := .Values.kafka }}
{{- $usesSasl := hasPrefix "SASL" $kafka.security }}
{{- $hasSecrets := or $usesSasl $kafka.tls.existingSecret }}
{{- if $hasSecrets }}
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: {{ include "memedetox.name" . }}
  labels:
    {{- include "memedetox.labels" . | nindent 4 }}
spec:
  secretTargetRef:
    {{- if $usesSasl }}
    - {parameter: username, name: {{ quote $kafka.sasl.existingSecret }}, key: username}
    - {parameter: password, name: {{ quote $kafka.sasl.existingSecret }}, key: password}
    {{- end }}
    {{- with $kafka.tls.existingSecret }}
    - {parameter: ca, name: {{ quote . }}, key: ca.crt}
    {{- if $kafka.tls.mutual }}
    - {parameter: cert, name: {{ quote . }}, key: tls.crt}
    - {parameter: key, name: {{ quote . }}, key: tls.key}
    {{- end }}
    {{- end }}
{{- end }}
{{- $inputs := dict "classify" "posts" "detox" "flagged" "interpret" "uncertain" }}
{{- range $role := include "memedetox.roles" $ | splitList " " }}
{{- $topic := get $kafka.topics (get $inputs $role) }}
{{- $scaling := (get $.Values $role).autoscaling }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: {{ include "memedetox.name" $ }}-{{ $role }}
  labels:
    {{- include "memedetox.labels" $ | nindent 4 }}
spec:
  scaleTargetRef: {name: {{ include "memedetox.name" $ }}-{{ $role }}}
  minReplicaCount: {{ $scaling.minReplicas }}
  maxReplicaCount: {{ $scaling.maxReplicas }}
  triggers:
    - type: kafka
      metadata:
        bootstrapServers: {{ nospace $kafka.brokers | quote }}
        consumerGroup: {{ printf "%s-%s" $kafka.group $role | quote }}
        topic: {{ quote $topic }}
        lagThreshold: {{ int $scaling.lagPerPod | quote }}
        offsetResetPolicy: earliest
        tls: {{ hasSuffix "SSL" $kafka.security | ternary "enable" "disable" }}
        {{- $mechanisms := dict "PLAIN" "plaintext" "SCRAM-SHA-256" "scram_sha256" "SCRAM-SHA-512" "scram_sha512" }}
        sasl: {{ $usesSasl | ternary (get $mechanisms $kafka.sasl.mechanism) "none" }}
      {{- if $hasSecrets }}
      authenticationRef: {name: {{ include "memedetox.name" $ }}}
      {{- end }}
{{- end }}
{{- end }}
