"""How fast data is read and encoded, how that scales, and how soon oversized files are refused.

    python benchmarks/reading.py --data data

Needs `qtn download imdb rotten_tomatoes`. The memory figures and the cap need Linux.
"""

import csv
import functools
import gzip
import json
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from common import arguments, build, files, report, timed

from qtn.data import Dataset, write_dataset

CAP = 2 * 10**9
# In a process of its own, so that the peak of memory is that of this one file.
READ = """
import json, re, resource, sys, time
if cap := int(sys.argv[2]):
    resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
from qtn.data import read_dataset
began = time.perf_counter()
try:
    result = len(read_dataset(sys.argv[1]))
except ValueError as error:
    result = str(error).removeprefix(sys.argv[1])
seconds = time.perf_counter() - began
peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
print(json.dumps({"result": result, "seconds": seconds, "megabytes": peak / 1000}))
"""


def read(path, cap=0):
    return json.loads(subprocess.check_output([sys.executable, "-c", READ, path, str(cap)]))


def scaling(args):
    """IMDb's training split, once and ten times over."""
    imdb = files(args.data / "imdb")["train"]
    with tempfile.TemporaryDirectory() as folder:
        for name in ("reviews.jsonl", "reviews.csv"):
            path, rows = Path(folder, name), []
            for times in (1, 10):
                texts, labels = imdb.texts * times, imdb.labels * times
                if path.suffix == ".jsonl":
                    write_dataset(Dataset(texts, labels), path)
                else:
                    with path.open("w", encoding="utf-8", newline="") as file:
                        csv.writer(file).writerows([("text", "label"), *zip(texts, labels, strict=True)])
                rows.append(read(path))
                ratios = {f"{key}_ratio": rows[-1][key] / rows[0][key] for key in ("seconds", "megabytes")}
                yield {"file": name, "times": times, **rows[-1], **ratios}


def limits(args):
    """Small files that unpack past a limit, read under a cap of 2 GB of memory."""
    import polars as pl

    megabyte = {"bytes": (b"a" * 1023 + b"\n") * 1024, "lines": b"a\n" * 2**19, "line": b"a" * 2**20}
    with tempfile.TemporaryDirectory() as folder:
        for name, piece in megabyte.items():
            Path(folder, f"{name}.txt.gz").write_bytes(gzip.compress(piece) * 4096)
        with (
            zipfile.ZipFile(Path(folder, "sheet.xlsx"), "w", zipfile.ZIP_DEFLATED) as archive,
            archive.open("xl/worksheets/sheet1.xml", "w", force_zip64=True) as sheet,
        ):
            sheet.writelines([megabyte["line"]] * 2048)
        repeated = pl.LazyFrame().select(text=pl.repeat("a" * 50_000, 100_000).cast(pl.Categorical))
        repeated.sink_parquet(Path(folder, "repeated.parquet"))
        Path(folder, "wide.csv").write_text("text" + ",x" * 30_000 + "\na" * 30_000)
        Path(folder, "nested.jsonl").write_text('{"a":' * 10**6)
        for path in sorted(Path(folder).iterdir()):
            yield {"file": path.name, "kilobytes": path.stat().st_size // 1000, **read(path, CAP)}


def encoding(args):
    """`model.encode` on Rotten Tomatoes' training sentences, once and ten times over; the best of five."""
    train = files(args.data / "rotten_tomatoes")["train"]
    for name in ("uTTN", "uCTNS", "rSTN"):
        model = build(name, train)
        for times in (1, 10):
            data = train[list(range(len(train))) * times]
            # A data set remembers its encoding, and a slice of it does not.
            seconds = min(timed(functools.partial(model.encode, data[:]))[1] for _ in range(5))
            yield {"model": name, "sentences": len(data), "sentences_per_second": len(data) / seconds}


if __name__ == "__main__":
    report(arguments(__doc__, [scaling, limits, encoding]))
