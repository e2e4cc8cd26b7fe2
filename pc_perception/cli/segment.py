"""`pc-perception segment`."""

import os
import time
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace

from tqdm import tqdm

from pc_perception.cli.options import input_options, model_settings
from pc_perception.errors import FileError
from pc_perception.labelling import pool
from pc_perception.labelling.jobs import Job, plan_jobs
from pc_perception.runtime.backends import gpu_is_present
from pc_perception.runtime.cpu.workspace import available_cores
from pc_perception.runtime.model import load_model

# Starting a worker takes as long as labelling this much input.
_BYTES_PER_WORKER = 60 << 20


def run(options: Namespace) -> None:
    """In a folder, inputs that already have a newer output are skipped, and bad ones reported."""
    start = time.perf_counter()
    planned = plan_jobs(options.input.absolute(), options.output.absolute(), options.format)
    batch = planned[0].source != options.input.absolute()
    jobs = [job for job in planned if options.force or not (batch and job.is_done())]
    if len(jobs) < len(planned):
        print(f"skipping {len(planned) - len(jobs)} inputs that are already labelled")
    clouds, failures, written = 0, 0, os.path.commonpath([job.target.parent for job in planned])
    outcomes = _outcomes(options, jobs) if jobs else ()
    for outcome in tqdm(
        outcomes, total=len(jobs), unit="input", disable=len(jobs) < 2, leave=False
    ):
        if outcome.error and not batch:
            raise FileError(outcome.error)
        if outcome.error:
            tqdm.write(outcome.error)
        clouds, failures = clouds + outcome.clouds, failures + bool(outcome.error)
        written = written if batch else str(outcome.written)
    print(
        f"labelled {clouds} cloud{'s' * (clouds != 1)}"
        f" in {time.perf_counter() - start:.1f} s: {written}"
    )
    if failures:
        raise FileError(f"{failures} of {len(jobs)} inputs failed")


def _outcomes(options: Namespace, jobs: list[Job]) -> Iterator[pool.Outcome]:
    recipe = pool.Recipe(model_settings(options), input_options(options), options.force)
    workers = options.workers
    if workers is None:
        files = (file for job in jobs for file in (job.source, *job.source.glob("*")))
        worth = sum(file.stat().st_size for file in files) // _BYTES_PER_WORKER
        on_gpu = options.backend != "cpu" and gpu_is_present()
        workers = 1 if on_gpu or options.threads else min(available_cores(), worth)
    workers = min(workers, len(jobs))
    if workers <= 1 and not options.ray:
        return pool.run_here(recipe, jobs)
    load_model(options.model)  # fail once here, and not in every worker
    threads = options.threads or (1 if options.ray else max(available_cores() // workers, 1))
    recipe = replace(recipe, segmenter=recipe.segmenter | {"threads": threads})
    return (
        pool.run_on_ray(recipe, jobs, options.ray)
        if options.ray
        else pool.run_on_pool(recipe, jobs, workers)
    )
