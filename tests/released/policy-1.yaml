version: 1
name: family-forum
categories:
  alcohol: [a bottle of beer, a glass of wine, a cocktail]
rules:
  - {name: hate, score: hate, at_least: 0.5, action: block}
  - {name: abuse, score: abuse, at_least: 0.7, action: detox}
  - {name: drink, score: custom.alcohol, at_least: 0.5, action: detox}
