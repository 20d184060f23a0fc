"""Words that fill in, or warn against presuming, the labels that a public set does not give."""

import regex

_SWEARING = {
    "en": r"\w*f+u+c+k\w*|f[*ck]{2,3}(?:ing?|ed|er)?|\w*shit(?:s|ty|e|ting|head\w*|hole\w*|show)?"
    r"|bitch\w*|cunts?|(?:dumb|jack)?ass(?:es|holes?|hat)?|arse(?:holes?)?|bastards?|piss(?:ed|ing)?|crap(?:py)?"
    r"|(?:god ?)?dam[nm](?:ed|it)?|dickheads?|wank\w*|twats?|bollocks|stfu|gtfo|wtf",
    "es": r"put[oa]s?|mierdas?|joder|jodid[oa]s?|coño|cojones|gilipollas|cabr[oó]n\w*|pendej\w+|ching\w+"
    r"|carajo|verga|hdp",
    "pt": r"porra|caralh\w+|merdas?|fod[aei]\w*|fud[ei]\w*|bostas?|pqp|fdp|vsf|krl|arrombad[oa]s?|cacete",
    "fr": r"putains?|putes?|(?:em)?merd\w+|connards?|connasses?|salopes?|encul\w+|bordel|chier|niquer?|foutre",
    "de": r"\w*schei(?:ß|ss)\w*|\w*arsch(?:loch|löcher)\w*|arsch|(?:ge|ver)?fick\w*|wichser|fotzen?|huren\w+|kacke",
    "ru": r"(?:на|по|о|ни)?ху[йеёяи]\w*|\w*пизд\w+|бля(?:ть|д\w*)?|(?:за|у|вы|на|по|до|долбо)?[её]б[аеуиланш]\w*"
    r"|сук[аиу]|г[ао]вн\w+",
    "hi": r"च[ुू]ति?ी?य\w*|भो?ं?सड़?\w*|\w*चोद\w*|गा[ंन]्?ड\w*|लौ[ड़ड़]+\w*|लंड|रंडी|chuti\w+|\w+chod|bsdk|bhosd\w+|gaand\w*",
}  # fmt: skip
_SWEARS = regex.compile(
    rf"\b(?:{'|'.join(_SWEARING.values())})\b|[他她你]妈[的逼]|傻[逼比bB]|[操草艹肏]你|卧槽|我操|尼玛"
)
_MAY_BE = {
    "threat": r"\b(?:kill|die|dead|death|dying|murder|sho+t|hang|burn|beat|rap(?:e|ing)|hurt|stab|punch|slap|kick|gas"
    r"|exterm|execut|wipe|bomb|nuke|lynch|bullet|rope|drown|rid of|eradic|destroy|attack|kys|mata|morr|muer|mort|tue"
    r"|crev|töt|umbr|erschie|уби|убь|сдох|стрел|пове[сш]|मार|काट|قتل|موت|knife|pistol|skull)|[杀死打]",
    "sexual": r"\b(?:sex|porn|nude|naked|dick|cock|puss|tits|boob|suck|horny|cum|anal|blowjob|rap(?:e|ing)"
    r"|fuck (?:me|her)|gostos|bucet|chup|трах|сос[аи]|चोद|चुद|चूत|लंड|गांड|सेक्स|eggplant)",
    "self_harm": r"suicid|myself|wan(?:na|t to) die|me matar|morrer",
}
_MAY_BE_PATTERNS = {score: regex.compile(pattern) for score, pattern in _MAY_BE.items()}
_CALLS_FOR_HARM = regex.compile(
    r"\b(?:should|must|needs? to|deserves? to|ought to)(?: all| just)* (?:die|hang|burn|(?:be|get) (?:killed|shot"
    r"|hanged|hung|executed|exterminated|gassed|burn\w+|beaten|murdered|slaughtered|lynched|wiped out|drowned|raped"
    r"|stoned))\b"
    r"|\bkill (?:your|ur) ?sel|\bkys\b|\bkill (?:them )?all\b|\b(?:hope|wish) (?:\w+ ){1,3}dies?\b|\bdeath to\b"
    r"|\b(?:i|we)(?: will|'ll|'m gonna| am going to| want to| wanna) (?:\w+ )?"
    r"(?:kill|murder|shoot|stab|beat|punch|hurt)\b"
)
_AT_ONESELF = regex.compile(
    r"\bi(?:'?m| am| was| feel| felt)(?: (?:so|such|an?|just|really|too|the))* (?:stupid|dumb|idiot|moron|fool|loser)"
)


def swears(read: str) -> bool:
    """All four functions take normalised text."""
    return _SWEARS.search(read) is not None


def may_be(score: str, read: str) -> bool:
    return score in _MAY_BE_PATTERNS and _MAY_BE_PATTERNS[score].search(read) is not None


def calls_for_harm(read: str) -> bool:
    return _CALLS_FOR_HARM.search(read) is not None


def is_self_mockery(read: str) -> bool:
    return _AT_ONESELF.search(read) is not None
