"""Runs many jobs: in this process, on a pool of processes, or on a Ray cluster."""

import logging
import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import dataclass, replace
from typing import Any

from pc_perception import __version__
from pc_perception.errors import DeviceLostError, PerceptionError
from pc_perception.labelling.jobs import Job
from pc_perception.labelling.labeller import Labeller, Task, Written
from pc_perception.runtime.backends import gpu_is_present
from pc_perception.runtime.host.workspace import available_cores
from pc_perception.runtime.model import load_model
from pc_perception.segmenter import Segmenter

# Starting a worker takes as long as labelling this much input.
_BYTES_PER_WORKER = 60 << 20


@dataclass(frozen=True)
class Recipe:
    """What each worker builds its Labeller from. `segmenter` holds Segmenter's arguments."""

    segmenter: dict[str, Any]
    task: Task

    def __str__(self) -> str:
        """All that decides what an output holds."""
        model = load_model(self.segmenter["model"]).digest
        return repr(
            (__version__, model, self.segmenter["precision"], replace(self.task, force=False))
        )


@dataclass(frozen=True)
class Outcome:
    """One bad input does not stop the others: its error is returned."""

    job: Job
    written: Written | None = None
    error: str | None = None


class _Worker:
    def __init__(self, recipe: Recipe, progress: bool = False) -> None:
        self.segmenter = Segmenter(**recipe.segmenter)
        self._labeller = Labeller(self.segmenter, recipe.task, progress=progress)

    def run(self, job: Job) -> Outcome:
        try:
            return Outcome(job, self._labeller.run(job))
        except DeviceLostError:
            raise
        except PerceptionError as error:
            return Outcome(job, error=str(error))


def run_jobs(
    recipe: Recipe, jobs: list[Job], workers: int | None, ray_address: str | None
) -> Iterator[Outcome]:
    """On as many processes as are asked for, or as the inputs are worth."""
    workers = min(workers or _workers_worth(recipe, jobs), len(jobs))
    if workers <= 1 and not ray_address:
        return run_here(recipe, jobs)
    recipe.task.check(load_model(recipe.segmenter["model"]).classes)  # once, not in every worker
    shared_cores = 1 if ray_address else max(available_cores() // workers, 1)
    threads = recipe.segmenter["threads"] or shared_cores
    recipe = replace(recipe, segmenter=recipe.segmenter | {"threads": threads})
    return (
        run_on_ray(recipe, jobs, ray_address) if ray_address else run_on_pool(recipe, jobs, workers)
    )


def _workers_worth(recipe: Recipe, jobs: list[Job]) -> int:
    on_gpu = recipe.segmenter["backend"] != "cpu" and gpu_is_present()
    if on_gpu or recipe.segmenter["threads"]:
        return 1
    files = (file for job in jobs for file in (job.source, *job.source.glob("*")))
    return min(available_cores(), sum(file.stat().st_size for file in files) // _BYTES_PER_WORKER)


_own_worker: list[_Worker] = []


def _run_remotely(recipe: Recipe, job: Job) -> Outcome:
    """A worker process serves one run, and keeps its model from job to job."""
    if not _own_worker:
        logging.basicConfig(format="%(message)s")
        _own_worker.append(_Worker(recipe))
    return _own_worker[0].run(job)


def run_here(recipe: Recipe, jobs: list[Job]) -> Iterator[Outcome]:
    """One after the other."""
    worker = _Worker(recipe, progress=True)
    with worker.segmenter:
        yield from map(worker.run, jobs)


def run_on_pool(recipe: Recipe, jobs: list[Job], workers: int) -> Iterator[Outcome]:
    """In the order in which they finish."""
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"))
    try:
        for future in as_completed([pool.submit(_run_remotely, recipe, job) for job in jobs]):
            yield future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def run_on_ray(recipe: Recipe, jobs: list[Job], address: str) -> Iterator[Outcome]:
    """Every machine needs this package, and the same paths to the inputs and outputs."""
    try:
        import ray
    except ImportError as error:
        raise PerceptionError("--ray needs Ray: install this package's [ray] extra") from error
    try:
        ray.init(address, logging_level=logging.WARNING)
    except ConnectionError as error:
        raise PerceptionError(f"cannot reach a Ray cluster at {address}: {error}") from error
    try:
        task = ray.remote(num_cpus=recipe.segmenter["threads"])(_run_remotely)
        pending = [task.remote(recipe, job) for job in jobs]
        while pending:
            (finished,), pending = ray.wait(pending)
            yield ray.get(finished)
    finally:
        ray.shutdown()
