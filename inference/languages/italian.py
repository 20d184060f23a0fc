from inference.languages.language import Language


class Italian(Language):
    code = "it"
    has_word_list = True
    negation = "non?|né|mai|nessun[oa]?|niente|senza"
