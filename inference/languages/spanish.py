from inference.languages.language import Language


class Spanish(Language):
    code = "es"
    has_word_list = True
    negation = "no|ni|nunca|jamás|tampoco|nadie|nada|sin"
