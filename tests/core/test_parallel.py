"""The parallel map on a real Dask scheduler with two worker processes, all on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import pandas as pd
import pytest
from distributed import Client

import phenotree as pt
from phenotree import genotypes as gt
from phenotree.core import dask_backend
from phenotree.core.parallel import parallel_map

pytestmark = pytest.mark.xdist_group("cluster")


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    local = ["--scheduler-file", "address.json", "--host", "127.0.0.1", "--no-dashboard"]
    local += ["--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", "--nthreads", "1", "--no-nanny"]
    with ExitStack() as running:
        for role in (["scheduler", "--port", "0"], worker, worker):
            command = [sys.executable, "-m", "dask", *role, *local]
            process = subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)
            running.enter_context(process)
            running.callback(process.kill)
        with Client(scheduler_file=folder / "address.json", set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield json.loads((folder / "address.json").read_bytes())["address"]


@pytest.fixture
def both_ways(scheduler, monkeypatch):
    """Call with `n_jobs` for one local process and for the cluster, which must get tasks."""
    sent, on_cluster = [], dask_backend.on_cluster
    monkeypatch.setenv(dask_backend.SCHEDULER, scheduler)
    monkeypatch.setattr(
        dask_backend, "on_cluster", lambda *task: sent.append(1) or on_cluster(*task)
    )

    def compare(work):
        local = work(1)
        assert not sent
        pd.testing.assert_frame_equal(work(None), local, check_exact=True)
        assert sent

    return compare


def test_bootstraps(both_ways, fork, fork_model):
    both_ways(lambda n: fork_model.stability(fork.table, n_resamples=4, n_jobs=n).patients)


def test_null_tables(both_ways, fork, fork_model):
    def nulls(n_jobs):
        test = fork_model.structure_test(fork.table[:300], n_null=19, n_jobs=n_jobs)
        return pd.DataFrame(test.null_gradients)

    both_ways(nulls)


def test_an_imputation_grid_with_its_checkpoints_kept_here(both_ways, fork, tmp_path):
    def summary(n_jobs):
        return pt.compare_imputers(
            fork.table, label="died", ignore=["pid", "years"], methods=["mean", "gaussian"],
            checkpoint=tmp_path / str(n_jobs), n_jobs=n_jobs,
        ).scores.drop(columns="seconds")  # fmt: skip

    both_ways(summary)
    assert len(list(tmp_path.glob("None/*.json"))) == 10


def test_repositories_with_files_named_from_another_folder(both_ways, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cohort = gt.simulate_status(gt.simulate_genotypes("all", 900, 500), n_causal=4)
    gt.association_scan(cohort.take(slice(600, None))).to_csv("gwas.csv", index=False)
    parts = {"a": cohort.take(slice(300)), "b": cohort.take(slice(300, 600))}
    options = {"gwas": "gwas.csv", "experts": ["lda"], "effort": "quick"}
    both_ways(lambda n: gt.RepositoryStack(**options, n_jobs=n).fit(parts).predict_table(cohort))


def test_causal_repetitions(both_ways):
    small = {"size": 60, "junctions": 50, "repetitions": 3}
    both_ways(lambda n: pt.causal.run_scenario("confounder_stable", n_jobs=n, **small))


def test_a_run_hands_the_scheduler_to_its_notebooks(scheduler, cli, tmp_path):
    pt.causal.simulate_sites().to_csv("t.csv", index=False)
    audit = ["run", "--table", "t.csv", "--analysis", "audit", "--outcome", "case"]
    audit += ["--set", "site=site", "--effort", "quick"]
    with Client(scheduler, set_as_default=False) as client:
        client.get_task_stream()
        start = time.time()
        assert cli(*audit, "--scheduler", scheduler, "--out", "there")[0] == 0
        assert client.get_task_stream(start)
    assert cli(*audit, "--jobs", "1", "--out", "here")[0] == 0
    there, here = (path.read_text() for path in tmp_path.glob("*/data/derived/t_*/performance.csv"))
    assert there == here


def test_an_absent_scheduler_is_named_before_any_notebook(cli, monkeypatch):
    monkeypatch.setattr(dask_backend, "_SECONDS_TO_CONNECT", 1)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        status, output, errors = cli("run", "support2", "--scheduler", address)
    assert (status, output) == (2, "")
    assert f"No Dask scheduler answers at '{address}'" in errors


def test_a_workers_error_arrives_as_itself(scheduler, monkeypatch):
    monkeypatch.setenv(dask_backend.SCHEDULER, scheduler)
    with pytest.raises(pt.InputError, match="csv does not exist"):
        parallel_map(pt.read_table, ["a.csv", "a.csv"])


def test_killing_a_worker_loses_nothing(scheduler, monkeypatch, tmp_path):
    """Last, since it leaves one worker."""

    def square(number):
        if number == 9 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return sum(parallel_map(abs, [number] * number))

    monkeypatch.setenv(dask_backend.SCHEDULER, scheduler)
    assert parallel_map(square, range(20)) == [number**2 for number in range(20)]
    assert dask_backend.count_workers(scheduler) == 1
