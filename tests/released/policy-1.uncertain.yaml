version: 1
name: second-opinions
uncertain: {band: {harm: [0.3, 0.8]}, allowed_share: 0.05}
rules:
  - {name: second-opinion, score: interpreted, at_least: 0.6, action: review}
