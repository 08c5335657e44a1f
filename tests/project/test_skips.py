"""What may be skipped: the fixtures of real weights, and CI's check of its reports."""

import os
import subprocess
import sys

import pytest

from support import real_weights, running
from support.mock_hub import Hub
from support.running import ROOT

MODEL = "maker/tiny"


@pytest.fixture
def hub(make, monkeypatch):
    server = Hub({MODEL: {file.name: file.read_bytes() for file in make().iterdir()}})
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("HF_HUB_OFFLINE")
    yield server
    server.close()


def outcome_of_pull():
    """A skip that escaped would make these tests skip, not fail."""
    try:
        return f"pulled {real_weights.pull(MODEL, os.environ)}"
    except pytest.skip.Exception as skip:
        return f"skipped: {skip}"
    except AssertionError as failure:
        return f"failed: {failure}"


def test_weights_that_the_hub_gives_are_used(hub, tmp_path):
    assert outcome_of_pull().startswith(f"pulled {tmp_path}/hf/hub/models--maker--tiny/")


@pytest.mark.parametrize("status", [401, 403, 404])
def test_a_refusal_is_a_skip(hub, status):
    hub.statuses = [status]
    assert outcome_of_pull().startswith("skipped: the hub refused real weights: ")


def test_no_network_is_a_skip_of_another_kind(hub, monkeypatch):
    hub.close()
    assert outcome_of_pull().startswith("skipped: the hub is out of reach: ")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert outcome_of_pull().startswith("skipped: the hub is out of reach: ")


def test_a_bad_request_or_a_damaged_download_is_a_failure(hub):
    hub.statuses = [400]
    assert outcome_of_pull().startswith("failed: eligo pull ended with 1: ")
    hub.damage = True
    outcome = outcome_of_pull()
    assert outcome.startswith("failed: ")
    assert "fails its checksum" in outcome


@pytest.mark.parametrize("ending", ["kill -KILL $$", "echo 'ERROR: LeakSanitizer' >&2; exit 1"])
def test_a_crash_is_a_failure_even_after_a_refusal(hub, monkeypatch, ending):
    hub.statuses = [403]
    command = running.command
    monkeypatch.setattr(
        running, "command", lambda *args: ["sh", "-c", f'"$@"; {ending}', "sh", *command(*args)]
    )
    outcome = outcome_of_pull()
    assert outcome.startswith("failed: ")
    assert "HTTP 403" in outcome


def check_skips(report):
    return subprocess.run([ROOT / ".ci" / "check-skips", report], capture_output=True, text=True)


def test_ci_refuses_a_skip_of_pytests_that_is_not_listed(tmp_path):
    (tmp_path / "test_module.py").write_text("import pytest\npytest.importorskip('absent')\n")
    (tmp_path / "test_cases.py").write_text(
        "import pytest\n"
        "def test_listed(): pytest.skip('this CPU lacks neon')\n"
        "def test_refused(): pytest.skip('the hub refused real weights: HTTP 403')\n"
        "def test_offline(): pytest.skip('the hub is out of reach: no route')\n"
        "def test_run(): pass\n"
    )
    command = [sys.executable, "-m", "pytest", "--junitxml=report.xml"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    done = check_skips(tmp_path / "report.xml")
    module, offline = done.stderr.splitlines()[1:]
    assert done.returncode == 1
    assert "test_module: could not import 'absent'" in module
    assert "test_offline: the hub is out of reach" in offline


@pytest.mark.parametrize(("reason", "status"), [("this CPU lacks neon", 0), ("no camera", 1)])
def test_ci_reads_the_reason_for_a_skip_of_ctests(tmp_path, reason, status):
    (tmp_path / "CTestTestfile.cmake").write_text(
        f'add_test(some sh -c "echo skipped: {reason} && exit 77")\n'
        "set_tests_properties(some PROPERTIES SKIP_RETURN_CODE 77)\n"
    )
    command = ["ctest", "--output-junit", "report.xml"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    done = check_skips(tmp_path / "report.xml")
    assert done.returncode == status
    assert reason in (done.stderr if status else done.stdout)
