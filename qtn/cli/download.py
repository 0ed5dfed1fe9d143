"""`qtn download`."""

from pathlib import Path
from typing import Annotated

from qtn_circuits.writing import keep_earlier

from . import options
from .options import argument, option
from .terminal import note, show, show_fields


def download(
    names: Annotated[list[str] | None, argument("NAME", "The data sets. Give none to list them.")] = None,
    out: Annotated[Path, option("Gets a folder for each data set.", "DIR")] = Path("data"),
    cache: Annotated[
        Path | None, option("Keep the source files here, not in the user's cache.", "DIR")
    ] = None,
    mirror: Annotated[str | None, option("Download from this copy of a cache folder.", "URL")] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Download public data sets, checked by hash, as folders to train on."""
    from qtn.data.files import json_lines, write_lines
    from qtn.data.named import named_rows
    from qtn.data.named.catalogue import CATALOGUE, look_up
    from qtn.data.named.corpora import lexicon

    entries = {name: look_up(name) for name in names or CATALOGUE}
    for name, entry in entries.items():
        fields: dict[str, object] = {
            name: entry.content,
            "  Credit": entry.credit,
            "  Licence": entry.licence,
        }
        if names:
            note(f"Fetching {name}")
            splits = named_rows(name, cache=cache, mirror=mirror)
            folder = out.expanduser() / name
            files = {folder / f"{split}.jsonl": "".join(json_lines(rows)) for split, rows in splits.items()}
            if entry.primitives:
                files[folder / "lexicon.txt"] = lexicon(splits, entry.primitives)
            for path, text in files.items():
                if path.exists() and path.read_bytes() != text.encode():
                    keep_earlier([path], overwrite, f"{path} exists and differs")
            folder.mkdir(parents=True, exist_ok=True)
            for path, text in files.items():
                write_lines([text], path)
            sizes = ", ".join(f"{len(rows):,} {split}" for split, rows in splits.items())
            fields |= {"  Rows": sizes, "  Saved in": folder}
        show_fields(fields)
        show()
