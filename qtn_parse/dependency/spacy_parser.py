"""Dependency parsing with spaCy."""

import contextlib
import hashlib
import json
import os
import reprlib
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar, Self, final

from qtn_parse.dependency.binarise import SENTENCE
from qtn_parse.dependency.tree import DependencyTree
from qtn_parse.parser import AbstractParser, import_extra

_BATCH = 64


@final
@dataclass(frozen=True)
class SpacyParser(AbstractParser[DependencyTree]):
    """Parses with a spaCy pipeline, given by name or folder.

    Attributes:
        version: of the pipeline that a saved model was trained with. Another version gets a warning.
    """

    name: ClassVar[str] = "spacy"

    model: str = "en_core_web_sm"
    version: str | None = field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.model, str | os.PathLike):
            raise ValueError(
                f"Expected a spaCy model's name or folder as text, got {reprlib.repr(self.model)}."
            )
        model = os.path.expanduser(self.model)
        object.__setattr__(self, "model", os.path.abspath(model) if _is_pipeline(model) else model)

    def is_installed(self) -> bool:
        """Whether spaCy and the pipeline are there. Neither is loaded."""
        return find_spec("spacy") is not None and self._identity()[1] is not None

    def to_dict(self) -> dict[str, Any]:
        """The pipeline's name and version. A folder's path stays on this machine, under a key."""
        name, version = self._identity()
        data = {"parser": self.name, "model": name, "version": self.version or version}
        if _is_pipeline(self.model):
            data["folder_key"] = key = hashlib.sha256(os.fsencode(self.model)).hexdigest()[:16]
            with contextlib.suppress(OSError):  # Without the note, the pipeline is looked for by its name.
                _note(key).parent.mkdir(parents=True, exist_ok=True)
                _note(key).write_bytes(os.fsencode(self.model))
        return data

    @classmethod
    def from_settings(cls, folder_key: str = "", **settings: Any) -> Self:
        with contextlib.suppress(OSError):
            if str(folder_key).isalnum() and _is_pipeline(
                path := os.fsdecode(_note(folder_key).read_bytes())
            ):
                settings["model"] = path
        return cls(**settings)

    def _identity(self) -> tuple[str, str | None]:
        """The pipeline's name, and the version that is here, if any is."""
        if _is_pipeline(self.model):
            meta = json.loads(Path(self.model, "meta.json").read_bytes())
            return f"{meta.get('lang')}_{meta.get('name')}", str(meta.get("version"))
        try:
            return self.model, metadata.version(self.model)
        except (metadata.PackageNotFoundError, ValueError):
            return Path(self.model).name, None

    @cached_property
    def _pipeline(self) -> Any:
        try:
            pipeline = import_extra("spacy").load(self.model, exclude=["ner", "lemmatizer"])
        except OSError as error:
            raise ValueError(
                f"Cannot load the spaCy model {self.model!r}. Install it with `python -m spacy download "
                "NAME`, or put its folder, under that name, in the working directory."
            ) from error
        if self.version not in (None, found := pipeline.meta["version"]):
            warnings.warn(
                f"The model was trained on the parses of {self.model} {self.version}, and {found} is here, "
                "so some parses may differ.",
                stacklevel=2,
            )
        return pipeline

    def _parse_batch(self, texts: list[str]) -> Iterator[DependencyTree | ValueError]:
        limit = self._pipeline.max_length
        docs = self._pipeline.pipe((text for text in texts if len(text) <= limit), batch_size=_BATCH)
        for text in texts:
            if len(text) > limit:
                yield ValueError(f"Expected at most {limit} characters, got {len(text)}. Split the text.")
            elif (doc := next(docs)).has_annotation("DEP"):
                yield read_doc(doc)
            else:
                raise ValueError(f"Expected a spaCy model with a dependency parser; {self.model!r} has none.")


def read_doc(doc: Any) -> DependencyTree:
    """The tree of a parsed spaCy `Doc`, in which further sentences hang under the first."""
    heads = [token.head.i + 1 for token in doc]
    relations = [token.dep_ or "dep" for token in doc]
    first, *others = (place for place, head in enumerate(heads) if head == place + 1)
    heads[first] = 0
    for root in others:
        heads[root], relations[root] = first + 1, SENTENCE
    return DependencyTree([token.text for token in doc], heads, relations, [t.pos_ or "_" for t in doc])


def _is_pipeline(path: str) -> bool:
    return os.path.isfile(os.path.join(path, "meta.json"))


def _note(key: str) -> Path:
    """The file, among the user's own data, that holds the path of a pipeline's folder."""
    import platformdirs

    return platformdirs.user_data_path("qtn") / "pipelines" / key
