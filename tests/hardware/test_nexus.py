"""Submission against a fake. The real qnexus is imported for its signatures and types, and never called."""

import inspect
import json
import math
import operator
import sys
import uuid
from types import SimpleNamespace

import httpx
import pytest
from hugr.package import Package
from hugr.qsystem.result import QsysResult

from qtn_circuits.hardware import fetch
from tests.hardware import programs
from tests.hardware.test_estimate import result
from tests.test_released import EXPECTED, RELEASED


class FakeNexus:
    """Takes only calls that fit the real signatures, and answers with the real reference types."""

    def __init__(self, real):
        self.real, self.calls, self.failures = real, {}, {}
        self.QuantinuumConfig, self.exceptions = real.QuantinuumConfig, real.exceptions
        self.models = real.models
        self.references = real.models.references
        job = self.references.ExecuteJobRef.model_construct(id=uuid.uuid4())
        self.items = [self.finished(result(counts)) for counts in EXPECTED["job"]["counts"]]
        self.projects = SimpleNamespace(get_or_create=self.fake("projects.get_or_create", "project"))
        self.circuits = SimpleNamespace(upload=self.fake("circuits.upload", "circuit"))
        self.hugr = SimpleNamespace(upload=self.fake("hugr.upload", "package"))
        self.start_execute_job = self.fake("start_execute_job", job)
        answers = {"get": job, "wait_for": None, "results": self.items}
        self.jobs = SimpleNamespace(**{name: self.fake(f"jobs.{name}", a) for name, a in answers.items()})

    def fake(self, name, answer):
        signature = inspect.signature(operator.attrgetter(name)(self.real))

        def call(*args, **kwargs):
            self.calls.setdefault(name, []).append(signature.bind(*args, **kwargs).arguments)
            if self.failures.get(name):
                raise self.failures[name].pop(0)
            return answer

        return call

    def end(self, status, detail):
        """As qnexus does for any ending but completion: waiting raises, and the status says why."""
        self.failures["jobs.wait_for"] = [self.exceptions.JobError()] * 2
        ending = self.real.models.job_status.JobStatus(self.references.JobStatusEnum[status], "", detail)
        self.jobs.status = self.fake("jobs.status", ending)

    def finished(self, answer):
        real = self.references.ExecutionResultRef
        inspect.signature(real.download_result).bind("self")
        return SimpleNamespace(type=real.model_fields["type"].default, download_result=lambda: answer)


@pytest.fixture
def nexus(monkeypatch):
    fake = FakeNexus(pytest.importorskip("qnexus"))
    monkeypatch.setitem(sys.modules, "qnexus", fake)
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    return fake


@pytest.fixture(scope="module")
def exported():
    return programs.export(programs.path(2), programs.path(4), device="H2-1")


@pytest.fixture
def file(tmp_path):
    return tmp_path / "job.json"


def test_a_job_is_capped_as_a_whole_and_fetched_from_its_file(nexus, exported, file):
    cap = exported.summarise(shots=40).credits + 0.01
    job_id = exported.submit(file, shots=40, max_cost=cap)
    (start,) = nexus.calls["start_execute_job"]
    assert [call["circuit"] for call in nexus.calls["circuits.upload"]] == exported.circuits
    assert (start["n_shots"], start["backend_config"].device_name) == ([40, 40], "H2-1")
    assert sum(start["max_cost"]) <= cap
    assert all(
        share >= size.credits(40) for share, size in zip(start["max_cost"], exported.sizes, strict=True)
    )
    assert list(file.parent.iterdir()) == [file]

    estimate = fetch(file)
    assert nexus.calls["jobs.get"] == [{"id": job_id}]
    assert (estimate.classes, estimate.probabilities.tolist()) == (exported.classes, [0.625, 0.375])


@pytest.mark.parametrize(
    ("shots", "cap", "message"),
    [
        (40, 9, "costs about"),
        (40, math.nan, "finite"),
        (40, math.inf, "finite"),
        (10_001, 1e6, "10,000 shots"),
    ],
)
def test_a_job_over_a_limit_makes_no_call(nexus, exported, file, shots, cap, message):
    with pytest.raises(ValueError, match=message):
        exported.submit(file, shots=shots, max_cost=cap)
    assert not nexus.calls
    assert not file.exists()


def test_a_job_needs_a_remote_device(nexus, file):
    with pytest.raises(ValueError, match="remote device"):
        programs.export(programs.path(2)).submit(file, shots=40, max_cost=50)
    assert not nexus.calls


def test_a_record_is_never_overwritten(nexus, exported, file):
    file.write_text("paid for")
    with pytest.raises(FileExistsError):
        exported.submit(file, shots=40, max_cost=50)
    assert (file.read_text(), nexus.calls) == ("paid for", {})
    with pytest.raises(ValueError, match="not a job file"):
        fetch(file)


def test_a_job_whose_answer_was_lost_is_found_by_name(nexus, exported, file):
    nexus.failures["start_execute_job"] = [ConnectionError()]
    with pytest.raises(ConnectionError):
        exported.submit(file, shots=40, max_cost=50)
    assert "id" not in json.loads(file.read_text())
    assert fetch(file).shots == 50
    assert nexus.calls["jobs.get"] == [{"name": nexus.calls["start_execute_job"][0]["name"]}]


def test_a_job_that_stopped_early_gives_what_it_has(nexus, exported, file, caplog):
    exported.submit(file, shots=40, max_cost=50)
    nexus.end("DEPLETED", "over the cap")
    assert fetch(file).shots == 50
    assert "DEPLETED: over the cap" in caplog.text
    status = nexus.references.JobStatusEnum.ERROR
    nexus.items[1] = nexus.references.IncompleteJobItemRef.model_construct(
        last_status=status, last_message="why"
    )
    with pytest.raises(ValueError, match=r"Circuit 1 .* no result: ERROR \(why\)"):
        fetch(file)


def test_a_job_that_ended_in_error_says_why(nexus, exported, file):
    exported.submit(file, shots=40, max_cost=50)
    nexus.end("ERROR", "an ion was lost")
    with pytest.raises(ValueError, match="ERROR: an ion was lost"):
        fetch(file)
    assert fetch(file, allow_error=True).shots == 50


def test_a_job_file_of_the_first_release_still_fetches(nexus):
    fetched = fetch(RELEASED / "job.json").to_dict()
    assert fetched == {name: pytest.approx(value) for name, value in EXPECTED["job"]["estimate"].items()}
    assert nexus.calls["jobs.get"] == [{"id": json.loads((RELEASED / "job.json").read_text())["id"]}]


@pytest.mark.parametrize(("code", "kept"), [(400, False), (403, False), (504, True)])
def test_only_a_refused_start_frees_its_file(nexus, exported, file, code, kept):
    nexus.failures["start_execute_job"] = [nexus.exceptions.ResourceCreateFailed("no", code)]
    with pytest.raises(nexus.exceptions.ResourceCreateFailed):
        exported.submit(file, shots=40, max_cost=50)
    assert (file.exists(), len(nexus.calls["start_execute_job"])) == (kept, 1)
    if kept:
        nexus.failures["jobs.get"] = [nexus.exceptions.ZeroMatches()]
        with pytest.raises(ValueError, match="never started"):
            fetch(file)


def test_a_fetch_outlasts_dropped_connections(nexus, exported, file):
    exported.submit(file, shots=40, max_cost=50)
    failed = nexus.exceptions.ResourceFetchFailed
    for name in ("jobs.get", "jobs.wait_for", "jobs.results"):
        nexus.failures[name] = [httpx.ReadError("dropped"), ConnectionResetError(), failed("busy", 503)]
    assert fetch(file).shots == 50
    for errors in ([failed("forbidden", 403)], [TimeoutError()], [httpx.ReadError("dropped")] * 8):
        nexus.failures["jobs.wait_for"] = errors.copy()
        with pytest.raises(type(errors[0])):
            fetch(file)
    assert len(nexus.calls["start_execute_job"]) == 1


def test_a_syntax_checker_gives_no_estimate(nexus, file):
    programs.export(programs.path(2), device="H2-1SC").submit(file, shots=40, max_cost=50)
    with pytest.raises(ValueError, match="passed the syntax checker H2-1SC"):
        fetch(file)


def test_too_many_circuits_make_no_call(nexus, file):
    with pytest.raises(ValueError, match="300 circuits; got 301"):
        programs.export(*[programs.path(1)] * 301, device="Helios-1").submit(file, shots=1, max_cost=1e4)
    assert not nexus.calls


@pytest.mark.parametrize("device", ["Helios-1", "Helios-1E-lite"])
def test_helios_takes_hugr_and_gives_tagged_shots(nexus, file, device):
    exported = programs.export(programs.path(2, postselect=True), device=device)
    exported.submit(file, shots=40, max_cost=50)
    (upload,), (start,) = nexus.calls["hugr.upload"], nexus.calls["start_execute_job"]
    config = start["backend_config"]
    assert isinstance(upload["hugr_package"], Package)
    assert (config.system_name, config.targets_hardware_device()) == (device, device == "Helios-1")
    assert start.get("n_qubits") == (None if device == "Helios-1" else [2])

    # Nexus sends JSON, so entries are lists. The last shot was cut short.
    readings = [(0, 0), (0, 1), (0, 1), (0, 1), (1, 0)]
    shots = [[["failed", failed], ["retries", 3], ["label", [bit]]] for failed, bit in readings]
    nexus.items[:] = [nexus.finished(QsysResult([*shots, []]))]
    estimate = fetch(file)
    assert (estimate.probabilities.tolist(), estimate.shots, estimate.shots_ran_out) == ([0.25, 0.75], 5, 1)


def test_the_missing_extra_is_named(monkeypatch, exported, file):
    monkeypatch.setitem(sys.modules, "qnexus", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[nexus\]"'):
        exported.submit(file, shots=40, max_cost=50)
