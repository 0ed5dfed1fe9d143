"""CCG parsing of English with depccg (Yoshikawa, Noji and Matsumoto 2017)."""

import io
import reprlib
from collections.abc import Iterator
from contextlib import redirect_stderr
from dataclasses import dataclass
from functools import cache
from types import SimpleNamespace
from typing import Any, ClassVar, final

from qtn_parse.ccg.derivation import Derivation
from qtn_parse.ccg.readers import read_derivation
from qtn_parse.parser import AbstractParser, import_extra
from qtn_parse.tokens import Tokenizer

MAX_WORDS = 250

_MODELS = (None, "elmo", "rebank")
_ROOTS = ("S[dcl]", "S[wq]", "S[q]", "S[qem]", "NP")  # those of depccg's command line
_BATCH = 256


@final
@dataclass(frozen=True)
class DepccgParser(AbstractParser[Derivation]):
    """Parses with one of depccg's English models, which `depccg_en download` must have fetched."""

    name: ClassVar[str] = "depccg"

    model: str | None = None

    def __post_init__(self) -> None:
        if self.model not in _MODELS:
            raise ValueError(f"Expected a depccg model among {_MODELS}, got {reprlib.repr(self.model)}.")

    def _parse_batch(self, texts: list[str]) -> Iterator[Derivation | ValueError]:
        for first in range(0, len(texts), _BATCH):
            sentences = [Tokenizer(rules=1).split(text) for text in texts[first : first + _BATCH]]
            fitting = [words for words in sentences if len(words) <= MAX_WORDS]
            parses = iter(_search(self.model, fitting) if fitting else [])
            for words in sentences:
                if len(words) > MAX_WORDS:
                    yield ValueError(f"Expected a sentence of at most {MAX_WORDS} words, got {len(words)}.")
                elif (best := next(parses)[0]).score == float("-inf"):
                    yield ValueError(f"depccg found no parse of {' '.join(words)!r}.")
                else:
                    yield read_derivation(import_extra("depccg.printer.my_json").json_of(best.tree))


@cache
def _load(model: str | None) -> tuple[Any, Any]:
    """A model's supertagger and grammar."""
    import_extra("depccg.lang").set_global_language_to("en")
    try:
        tagger, config = import_extra("depccg.instance_models").load_model(model)
    except RuntimeError as error:
        raise ValueError(f"Cannot load depccg's model: {error}.") from error
    options = SimpleNamespace(disable_category_dictionary=False, disable_seen_rules=False)
    return tagger, import_extra("depccg.config").read_params(config.config, options)


def _search(model: str | None, sentences: list[list[str]]) -> list[list[Any]]:
    """depccg's scored trees for each sentence."""
    tagger, (binary_rules, unary_rules, word_categories, _) = _load(model)
    parsing = import_extra("depccg.parsing")
    category, token = import_extra("depccg.cat").Category.parse, import_extra("depccg.types").Token.of_word
    tokens = [[token(word) for word in words] for words in sentences]
    with redirect_stderr(io.StringIO()):  # its progress bar has no switch
        scores, tags = tagger.predict_doc(sentences)
        categories, roots = [category(tag) for tag in tags], [category(root) for root in _ROOTS]
        tokens, scores = parsing.apply_category_filters(tokens, scores, categories, word_categories)
        # A single chunk keeps depccg from forking, which is unsafe beside JAX's threads.
        return parsing.run(
            tokens, scores, categories, roots, binary_rules, unary_rules, max_chunk_size=_BATCH
        )
