# On top of values-cpu.yaml. Eight pods share one small machine during an upgrade, so they ask for less and start
# more slowly. Their limits are the chart's.
image: {repository: localhost/memedetox, tag: test-deploy, pullPolicy: Never}
startupSeconds: 900
classify:
  resources: &little
    requests: {cpu: 100m, memory: 256Mi}
detox:
  resources: *little
serve:
  enabled: true
  existingSecret: keys
  replicas: 1
  resources: *little
