{{- range $role := include "memedetox.components" $ | splitList " " }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "memedetox.name" $ }}-{{ $role }}
  labels:
    {{- include "memedetox.labels" $ | nindent 4 }}
    app.kubernetes.io/component: {{ $role }}
spec:
  selector:
    {{- include "memedetox.selector" $ | nindent 4 }}
    app.kubernetes.io/component: {{ $role }}
  ports:
    - {name: http, port: 9464, targetPort: http}
{{- end }}
