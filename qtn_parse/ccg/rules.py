"""The combinatory rules, and which of them explain a step of a derivation."""

from functools import lru_cache

from qtn_parse.ccg.category import Category

LEXICAL = "L"
UNKNOWN = "UNK"
FORWARD_RULES = ("FA", "FC", "FX", "GFC", "GFX")
BACKWARD_RULES = ("BA", "BC", "BX", "GBC", "GBX")

_ALIASES = {"": UNKNOWN, "LEX": "U", "TR": "FTR", "RPL": "LP", "RPR": "RP", "LTC": "LP", "RTC": "RP"}
_KNOWN = {LEXICAL, UNKNOWN, "U", "FTR", "BTR", "CONJ", "LP", "RP", *FORWARD_RULES, *BACKWARD_RULES}


@lru_cache(maxsize=4096)
def name_rule(stated: str, children: tuple[Category, ...], result: Category) -> str:
    """The normal name of a step's rule, which the categories decide; `stated` only settles doubt.

    A name that is not known, or a step that no rule explains, keeps the stated name.
    """
    stated = stated.strip().upper()
    stated = _ALIASES.get(stated, stated)
    fitting = fitting_rules(children, result)
    return fitting[0] if fitting and stated in _KNOWN and stated not in fitting else stated


@lru_cache(maxsize=4096)
def fitting_rules(children: tuple[Category, ...], result: Category) -> tuple[str, ...]:
    """The rules that turn the children's categories into `result`, the likeliest first."""
    if not children:
        return (LEXICAL,)
    if len(children) == 1:
        return (_unary_rule(children[0].plain, result.plain),)
    left, right = children
    combinations = (
        _combination("/", left.plain, right.plain, result.plain),
        _combination("\\", right.plain, left.plain, result.plain),
    )
    return (*filter(None, combinations), *_joining_rules(left, right, result))


def passed_arguments(functor: Category, other: Category) -> list[tuple[str, Category]] | None:
    """The slashes and arguments of `other` that composition with `functor` passes on, innermost first.

    Application passes none on. The answer is None if the two do not combine.
    """
    wanted, other = functor.plain.argument, other.plain
    passed = []
    while other != wanted:
        if not other.slash:
            return None
        passed.append((other.slash, other.argument))
        other = other.result
    return passed[::-1]


def _unary_rule(child: Category, result: Category) -> str:
    for rule, outer, inner in (("FTR", "/", "\\"), ("BTR", "\\", "/")):
        if result.slash and result == result.result.taking(outer, result.result.taking(inner, child)):
            return rule
    return "U"


def _combination(slash: str, functor: Category, other: Category, result: Category) -> str | None:
    """The name of the application or composition that gives `result`, if there is one."""
    if functor.slash != slash or (passed := passed_arguments(functor, other)) is None:
        return None
    combined = functor.result
    for passed_slash, argument in passed:
        combined = combined.taking(passed_slash, argument)
    if combined != result:
        return None
    direction = "F" if slash == "/" else "B"
    if not passed:
        return direction + "A"
    return ("G" if len(passed) > 1 else "") + direction + ("C" if passed[0][0] == slash else "X")


def _joining_rules(left: Category, right: Category, result: Category) -> list[str]:
    """Coordination, and the absorption of punctuation (which may also change the category)."""
    rules = [rule for rule, mark in (("LP", left), ("RP", right)) if mark.is_punctuation]
    other = right if left.is_punctuation else left
    if rules and result.plain == other.plain:
        return rules
    # A comma before S[ng]\NP conjoins if it gives (S[ng]\NP)\(S[ng]\NP), but not if it gives (S\NP)\(S\NP).
    separates = left.symbols[0] in (",", ";", ":", "punc") and result == right.taking("\\", right)
    if separates or left.is_conjunction or right.is_conjunction:
        return ["CONJ", *rules]
    return [*rules, "CONJ"] if rules and result.slash else rules
