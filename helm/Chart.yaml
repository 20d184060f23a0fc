apiVersion: v2
name: memedetox
description: A Kafka worker that judges posts and memes, and returns cleaned versions that can be published.
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.27.0-0"
