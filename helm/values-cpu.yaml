device: cpu
startupSeconds: 180

classify:
  gpus: 0
  resources:
    requests: {cpu: "2", memory: 3Gi}
    limits: {cpu: "2", memory: 3Gi}
  autoscaling: {lagPerPod: 100}

detox:
  gpus: 0
  resources:
    requests: {cpu: "2", memory: 4Gi}
    limits: {cpu: "2", memory: 4Gi}

serve:
  gpus: 0
  resources:
    requests: {cpu: "2", memory: 4Gi}
    limits: {cpu: "2", memory: 4Gi}
