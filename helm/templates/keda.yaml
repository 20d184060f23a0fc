{{- if .Values.keda.enabled }}
{{- $kafka := .Values.kafka }}
{{- $usesSasl := hasPrefix "SASL" $kafka.security }}
{{- $usesIam := and $usesSasl (eq $kafka.sasl.mechanism "AWS_MSK_IAM") }}
{{- $usesOauth := and $usesSasl (eq $kafka.sasl.mechanism "OAUTHBEARER") }}
{{- $hasLogin := and $usesSasl (not $usesIam) }}
{{- $authenticates := or $usesSasl $kafka.tls.existingSecret }}
{{- $oauth := dict }}
{{- if $usesOauth }}
{{- $_ := set $oauth "oauthTokenEndpointUri" $kafka.sasl.oauth.url }}
{{- with $kafka.sasl.oauth.scopes }}{{ $_ := set $oauth "scopes" (join "," .) }}{{ end }}
{{- with $kafka.sasl.oauth.extensions }}{{ $_ := set $oauth "oauthExtensions" (join "," .) }}{{ end }}
---
# KEDA takes these from a TriggerAuthentication alone, and that holds only references.
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "memedetox.name" . }}-keda
  labels:
    {{- include "memedetox.labels" . | nindent 4 }}
data: {{ toJson $oauth }}
{{- end }}
{{- if $authenticates }}
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: {{ include "memedetox.name" . }}
  labels:
    {{- include "memedetox.labels" . | nindent 4 }}
spec:
  {{- if $usesIam }}
  podIdentity: {provider: aws, identityOwner: {{ .Values.keda.awsIdentityOwner | default "keda" }}}
  {{- end }}
  {{- if $usesOauth }}
  configMapTargetRef:
    {{- range $parameter, $_ := $oauth }}
    - {parameter: {{ $parameter }}, name: {{ include "memedetox.name" $ }}-keda, key: {{ $parameter }}}
    {{- end }}
  {{- end }}
  {{- if or $hasLogin $kafka.tls.existingSecret }}
  secretTargetRef:
    {{- if $hasLogin }}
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
        bootstrapServers: {{ include "memedetox.kedaBrokers" $ | quote }}
        consumerGroup: {{ printf "%s-%s" $kafka.group $role | quote }}
        topic: {{ quote $topic }}
        lagThreshold: {{ int $scaling.lagPerPod | quote }}
        offsetResetPolicy: earliest
        tls: {{ hasSuffix "SSL" $kafka.security | ternary "enable" "disable" }}
        {{- $mechanisms := dict "PLAIN" "plaintext" "SCRAM-SHA-256" "scram_sha256" "SCRAM-SHA-512" "scram_sha512" }}
        sasl: {{ $usesSasl | ternary (get $mechanisms $kafka.sasl.mechanism | default "oauthbearer") "none" }}
        {{- if $usesIam }}
        saslTokenProvider: aws_msk_iam
        awsRegion: {{ quote $kafka.sasl.awsRegion }}
        {{- end }}
      {{- if $authenticates }}
      authenticationRef: {name: {{ include "memedetox.name" $ }}}
      {{- end }}
{{- end }}
{{- end }}
