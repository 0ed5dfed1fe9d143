"""Source files, downloaded to a cache and checked by hash."""

import os
from pathlib import Path
from typing import NamedTuple

import platformdirs

_TIMEOUT_SECONDS = 30


class Source(NamedTuple):
    url: str
    sha256: str


def fetch(source: Source, folder: str, cache: str | os.PathLike[str] | None, mirror: str | None) -> Path:
    """The path of a file that has the source's hash. A missing or damaged copy is downloaded."""
    import pooch

    if mirror is not None and not mirror.startswith(("http://", "https://")):
        raise ValueError(f"expected the mirror's address to start with http:// or https://, got {mirror!r}")
    if cache is None:
        cache = platformdirs.user_cache_path("qtn", appauthor=False) / "datasets"
    path = Path(cache).expanduser() / folder / source.url.rpartition("/")[2]
    path.parent.mkdir(parents=True, exist_ok=True)
    url = source.url if mirror is None else f"{mirror.rstrip('/')}/{folder}/{path.name}"
    advice = f"Try again, name another mirror, or save the file yourself as {path}"
    downloader = pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS, chunk_size=2**16)
    log = pooch.get_logger()
    was_disabled, log.disabled = log.disabled, True
    try:
        pooch.retrieve(url, source.sha256, path.name, path.parent, downloader=downloader)
    except OSError as error:
        raise OSError(f"could not download {url}: {_cause(error)}. {advice}") from None
    except ValueError:
        raise ValueError(
            f"{url} is incomplete or another file: its SHA-256 is not {source.sha256}, "
            f"so it was discarded. {advice}"
        ) from None
    finally:
        log.disabled = was_disabled
    return path


def _cause(error: OSError) -> str:
    import requests

    if isinstance(error, requests.HTTPError) and error.response is not None:
        error.response.close()  # pooch leaves it open
        return f"the server answered {error.response.status_code} {error.response.reason}"
    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        return "the download was cut off"
    if isinstance(error, requests.exceptions.SSLError):
        return "the secure connection failed; check the server's certificate"
    if isinstance(error, requests.ConnectionError | requests.Timeout):
        return "the server cannot be reached, or stopped answering"
    return error.strerror or str(error)
