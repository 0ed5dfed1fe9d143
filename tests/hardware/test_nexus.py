"""Submission against a fake. The real qnexus is imported for its signatures and types, and never called."""

import inspect
import json
import math
import operator
import sys
import uuid
from types import SimpleNamespace

import pytest

from qtn_circuits.hardware import fetch
from tests.hardware import programs
from tests.hardware.test_estimate import result


class FakeNexus:
    """Takes only calls that fit the real signatures, and answers with the real reference types."""

    def __init__(self, real):
        self.real, self.calls, self.failures = real, {}, {}
        self.QuantinuumConfig, self.exceptions = real.QuantinuumConfig, real.exceptions
        self.references = real.models.references
        job = self.references.ExecuteJobRef.model_construct(id=uuid.uuid4())
        self.items = [self.finished({"0": 30, "1": 10}), self.finished({"0": 5, "1": 5})]
        self.projects = SimpleNamespace(get_or_create=self.fake("projects.get_or_create", "project"))
        self.circuits = SimpleNamespace(upload=self.fake("circuits.upload", "circuit"))
        self.start_execute_job = self.fake("start_execute_job", job)
        answers = {"get": job, "wait_for": None, "results": self.items}
        self.jobs = SimpleNamespace(**{name: self.fake(f"jobs.{name}", a) for name, a in answers.items()})

    def fake(self, name, answer):
        signature = inspect.signature(operator.attrgetter(name)(self.real))

        def call(*args, **kwargs):
            self.calls.setdefault(name, []).append(signature.bind(*args, **kwargs).arguments)
            if name in self.failures:
                raise self.failures[name]
            return answer

        return call

    def finished(self, counts):
        real = self.references.ExecutionResultRef
        inspect.signature(real.download_result).bind("self")
        return SimpleNamespace(type=real.model_fields["type"].default, download_result=lambda: result(counts))


@pytest.fixture
def nexus(monkeypatch):
    fake = FakeNexus(pytest.importorskip("qnexus"))
    monkeypatch.setitem(sys.modules, "qnexus", fake)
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
    nexus.failures["start_execute_job"] = ConnectionError()
    with pytest.raises(ConnectionError):
        exported.submit(file, shots=40, max_cost=50)
    assert "id" not in json.loads(file.read_text())
    assert fetch(file).shots == 50
    assert nexus.calls["jobs.get"] == [{"name": nexus.calls["start_execute_job"][0]["name"]}]


def test_a_job_that_stopped_early_gives_what_it_has(nexus, exported, file):
    exported.submit(file, shots=40, max_cost=50)
    nexus.failures["jobs.wait_for"] = nexus.exceptions.JobError("depleted")
    assert fetch(file).shots == 50
    status = nexus.references.JobStatusEnum.ERROR
    nexus.items[1] = nexus.references.IncompleteJobItemRef.model_construct(
        last_status=status, last_message="why"
    )
    with pytest.raises(ValueError, match=r"Circuit 1 .* no result: ERROR \(why\)"):
        fetch(file)


def test_the_missing_extra_is_named(monkeypatch, exported, file):
    monkeypatch.setitem(sys.modules, "qnexus", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[nexus\]"'):
        exported.submit(file, shots=40, max_cost=50)
