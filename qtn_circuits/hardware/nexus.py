"""Paid runs through Quantinuum Nexus. These are the only functions that contact a host."""

import json
import math
import os
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pytket.circuit import Circuit

from .estimate import Estimate, estimate


def _qnexus() -> Any:
    try:
        import qnexus
    except ImportError as error:
        raise ImportError('Nexus needs qnexus: run pip install ".[nexus]" in a clone.') from error
    return qnexus


def submit(
    circuits: Sequence[Circuit],
    path: Path,
    *,
    classes: Sequence[str],
    device: str,
    shots: int,
    prices: Sequence[float],
    max_cost: float,
    project: str,
) -> str:
    """Start one job for circuits with these prices, record it in a new file, and return its id."""
    price = sum(prices)
    if not price <= max_cost < math.inf:
        raise ValueError(
            f"The job costs about {price:.2f} HQC, so max_cost must be finite and no less; got {max_cost}. "
            "Nothing was submitted."
        )
    if path.exists():
        raise FileExistsError(f"{path} exists, and may be the only record of a paid job. Name a new file.")
    qnexus = _qnexus()
    name = f"qtn-{uuid.uuid4().hex}"
    project_ref = qnexus.projects.get_or_create(name=project)
    programs = [
        qnexus.circuits.upload(circuit=circuit, project=project_ref, name=f"{name}-{number}")
        for number, circuit in enumerate(circuits)
    ]
    # The record comes first: if Nexus takes the job and its answer is lost, the name still finds it.
    record = {"name": name, "device": device, "shots": int(shots), "circuits": len(circuits)}
    record |= {"project": project, "classes": list(classes)}
    path.parent.mkdir(parents=True, exist_ok=True)
    _write(path, record, "x")
    job = qnexus.start_execute_job(
        programs=programs,
        n_shots=[int(shots)] * len(programs),
        backend_config=qnexus.QuantinuumConfig(device_name=device),
        # Nexus applies a cap to each circuit apart, so each gets its share, rounded down.
        max_cost=[math.floor(1e6 * max_cost * (share / price)) / 1e6 for share in prices],
        project=project_ref,
        name=name,
    )
    draft = path.with_name(f".{name}")
    _write(draft, record | {"id": str(job.id)}, "w")
    draft.replace(path)
    return str(job.id)


def _write(path: Path, record: dict[str, Any], mode: str) -> None:
    with path.open(mode, encoding="utf-8") as file:
        json.dump(record, file, indent=2)
        file.flush()
        os.fsync(file.fileno())


def fetch(
    path: str | os.PathLike[str], *, timeout: float | None = None, confidence: float = 0.95
) -> Estimate:
    """Wait for the job that `Export.submit` recorded in this file, and estimate from its results.

    A job that stopped early, at its cost cap for instance, gives an estimate from the shots that it ran.
    After `timeout` seconds this raises TimeoutError and the job runs on.
    """
    try:
        record = json.loads(Path(path).read_bytes())
        name, classes, n_circuits = record["name"], record["classes"], record["circuits"]
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{path} is not a job file. Pass the file that `submit` wrote.") from error
    qnexus = _qnexus()
    job = qnexus.jobs.get(id=record["id"]) if "id" in record else qnexus.jobs.get(name=name)
    with suppress(qnexus.exceptions.JobError):
        qnexus.jobs.wait_for(job, timeout=timeout)
    items = qnexus.jobs.results(job, allow_incomplete=True)
    for number, item in enumerate(items):
        if item.type == "IncompleteJobItemRef":
            raise ValueError(
                f"Circuit {number} of job {name} has no result: {item.last_status.value} "
                f"({item.last_message}). See the job in Nexus."
            )
    return estimate([item.download_result() for item in items], classes, n_circuits, confidence)
