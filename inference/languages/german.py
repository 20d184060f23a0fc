from inference.languages.language import Language


class German(Language):
    code = "de"
    has_word_list = True
    negation = "nicht|nichts|nie|niemals|niemand|kein(e[mnrs]?)?|ohne"
    expletives = "(verdammt|verfickt|beschissen|verflucht)(e[mnrs]?)?|scheiß|scheiss"
    address = "du|ihr|sie|so eine?"
    capitalises_nouns = True
