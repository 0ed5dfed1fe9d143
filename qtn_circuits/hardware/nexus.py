"""Paid runs through Quantinuum Nexus. These are the only functions that contact a host."""

import json
import logging
import math
import os
import time
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ..writing import replacing
from .devices import MAX_CIRCUITS, MAX_SHOTS, Device, check_shots
from .estimate import Estimate, estimate
from .observables import Observables

_PAUSES = 1, 2, 4, 8, 15, 30, 60  # seconds before each new try after a dropped connection
_log = logging.getLogger(__name__)


def _qnexus() -> Any:
    try:
        import qnexus
    except ImportError as error:
        raise ImportError('Nexus needs qnexus: run pip install ".[nexus]" in a clone.') from error
    return qnexus


def check_job(path: Path, shots: int, prices: Sequence[float], max_cost: float) -> None:
    """Refuse a job of circuits with these prices that is over a limit, or would overwrite a record."""
    check_shots(shots)
    if shots > MAX_SHOTS:
        raise ValueError(f"A job allows {MAX_SHOTS:,} shots; got {shots:,}. Submit several jobs.")
    if len(prices) > MAX_CIRCUITS:
        raise ValueError(f"A job allows {MAX_CIRCUITS} circuits; got {len(prices)}. Use a shorter input.")
    if not sum(prices) <= max_cost < math.inf:
        raise ValueError(
            f"The job costs about {sum(prices):.2f} HQC, so max_cost must be finite and no less; "
            f"got {max_cost}. Nothing was submitted."
        )
    if path.exists():
        raise FileExistsError(f"{path} exists, and may be the only record of a paid job. Name a new file.")


def submit(
    programs: Sequence[Any],
    path: Path,
    *,
    classes: Sequence[str],
    device: Device,
    shots: int,
    qubits: Sequence[int],
    prices: Sequence[float],
    max_cost: float,
    project: str,
    observables: Observables | None,
) -> str:
    """Start one job, record it in a new file, and return its id.

    `programs` are pytket circuits for H2, and HUGR packages for Helios.
    """
    qnexus = _qnexus()
    name = f"qtn-{uuid.uuid4().hex}"
    project_ref = qnexus.projects.get_or_create(name=project)
    upload = qnexus.hugr.upload if device.helios else qnexus.circuits.upload
    uploaded = [upload(each, project=project_ref, name=f"{name}-{i}") for i, each in enumerate(programs)]
    target = _target(qnexus, device, qubits)

    # The record comes first: if Nexus takes the job and its answer is lost, the name still finds it.
    record = {"name": name, "device": device.name, "shots": int(shots), "circuits": len(programs)}
    record |= {"project": project, "classes": list(classes)}
    record |= {} if observables is None else {"observables": observables.to_dict()}
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8") as file:
        json.dump(record, file, indent=2)
        file.flush()
        os.fsync(file.fileno())
    try:
        job = qnexus.start_execute_job(
            programs=uploaded,
            n_shots=[int(shots)] * len(programs),
            # Nexus applies a cap to each circuit apart, so each gets its share, rounded down.
            max_cost=[math.floor(1e6 * max_cost * (price / sum(prices))) / 1e6 for price in prices],
            project=project_ref,
            name=name,
            **target,
        )
    except (qnexus.exceptions.ResourceCreateFailed, qnexus.exceptions.AuthenticationError) as error:
        # Only a refusal shows that no job began. After a fault of the server, one may be running.
        if 400 <= (getattr(error, "status_code", 401) or 0) < 500:
            path.unlink()
        raise
    with replacing(path) as draft:
        draft.write_text(json.dumps(record | {"id": str(job.id)}, indent=2), "utf-8")
    return str(job.id)


def _target(qnexus: Any, device: Device, qubits: Sequence[int]) -> dict[str, Any]:
    """The arguments that name the device. An emulator of Helios must also be told how many qubits to hold."""
    if not device.helios:
        return {"backend_config": qnexus.QuantinuumConfig(device_name=device.name)}
    if device.kind != "emulator":
        return {"backend_config": qnexus.models.HeliosConfig(system_name=device.name)}
    emulator = qnexus.models.HeliosEmulatorConfig()
    config = qnexus.models.HeliosConfig(system_name=device.name, emulator_config=emulator)
    return {"backend_config": config, "n_qubits": list(qubits)}


def fetch(
    path: str | os.PathLike[str],
    *,
    timeout: float | None = None,
    confidence: float = 0.95,
    allow_error: bool = False,
) -> Estimate:
    """Wait for the job that `Export.submit` recorded in this file, and estimate from its results.

    A job that stopped early, at its cost cap for instance, gives an estimate from the shots that it ran, and
    logs why. One that ended in error does so only with `allow_error`. After `timeout` seconds this raises
    TimeoutError and the job runs on.
    """
    try:
        record = json.loads(Path(path).read_bytes())
        name, classes, n_circuits = record["name"], record["classes"], record["circuits"]
        observables = Observables.from_dict(record["observables"]) if "observables" in record else None
        is_checker = record["device"].endswith("SC")
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"{path} is not a job file. Pass the file that `submit` wrote.") from error
    qnexus = _qnexus()
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)

    def wait() -> None:
        qnexus.jobs.wait_for(job, timeout=None if timeout is None else max(deadline - time.monotonic(), 0))

    def patiently[T](call: Callable[[], T]) -> T:
        return _patiently(call, qnexus, deadline)

    try:
        job = patiently(lambda: qnexus.jobs.get(**{"id": record["id"]} if "id" in record else {"name": name}))
    except qnexus.exceptions.ZeroMatches as error:
        advice = "" if "id" in record else f", or else it never started: delete {path} and submit again"
        raise ValueError(f"Nexus has no job {name}. It may belong to another account{advice}.") from error
    try:
        patiently(wait)
    except qnexus.exceptions.JobError as error:
        status = patiently(lambda: qnexus.jobs.status(job))
        ending = f"Job {name} ended as {status.status.value}: {status.error_detail or status.message}."
        if is_checker or (status.status.value == "ERROR" and not allow_error):
            advice = (
                "" if is_checker else " For an estimate from any shots that it ran, pass allow_error=True."
            )
            raise ValueError(ending + advice) from error
        _log.warning("%s The estimate is from the shots that it ran.", ending)
    if is_checker:
        raise ValueError(
            f"Job {name} passed the syntax checker {record['device']}, whose bits mean nothing. "
            "For an estimate, export for a machine or an emulator."
        )

    items = patiently(lambda: qnexus.jobs.results(job, allow_incomplete=True))
    for number, item in enumerate(items):
        if item.type == "IncompleteJobItemRef":
            raise ValueError(
                f"Circuit {number} of job {name} has no result: {item.last_status.value} "
                f"({item.last_message}). See the job in Nexus."
            )
    results = [patiently(item.download_result) for item in items]
    return estimate(results, classes, n_circuits, confidence, observables)


def _patiently[T](call: Callable[[], T], qnexus: Any, deadline: float) -> T:
    """Make a call that changes nothing, and again after a dropped connection or a fault of the server."""
    from httpx import TransportError
    from websockets.exceptions import WebSocketException

    for pause in _PAUSES:
        try:
            return call()
        except (OSError, TransportError, WebSocketException, qnexus.exceptions.ResourceFetchFailed) as error:
            if isinstance(error, TimeoutError) or (getattr(error, "status_code", None) or 500) < 500:
                raise
            if time.monotonic() + pause > deadline:
                raise TimeoutError("Nexus did not answer in time. Fetch the job again later.") from error
            time.sleep(pause)
    return call()
