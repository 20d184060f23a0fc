# Whatever `default` does not allow goes to detox, as in MemeDetoxNet. What cannot be saved is withheld.
version: 1
name: detox-all
rules:
  - {name: hate, score: hate, at_least: 0.5, action: detox}
  - {name: abuse, score: abuse, at_least: 0.7, action: detox}
  - {name: weapon, score: weapon, at_least: 0.2, action: detox}
  - {name: harm, score: harm, at_least: 0.55, action: detox}
