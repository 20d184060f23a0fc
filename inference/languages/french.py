from inference.languages.language import Language


class French(Language):
    code = "fr"
    has_word_list = True
    negation = "ne|n'.*|pas|jamais|rien|personne|aucune?|sans"
    expletives = "foutue?s?|fichue?s?|satanée?s?"
    address = "espèce d[e']|bande d[e']|sale|pauvre|gros|quel(le)?"
