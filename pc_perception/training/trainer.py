"""The training loop: on a CPU or CUDA, alone or under torchrun, and resumable at any checkpoint."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor, distributed, nn
from torch.utils.data import Dataset
from tqdm import tqdm

from pc_perception.errors import ConfigError
from pc_perception.nn.dense import freeze_statistics
from pc_perception.nn.export import unserved
from pc_perception.nn.paper import PaperShape
from pc_perception.nn.presets import SceneShape, logits_of
from pc_perception.nn.street import StreetShape
from pc_perception.nn.switches import Switches
from pc_perception.runtime.host.workspace import Workspace, available_cores
from pc_perception.training.batches import Batch, Batches
from pc_perception.training.block_batches import BlockBatches, ShapeBatches, shapes_of
from pc_perception.training.calibration import add_class_bias, calibrate
from pc_perception.training.config import TrainingConfig
from pc_perception.training.history import History
from pc_perception.training.label_checks import check_labels
from pc_perception.training.loading import in_order, loaders_for
from pc_perception.training.loss import memberships, segmentation_loss
from pc_perception.training.memory import Memory
from pc_perception.training.optimiser import optimisers, rate_factor
from pc_perception.training.sources import Adaptation, Corpus
from pc_perception.training.starting import recipe_of, starting_point
from pc_perception.training.torch_segmenter import TorchSegmenter

VALIDATION_SCENES = 1_000_000
_CLASS_WEIGHT_POWER = 0.2
_MAX_GRADIENT_NORM = 2.0
_logger = logging.getLogger(__name__)


class Trainer:
    """Goes on from `folder`'s checkpoint if there is one. Open bags are closed with `stack`."""

    def __init__(
        self,
        config: TrainingConfig,
        folder: Path,
        stack: ExitStack,
        device: str = "auto",
        threads: int | None = None,
    ) -> None:
        self._config, self._folder, self._stack = config, folder, stack
        config.model_classes.ids(config.class_bias)
        self._device, self.rank = _join(device, stack)
        cores = threads or max(available_cores() // int(os.environ.get("LOCAL_WORLD_SIZE", "1")), 1)
        self._loaders = loaders_for(self._device, cores)
        torch.set_num_threads(min(cores, 8))
        self._space = Workspace()
        self._checkpoint, self._start = starting_point(config, folder)
        self.network = self._checkpoint.network.to(self._device).train()
        self._memory = None
        self.start: TorchSegmenter | None = None  # the model as it was, if it labels scans
        if self._start and isinstance(self._start.shape, SceneShape):
            self.start = TorchSegmenter(self._start)
            if config.remember and isinstance(self._start.shape, StreetShape):
                self._memory = Memory(self._start, config.model_classes, self.network)
        decay = 0.0 if self._memory else config.weight_decay
        self._optimisers = optimisers(self.network, config.optimiser, decay)
        run = self._checkpoint.run or {"step": 0, "seconds": 0.0, "history": [], "optimisers": []}
        for optimiser, state in zip(self._optimisers, run["optimisers"], strict=False):
            optimiser.load_state_dict(state)
        self.step, self._seconds = run["step"], run["seconds"]
        self._history = History(config.model_classes, run["history"])
        self._corpus: Corpus | None = None
        self.validation: Corpus | None = None  # of scans; a network for shapes has none
        self._batches, self._class_weights = self._open_data(), None
        if config.loss == "balanced" and not self._memory:
            labels = torch.cat([self._allowed(self._batches[k]) for k in range(12)])
            self._class_weights = (labels.float().mean(dim=0) + 0.01) ** -_CLASS_WEIGHT_POWER

    def _open_data(self) -> Dataset[Batch]:
        config, shape, classes = self._config, self._checkpoint.shape, self._config.model_classes
        if not isinstance(shape, SceneShape):
            for source in config.validation:  # so that a wrong path shows now, and not at the end
                shapes_of(source)
            return ShapeBatches(config, shape, self.rank)
        adapting = held_back = None
        if self.start:
            adapting = Adaptation(self.start, config.remember if self._memory else 0.0)
            held_back = Adaptation(self.start, held_back=True)
        stack = self._stack
        self._corpus = Corpus(config.train, classes, 0, stack, adapting)
        self.validation = Corpus(config.validation, classes, VALIDATION_SCENES, stack, held_back)
        check_labels(self._corpus)
        check_labels(self.validation)
        if self._loaders:
            self._corpus.share_cache(stack)
        if isinstance(shape, PaperShape):
            return BlockBatches(config, shape, self._corpus, self.rank)
        return Batches(config, shape.switches, self._corpus, self.rank)

    def run(self) -> Path | None:
        """Train to the end. The first process returns the model file, or the weights where
        the runtime cannot serve the network. The others return None."""
        if self.step:
            _logger.info("resuming at step %d", self.step)
        with tqdm(
            total=self._config.steps,
            initial=self.step,
            unit="step",
            disable=self.rank > 0,
            mininterval=1,
        ) as bar:
            for loss in self.steps():
                bar.set_postfix(loss=f"{loss:.3f}", refresh=False)
                bar.update()
                if self.step % self._config.checkpoint_every == 0:
                    self._save()
        self._save()
        if self.rank:
            return None
        finished = replace(self._checkpoint, run=None)
        shape = finished.shape
        # A model that is held to its own probabilities stays calibrated.
        if isinstance(shape, SceneShape) and self._corpus and self.validation and not self._memory:
            calibrate(self.network, shape, self._corpus, self.validation)
        add_class_bias(self.network, self._config.model_classes, self._config.class_bias)
        finished.save(self._folder / "model.pt")
        if settings := unserved(finished.shape):
            _logger.info("not exported: the runtime does not serve %s", ", ".join(settings))
            return self._folder / "model.pt"
        finished.export(self._folder / "model.onnx")
        return self._folder / "model.onnx"

    def steps(self) -> Iterator[float]:
        """Take one step at a time, until the steps or the minutes are spent. Yields each loss."""
        config, model = self._config, _shared(self.network, self._checkpoint.shape.switches)
        batches = in_order(self._batches, range(self.step, config.steps), self._loaders)
        started = time.monotonic() - self._seconds
        for batch in batches:
            if (progress := self._progress()) >= 1:
                return
            if self._memory or progress >= 1 - config.frozen_statistics:
                freeze_statistics(self.network)
            allowed = self._allowed(batch)
            rows = torch.from_numpy(batch.rows).to(self._device)
            torch.manual_seed(hash((config.seed, self.rank, self.step)))  # for dropout
            logits = logits_of(model, batch.geometry, self._space).index_select(0, rows)
            loss = self._loss(batch, logits, allowed, rows)
            model.zero_grad()
            loss.backward()
            norm = nn.utils.clip_grad_norm_(model.parameters(), _MAX_GRADIENT_NORM)
            self._history.add(self.step, loss.item(), norm.item(), logits.detach(), allowed)
            rate = config.learning_rate * rate_factor(config.schedule, progress)
            for optimiser in self._optimisers:
                optimiser.param_groups[0]["lr"] = rate
                optimiser.step()
            if self._memory:
                self._memory.draw_back(rate)
            self.step, self._seconds = self.step + 1, time.monotonic() - started
            yield loss.item()

    def _loss(self, batch: Batch, logits: Tensor, allowed: Tensor, rows: Tensor) -> Tensor:
        if self._memory is None or batch.roles is None:
            smoothing = self._config.label_smoothing
            return segmentation_loss(logits, allowed, self._class_weights, smoothing)
        roles = torch.from_numpy(batch.roles).to(self._device, torch.int64)
        return self._memory.loss(logits, allowed, roles, (batch.geometry, self._space), rows)

    def _progress(self) -> float:
        """From 0 to 1, by the first process's clock, so that all processes stop together."""
        by_time = self._seconds / 60 / self._config.minutes if self._config.minutes else 0.0
        if distributed.is_initialized():
            distributed.broadcast(agreed := torch.tensor(by_time, device=self._device), 0)
            by_time = agreed.item()
        return float(max(self.step / self._config.steps, by_time))

    def _allowed(self, batch: Batch) -> torch.Tensor:
        return memberships(
            torch.from_numpy(batch.class_sets).to(self._device), len(self._config.classes)
        )

    def _save(self) -> None:
        if self.rank == 0:
            run = {
                "config": recipe_of(self._config),
                "start": self._start and self._start.content(),
                "step": self.step,
                "seconds": self._seconds,
                "history": self._history.rows,
                "optimisers": [optimiser.state_dict() for optimiser in self._optimisers],
            }
            replace(self._checkpoint, run=run).save(self._folder / "checkpoint.pt")
            self._history.write(self._folder)


def _shared(network: nn.Module, switches: Switches) -> nn.Module:
    if not distributed.is_initialized():
        return network
    no_queries = switches.weighting != "attention"
    return nn.parallel.DistributedDataParallel(network, find_unused_parameters=no_queries)


def _join(device: str, stack: ExitStack) -> tuple[torch.device, int]:
    """This process's device and rank. Under torchrun it joins the other processes."""
    if device == "cuda" and not torch.cuda.is_available():
        raise ConfigError(f"torch {torch.__version__} finds no CUDA device")
    chosen = torch.device("cpu")
    if device != "cpu" and torch.cuda.is_available():
        chosen = torch.device("cuda", int(os.environ.get("LOCAL_RANK", "0")))
        torch.cuda.set_device(chosen)
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        return chosen, 0
    distributed.init_process_group("nccl" if chosen.type == "cuda" else "gloo")
    stack.callback(distributed.destroy_process_group)
    return chosen, distributed.get_rank()
