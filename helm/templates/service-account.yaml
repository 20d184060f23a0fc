apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "memedetox.name" . }}
  labels:
    {{- include "memedetox.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
automountServiceAccountToken: false
