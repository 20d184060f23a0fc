from inference.languages.language import Language


class Portuguese(Language):
    code = "pt"
    has_word_list = True
    negation = "n[ãa]o|nem|nunca|jamais|ninguém|nada|sem"
    expletives = "maldit[oa]s?|fodid[oa]s?"
    address = "seus?|suas?|que"
