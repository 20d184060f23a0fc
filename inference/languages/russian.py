from inference.languages.language import Language


class Russian(Language):
    code = "ru"
    has_word_list = True
    negation = "не|ни|нет|никогда|никто|ничего|без"
    is_cyrillic = True
