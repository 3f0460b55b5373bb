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


_DEATH = re.compile(r"dead|died|dies|deaths?|deceased|expired|mortality|fatal")
_LEAVES_THE_COHORT = re.compile(r"transplant\w*|discharged?")
_BAD = re.compile(
    rf"{_DEATH.pattern}|events?|cases?|poor|pathogenic|malignant|failed|failure|uncensored"
    r"|relapsed?|recurred|recurrence|progressed|progression|disease|readmitted|readmission"
)
_GOOD = re.compile(
    r"alive|living|survived|survivors?|surviving|censored|cnsr|recovered|cured|healthy|benign|good"
    r"|controls?"
)
# "Survival" is as often 1 for a death as for a survivor, and a response may be the event sought.
_EITHER_WAY = re.compile(
    r"surv|survival|survive|cens|censor|censoring|response|responded|responders?|remission|recovery"
    r"|cure|success|successful|improved|healed|resolved|discharged|favou?rable|nonresponders?"
)
_NEGATIONS = {"no", "not", "non", "never", "without"}
_NON_ANSWER = re.compile(
    r"unk(nown)?|uncertain|unsure|unclear|undetermined|indeterminate|unspecified|unavailable"
    r"|unassessed|unevaluable|pending|dk|nk|(patient )?(refus|declin).*|(prefers?|rather) not.*"
    r"|(do|does|did) ?n[o'’]?t (know|remember|recall|answer|wish|want).*"
    r"|(can ?n[o'’]?t|unable to) (say|tell|remember|recall|answer|assess|determine|be \w+).*"
    r"|no (answer|data|information|record)|not (yet )?(known|sure|recorded|reported|stated"
    r"|specified|documented|collected|asked|answered|assessed|assessable|evaluated|evaluable"
    r"|determined|measured|tested|done|available|applicable)"
)
_LOST = re.compile(
    r"ltfu|withdr(ew|awn|awal)( consent)?|lost( to f\w*[ /-]?up?)?|drop(ped)?[ -]?out"
)
_STILL_FOLLOWED = re.compile(r"cens\w*|ongoing|event[ -]?free|end of (study|follow[ -]?up)")
_CODE_FIRST = re.compile(r"(-?\d+) ?[=:] ?([^\W\d][^,;=:()\[\]]*?)(?= ?(?:[,;/)\]]|$|-?\d+ ?[=:]))")
_CODE_LAST = re.compile(r"([^\W\d][^,;=:()\[\]\d]*?) ?= ?(-?\d+)")
_LEADING_CODE = re.compile(r"^\d+ ?[-–:=.,)] ?(?=[^\W\d])")


def split_legend(name: object) -> tuple[str, dict[str, str]]:
    """Part a name such as `Status (0=alive, 1=dead)` into its subject and each code's meaning."""
    text = str(name)
    if pairs := _CODE_FIRST.findall(text):
        return _CODE_FIRST.sub("", text), dict(pairs)
    return _CODE_LAST.sub("", text), {code: word for word, code in _CODE_LAST.findall(text)}


def meaning_of(level: object, legend: dict[str, str]) -> str:
    """Return what a level stands for, without the code of a label such as `1:DECEASED`."""
    text = legend.get(level_key(level), level)
    return _LEADING_CODE.sub("", level_key(_spaced(text) if isinstance(text, str) else text)).strip(
        "[]"
    )


def news_of(phrase: str) -> News:
    """Weigh a phrase's words. A negation turns the next word round, and "free" the one before."""
    words, found, is_unsure = _words(phrase), set(), False
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        is_negated = before in _NEGATIONS
        if after == "free" or (word == "free" and after in ("of", "from")):
            found.add(News.BAD if is_negated else News.GOOD)
        elif _BAD.fullmatch(word):
            found.add(
                News.GOOD
                if is_negated or (before in ("of", "from") and "free" in words)
                else News.BAD
            )
        elif _GOOD.fullmatch(word):
            found.add(News.BAD if is_negated else News.GOOD)
        elif (
            is_negated or _EITHER_WAY.fullmatch(word) or (word.endswith("free") and word != "free")
        ):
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
    return bool(_NON_ANSWER.fullmatch(meaning))


def is_lost(meaning: str) -> bool:
    return bool(_LOST.fullmatch(meaning))


def is_death(phrase: str) -> bool:
    return news_of(phrase) is News.BAD and any(map(_DEATH.fullmatch, _words(phrase)))


def ends_follow_up(meaning: str) -> bool:
    """Say whether a level surely names something after which the event cannot be seen."""
    words = set(_words(meaning))
    is_denied = bool(words & {*_NEGATIONS, "free", "awaiting"})
    return is_death(meaning) or (any(map(_LEAVES_THE_COHORT.fullmatch, words)) and not is_denied)


def is_one_term(meaning: str) -> bool:
    """Say whether a level is just one of the usual words for an event, such as "transplant"."""
    return bool(_BAD.fullmatch(meaning) or _LEAVES_THE_COHORT.fullmatch(meaning))


def is_censoring(meaning: str) -> bool:
    """Say whether a level surely means that nothing had happened when follow-up ended."""
    return not ends_follow_up(meaning) and bool(
        answer_of(meaning) is False
        or news_of(meaning) is News.GOOD
        or {"alive", "living"} & set(_words(meaning))
        or _STILL_FOLLOWED.fullmatch(meaning)
        or is_lost(meaning)
    )


def _spaced(text: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).replace("_", " ")


def _words(phrase: str) -> list[str]:
    return re.findall(r"[^\W\d]+", _spaced(phrase).casefold())
