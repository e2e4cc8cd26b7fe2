"""`pc-perception make-bag`."""

from argparse import Namespace
from contextlib import ExitStack

import numpy as np
from tqdm import tqdm

from pc_perception.cloud.records import from_columns, set_aside
from pc_perception.files.bags.writer import write_bag
from pc_perception.files.clouds import InputOptions
from pc_perception.files.datasets import labelled_clouds
from pc_perception.labelling.outputs import writing
from pc_perception.labelling.replacing import check_apart, check_replaceable


def run(options: Namespace) -> None:
    """The `label` field holds the data set's own ids, so its class map still applies."""
    with ExitStack() as stack:
        clouds = labelled_clouds(options.input, InputOptions(), stack, options.label_field)
        check_apart(options.input, options.output)
        check_replaceable(options.output, force=options.force, is_folder=True)
        with writing(options.output), write_bag(options.output) as writer:
            for cloud in tqdm(clouds, unit="cloud", leave=False):
                records, names = cloud.scan.records, cloud.scan.records.dtype.names or ()
                columns = {set_aside(name, ["label"], names): records[name] for name in names}
                columns["label"] = np.asarray(cloud.ids).astype(np.uint32)
                writer.write_scan(cloud.time_ns, from_columns(columns), cloud.scan.height)
    print(f"wrote {len(clouds)} clouds to {options.output}")
