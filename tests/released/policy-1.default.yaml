# The first rule that matches decides. A post that matches none is allowed.
version: 1
name: default
# With an interpreter set, these memes get a second opinion: those with a score in its band, and a share of the allowed.
uncertain:
  band: {harm: [0.4, 0.7], hate: [0.3, 0.9]}
  allowed_share: 0.02
rules:
  # Politer words leave a hateful message hateful, so hate comes before detox even when it is in doubt.
  - {name: hate, score: hate, at_least: 0.9, action: block}
  - {name: near-hate, score: hate, at_least: 0.5, action: review}
  # The insult or the object can go, and the post remain.
  - {name: abuse, score: abuse, at_least: 0.75, action: detox}
  - {name: weapon, score: weapon, at_least: 0.25, action: detox}
  # The public meme sets teach topic as much as harm, so a person decides.
  - {name: harm, score: harm, at_least: 0.55, action: review}
  - {name: near-abuse, score: abuse, at_least: 0.7, action: review}
  - {name: near-weapon, score: weapon, at_least: 0.2, action: review}
