from inference.languages.language import Language


class Russian(Language):
    code = "ru"
    has_word_list = True
    negation = "не|ни|нет|никогда|никто|ничего|без"
    is_cyrillic = True
    expletives = r"бля([тд]ь)?|нах(уй|ер|рен)|(гр[её]бан|[её]бан|долбан|ч[её]ртов|сран)\w{0,3}"
    address = "ты|вы|вот"
