"""What the words of an outcome's name and levels say: bad news, good news, or too little."""

import re
from enum import Enum, auto

from phenotree.tables.cells import NO, YES, level_key


class News(Enum):
    BAD = auto()
    GOOD = auto()
    #: The words could go either way, so only the user can say.
    DOUBTFUL = auto()
    #: No word bears on it.
    NEUTRAL = auto()


_DEATH = re.compile(r"dead|die[ds]?|deaths?|deceased|expired|mortality|fatal")
_LEAVES_THE_COHORT = re.compile(r"transplant\w*|discharged?")
_BAD = re.compile(
    rf"{_DEATH.pattern}|events?|cases?|poor|pathogenic|malignant|failed|failure|uncensored"
    r"|relapsed?|recurred|recurrence|progressed|progression|disease|readmitted|readmission"
)
_GOOD = re.compile(
    r"alive|living|lived|survive[ds]|survivors?|surviving|censored|cnsr|recovered|cured|healthy"
    r"|benign|good|controls?|uneventful"
)
# "Survival" is as often 1 for a death as for a survivor, and a response may be the event sought.
_EITHER_WAY = re.compile(
    r"surv|cens|response|responded|responders?|remission|recovery|ned|functioning"
    r"|cure|success|successful|improved|healed|resolved|discharged|favou?rable|nonresponders?"
    # Words that are run together, as in PFSCNSR, stillalive and notdead.
    rf"|\w*(alive|cnsr|surviv|censor)\w*|cens(?!us)\w+|\w+free|no[nt]?({_BAD.pattern})"
)
# Beside one of these, bad news may be good: "relapse prevented", "censoring event".
_UNDOES = re.compile(r"absent|prevented|avoided|stable|cens|censor|censoring")
# Whatever follows such an opening tells only how the patient died.
_MANNER_OF_DEATH = re.compile(
    rf"({_DEATH.pattern}) (of|from|cause|without|(not )?(due|related)|no evidence|in remission)\b"
)
_PLAINER = {
    r"\b(yes (or )?no|no (or )?yes|no of|non fatal|(evidence|signs?) of|known to have|ever)\b": "",
    r"\babsence of\b": "no",
    r"\bfreedom\b": "free",
    r"\b(did|does|has|was|is)n t\b": "not",
}
_NEGATIONS = {"no", "not", "non", "never", "without"}
_NON_ANSWER = re.compile(
    r"unk(nown)?|uncertain|unsure|unclear|undetermined|indeterminate|unspecified|unavailable"
    r"|unassessed|unevaluable|pending|dk|nk|(patient )?(refus|declin).*|(prefers?|rather) not.*"
    r"|missing.*|(vital )?(status|outcome) (unknown|not known)"
    r"|(do|does|did) ?n[o'’]?t (know|remember|recall|answer|wish|want).*"
    r"|(can ?n[o'’]?t|unable to) (say|tell|remember|recall|answer|assess|determine|be \w+).*"
    r"|no (answer|data|information|record)|not (yet )?(known|sure|recorded|reported|stated"
    r"|specified|documented|collected|asked|answered|assessed|assessable|evaluated|evaluable"
    r"|determined|ascertained|measured|tested|done|available|applicable)"
)
_LOST = re.compile(
    r"ltfu|(consent )?withdr(ew|awn|awal)(( of)? consent)?|lost( contact)?|drop(ped)?[ -]?out"
    r"|los[st][ -](to|of)[ -]f\w*[ /-]?up?|emigrat(ed|ion)|moved( away| abroad)?"
)
_STILL_FOLLOWED = re.compile(
    r"(\w+[ -])?cens\w*|ongoing|event[ -]?free|(end of|completed) (study|follow[ -]?up)"
    r"|(study|follow[ -]?up) (end|ended|completed)"
)
_CODE_FIRST = re.compile(r"(-?\d+) ?[=:] ?([^\W\d][^,;=:()\[\]]*?)(?= ?(?:[,;/)\]]|$|-?\d+ ?[=:]))")
_CODE_LAST = re.compile(r"([^\W\d][^,;=:()\[\]\d]*?) ?= ?(-?\d+)")
_CODE_LOOSE = re.compile(r"(?<=[(\[,;/]) ?(\d) ?[-–]? ?([^\W\d]+)(?= ?(?:[,;/)\]\d]|$))")
_LEADING_CODE = re.compile(r"^\d+ ?[-–:=.,)] ?(?=[^\W\d])")


def split_legend(name: object) -> tuple[str, dict[str, str]]:
    """Part a name such as `Status (0=alive, 1=dead)` into its subject and each code's meaning."""
    text = str(name)
    if pairs := _CODE_FIRST.findall(text):
        return _CODE_FIRST.sub("", text), dict(pairs)
    # Without an equals sign, only the words tell "(0 - dead)" from "(1-year)".
    pairs = _CODE_LOOSE.findall(text)
    if any(word.lower() in YES | NO or news_of(word) is not News.NEUTRAL for _, word in pairs):
        return _CODE_LOOSE.sub("", text), dict(pairs)
    return _CODE_LAST.sub("", text), {code: word for word, code in _CODE_LAST.findall(text)}


def meaning_of(level: object, legend: dict[str, str]) -> str:
    """Return what a level stands for, without the code of a label such as `1:DECEASED`."""
    text = legend.get(level_key(level), level)
    return _LEADING_CODE.sub("", level_key(_spaced(text) if isinstance(text, str) else text)).strip(
        "[]"
    )


def news_of(phrase: str) -> News:
    """Weigh a phrase's words. A negation turns the next word round, and "free" the one before."""
    text = " ".join(_words(phrase))
    if _MANNER_OF_DEATH.match(text):
        return News.BAD
    for wording, plainer in _PLAINER.items():
        text = re.sub(wording, plainer, text)
    words, found, is_unsure = text.split(), set(), False
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        is_negated = before in _NEGATIONS
        if after == "free" or (word == "free" and after in ("of", "from")):
            found.add(News.BAD if is_negated else News.GOOD)
        elif _BAD.fullmatch(word):
            if (before == "non" and after) or any(map(_UNDOES.fullmatch, words)):
                return News.DOUBTFUL
            found.add(
                News.GOOD
                if is_negated or (before in ("of", "from") and "free" in words)
                else News.BAD
            )
        elif _GOOD.fullmatch(word):
            found.add(News.BAD if is_negated else News.GOOD)
        elif is_negated and before != "non":  # It may reach further, as in "no late relapse".
            return News.DOUBTFUL
        elif is_negated or _EITHER_WAY.fullmatch(word):
            is_unsure = True
    # "Survival event" is an event, but "event-free survival" is coded both ways.
    if len(found) > 1 or (is_unsure and found != {News.BAD}):
        return News.DOUBTFUL
    return found.pop() if found else News.NEUTRAL


def answer_of(meaning: str) -> bool | None:
    """Read a level as yes or no, as in "1", "No" or "Yes, twice", if it is either."""
    first = meaning.split(",")[0]
    return True if first in YES else False if first in NO else None


def is_non_answer(meaning: str) -> bool:
    return bool(_NON_ANSWER.fullmatch(meaning)) or all(
        map(_NON_ANSWER.fullmatch, re.split(r" ?/ ?| or ", meaning))
    )


def is_lost(meaning: str) -> bool:
    return bool(_LOST.fullmatch(meaning))


def is_recovery(meaning: str) -> bool:
    return meaning in ("recovered", "cured")


def is_still_followed(meaning: str) -> bool:
    return bool(_STILL_FOLLOWED.fullmatch(meaning))


def is_death(phrase: str) -> bool:
    return news_of(phrase) is News.BAD and any(map(_DEATH.fullmatch, _words(phrase)))


def ends_follow_up(meaning: str) -> bool:
    """Say whether a level surely names something after which the event cannot be seen."""
    words = set(_words(meaning))
    is_denied = bool(words & {*_NEGATIONS, "free", "awaiting"})
    return is_death(meaning) or (any(map(_LEAVES_THE_COHORT.fullmatch, words)) and not is_denied)


def is_one_term(meaning: str) -> bool:
    """Say whether a level is just one of the usual words for an event, such as "transplant"."""
    is_bad = _BAD.fullmatch(meaning) or _LEAVES_THE_COHORT.fullmatch(meaning)
    return bool(is_bad) or is_recovery(meaning)


def is_censoring(meaning: str) -> bool:
    """Say whether a level surely means that nothing had happened when follow-up ended."""
    return not ends_follow_up(meaning) and bool(
        answer_of(meaning) is False
        or news_of(meaning) is News.GOOD
        or {"alive", "living"} & set(_words(meaning))
        or is_still_followed(meaning)
        or is_lost(meaning)
    )


def _spaced(text: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).replace("_", " ")


def _words(phrase: str) -> list[str]:
    return re.findall(r"[^\W\d]+", _spaced(phrase).casefold())
