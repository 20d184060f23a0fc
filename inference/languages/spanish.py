from inference.languages.language import Language


class Spanish(Language):
    code = "es"
    has_word_list = True
    negation = "no|ni|nunca|jamás|tampoco|nadie|nada|sin"
    expletives = "pinches?|jodid[oa]s?|maldit[oa]s?|putos?|jodidamente"
    address = "pedazo de|so|qué"
