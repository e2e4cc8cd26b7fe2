"""`pc-perception build-engine`."""

from argparse import Namespace

from pc_perception.errors import BackendError
from pc_perception.runtime.gpu.loading import cache_path, open_gpu
from pc_perception.runtime.model import load_model


def run(options: Namespace) -> None:
    """Run it as the user, and with the PC_PERCEPTION_CACHE, that the node will have."""
    model = load_model(options.model)
    open_gpu(model, options.precision, rebuild=options.force).backend.close()
    if not (path := cache_path(model, options.precision)).exists():
        raise BackendError(f"the engines work, but could not be written to {path.parent}")
    print(f"{options.precision} engines: {path}")
