from inference.languages.language import Language


class Dutch(Language):
    code = "nl"
    has_word_list = True
    negation = "niet|niets|nooit|niemand|geen|zonder"
