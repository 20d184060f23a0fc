from inference.languages.language import Language


class Polish(Language):
    code = "pl"
    has_word_list = True
    negation = "nie|nigdy|nikt|nic|ani|bez"
