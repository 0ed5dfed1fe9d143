"""Text to tokens: words, characters or k-mers."""

import unicodedata
from dataclasses import dataclass
from itertools import chain
from typing import Literal

import regex

UNITS = ("word", "char", "kmer")

# The first alternative that fits wins. Here \w includes combining marks, and \X is one visible character.
_WORD = r"""
      https?://[^<>"]*(?:\w|/)
    | (?:\pL\.){2,8}+(?!\w) | ^\p{Lu}\.$                  # U.S. and initials
    | (?:(?i:mrs?|ms|dr|st|jr|inc|corp|co|ltd|bros|gov|sen|rep|gen|prof|mt)|vs)\.(?!\.|\w)
    | (?i:n['\u2019]t|['\u2019](?:[smdt]|re|ve|ll|em))(?!\w)
    | \w+(?=(?i:n['\u2019]t)(?!\w))                       # the do of don't
    | \w++(?:(?:
          [.&@] (?<!\p{Ll}\.(?=\p{Lu}))                   # 3.5 and AT&T, but not the end.Next sentence
        | (?<=\d)[,:/](?=\d)                              # 1,000 and 9/11
        | (?<=\pL)-(?=\d)                                 # F-16
        | ['\u2019](?!(?i:[smd]|re|ve|ll)(?!\w))          # o'clock
      )\w++)*+
    | <br\b/?>? | /> | \.{2,} | -{2,} | `` | \'\'
    | \p{RI}{2}(?=\p{RI})                                 # a flag: \X would recount all before it
    | \X
"""
# Rules 2 differ in three ways. Scripts that are written without spaces are no part of a word, so they fall to
# \X. More marks count as apostrophes. A word that lost its last vowel to the next one is a token.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Bopomofo}\p{Yi}\p{Javanese}\p{Balinese}\p{lb=SA}\u30fc\uff70"
_APOSTROPHES = "\u2019\u2018\u02bc\u00b4\uff07"
_ELIDED = r"""
      (?i: (?!aujourd) \p{Latin}{0,12} (?:[b-df-hj-np-tv-xz]|qu) ['\u2019]     # l'acqua, dov'è, qu'il
           (?=[aeiouhyà-æè-ïò-öù-üœ\d]) (?!em(?!\w))
         | ^ (?:[cdjlmnt]|qu) ['\u2019] $ )                                    # the same, already split
    |
"""
_WORDS = {
    1: regex.compile(_WORD, regex.VERBOSE),
    2: regex.compile(
        (_ELIDED + _WORD).replace(r"\u2019", _APOSTROPHES).replace(r"\w", rf"[^\W\u02bc{_UNSPACED}]"),
        regex.VERBOSE,
    ),
}
_PLAIN_QUOTES = str.maketrans(dict.fromkeys(_APOSTROPHES, "'") | dict.fromkeys("\u201c\u201d\u201e", '"'))
_ABBREVIATION = len("Corp.")  # the longest that `_WORD` knows
_MANY_MARKS = regex.compile(r"(\pM{256})")


def composed(text: str) -> str:
    """Unicode's composed form (NFC). That takes quadratic time in a run of marks, so a long one is cut up."""
    if text.isascii():
        return text
    return "".join(unicodedata.normalize("NFC", part) for part in _MANY_MARKS.split(text))


@dataclass(frozen=True)
class Tokenizer:
    """How a text becomes tokens: `split` cuts it, and `normalise` gives each piece its vocabulary form.

    `k` is the length of a k-mer, and `language` the ISO 639-1 code for `lemmas`. With `sequence`, as for DNA
    or proteins, characters and k-mers ignore case and white space. `rules=1` keeps the rules of models
    saved in format 1.

    >>> Tokenizer().split("It's well-made, isn't it?")
    ['It', "'s", 'well', '-', 'made', ',', 'is', "n't", 'it', '?']
    >>> Tokenizer("kmer", k=3, sequence=True).split("acg TA")
    ['ACG', 'CGT', 'GTA']
    >>> Tokenizer(lower=True, lemmas=True).normalise("Mice")
    'mouse'
    """

    unit: Literal["word", "char", "kmer"] = "word"
    k: int = 3
    lower: bool = False
    lemmas: bool = False
    language: str = "en"
    sequence: bool = False
    rules: int = 2

    def __post_init__(self) -> None:
        if self.unit not in UNITS:
            raise ValueError(f"expected a token unit among {', '.join(UNITS)}, got {self.unit!r}")
        if type(self.k) is not int or self.k < 1:
            raise ValueError(f"expected a whole number from 1 up for k, got {self.k!r}")
        if type(self.rules) is not int or self.rules not in (1, 2):
            raise ValueError(f"expected 1 or 2 as the version of the rules, got {self.rules!r}")
        for name, kind in (("lower", bool), ("lemmas", bool), ("language", str), ("sequence", bool)):
            if not isinstance(getattr(self, name), kind):
                raise ValueError(f"expected a {kind.__name__} for {name}, got {getattr(self, name)!r}")
        if self.lemmas:
            from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

            if self.unit != "word":
                raise ValueError(f"lemmas need word tokens, got the unit {self.unit!r}")
            if self.language not in SUPPORTED_LANGUAGES:
                known = ", ".join(sorted(SUPPORTED_LANGUAGES))
                raise ValueError(f"no lemmas for the language {self.language!r}; choose among {known}")

    def split(self, text: str) -> list[str]:
        """The pieces of a text, in order. Only a blank text has none."""
        if self.unit == "word":
            return list(chain.from_iterable(map(self._split_run, text.split())))
        text = "".join(text.upper().split()) if self.sequence else " ".join(text.split())
        text = composed(text)
        if self.unit == "char" or not text:
            return list(text)
        return [text[i : i + self.k] for i in range(max(1, len(text) - self.k + 1))]

    def normalise(self, token: str) -> str:
        """A piece or a tree's leaf as the vocabulary holds it: composed (NFC), with plain quotes."""
        token = composed(token.upper() if self.sequence else token)
        if self.rules > 1 and not token.isascii():
            token = token.translate(_PLAIN_QUOTES)
        if self.lemmas and token.strip():
            import simplemma

            token = simplemma.lemmatize(token.lower() if self.lower else token, lang=self.language)
        return token.lower() if self.lower else token

    def other_spellings(self, token: str) -> tuple[str, ...]:
        """The forms to try, in order, for a token that a model does not know.

        >>> Tokenizer().other_spellings("FILM")
        ('film', 'Film')
        """
        if self.rules == 1 or self.lower or self.sequence:
            return ()
        forms = dict.fromkeys((token.lower(), token.capitalize(), token.upper()))
        return tuple(form for form in forms if form != token)

    def _split_run(self, run: str) -> list[str]:
        if run.isascii():  # most runs are a plain word, perhaps with one mark after it
            if run.isalnum():
                return [run]
            if run[:-1].isalnum() and run[-1] in (',;:!?)".' if len(run) > _ABBREVIATION else ',;:!?)"'):
                return [run[:-1], run[-1]]
        return _WORDS[self.rules].findall(run)
