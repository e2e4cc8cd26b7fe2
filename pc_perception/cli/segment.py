"""`pc-perception segment`."""

import os
import time
from argparse import Namespace

from tqdm import tqdm

from pc_perception.cli.options import input_options, input_settings, model_settings
from pc_perception.errors import FileError
from pc_perception.labelling.jobs import output_folder, plan_jobs
from pc_perception.labelling.labeller import Task
from pc_perception.labelling.pool import Recipe, run_jobs
from pc_perception.labelling.replacing import Ledger
from pc_perception.pipeline.findings import Findings


def run(options: Namespace) -> None:
    """Inputs that the same model and settings have labelled are skipped."""
    start = time.perf_counter()
    recipe = Recipe(model_settings(options), _task(options))
    planned = plan_jobs(options.input.absolute(), options.output.absolute(), options.format)
    batch = planned[0].source != options.input.absolute()
    where = os.path.commonpath([job.target.parent for job in planned])
    ledger = (
        Ledger(output_folder(options.output.absolute(), options.format), str(recipe))
        if batch
        else None
    )
    jobs = planned
    if ledger and not options.force:
        jobs = [job for job in planned if not ledger.is_done(job.source, job.target)]
    if len(jobs) < len(planned):
        print(f"skipping {len(planned) - len(jobs)} inputs that are already labelled")
    findings = Findings()
    failures = 0
    outcomes = run_jobs(recipe, jobs, options.workers, options.ray) if jobs else ()
    for outcome in tqdm(
        outcomes, total=len(jobs), unit="input", disable=len(jobs) < 2, leave=False
    ):
        if outcome.written:
            findings.levelled_by += outcome.written.findings.levelled_by
            if ledger:
                ledger.record(outcome.job.source, outcome.written.path)
            else:
                where = str(outcome.written.path)
        elif batch:
            tqdm.write(str(outcome.error))
            failures += 1
        else:
            raise FileError(outcome.error)
    clouds = findings.levelled_by.total()
    if clouds:
        print(findings.levelling)
    took = time.perf_counter() - start
    print(f"labelled {clouds} cloud{'s' * (clouds != 1)} in {took:.1f} s: {where}")
    if failures:
        raise FileError(f"{failures} of {len(jobs)} inputs failed")


def _task(options: Namespace) -> Task:
    height = options.ground_height
    return Task(
        input_options(options),
        input_settings(options),
        options.filter,
        {} if height is None else {"ground_height_m": height},
        tuple(dict.fromkeys(options.add)),
        options.force,
    )
