apiVersion: v1
kind: Pod
metadata:
  name: {{ include "memedetox.name" . }}-test
  labels:
    {{- include "memedetox.labels" . | nindent 4 }}
    app.kubernetes.io/component: test
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  restartPolicy: Never
  serviceAccountName: {{ include "memedetox.name" . }}
  securityContext: {{ toJson .Values.podSecurityContext }}
  imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
  nodeSelector: {{ toJson .Values.nodeSelector }}
  tolerations: {{ toJson .Values.tolerations }}
  containers:
    # It sends no post, whose verdict your consumers would see.
    - name: ready
      image: {{ include "memedetox.image" . | quote }}
      imagePullPolicy: {{ .Values.image.pullPolicy }}
      command:
        - python
        - -c
        - |
          import sys, urllib.request
          for url in sys.argv[1:]:
              print(url, urllib.request.urlopen(url, timeout=30).read().decode())
      args:
        {{- range $role := include "memedetox.components" $ | splitList " " }}
        {{- range list "readyz" "healthz" }}
        - http://{{ include "memedetox.name" $ }}-{{ $role }}:9464/{{ . }}
        {{- end }}
        {{- end }}
      resources:
        limits: {cpu: 200m, memory: 128Mi}
      securityContext:
        {{- include "memedetox.containerSecurity" . | nindent 8 }}
