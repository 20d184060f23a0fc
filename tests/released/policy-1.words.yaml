version: 1
name: own-words
languages: {known: [en, de], else: review}
masking: withhold
words:
  rivals: {terms: [acme], patterns: ['t\.me/\w+']}
allow_words: [Dick]
rules:
  - {name: staff, when: {author.role: staff}, action: allow}
  - {name: both, all: [{score: words.rivals, at_least: 1}, {score: insult, at_least: 0.5}], action: detox}
