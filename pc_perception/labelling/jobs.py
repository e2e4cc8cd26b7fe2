"""Works out which input goes to which output, and refuses what would lose a user's data."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from pc_perception.errors import FileError
from pc_perception.files.bags import is_bag
from pc_perception.files.formats import SCAN_FORMATS, scans_under
from pc_perception.labelling import FILE_FORMATS
from pc_perception.labelling.replacing import check_apart

BAG = "bag"
MCAP = "mcap"


@dataclass(frozen=True)
class Job:
    """`target` is a file, a bag, or a folder that gets a file for each cloud of a bag."""

    source: Path
    target: Path
    format: str

    @property
    def is_bag(self) -> bool:
        """Whether all the clouds go into one bag, with the other topics."""
        return self.format in (BAG, MCAP)


def stem(name: str) -> str:
    """A scan's or bag's name without its extension."""
    for suffix in (".pcd.bin", *SCAN_FORMATS, ".mcap", ".db3", ".bag"):
        if name.lower().endswith(suffix):
            return name[: -len(suffix)]
    return name


def output_folder(target: Path, file_format: str | None) -> Path:
    """Where many outputs go: `views.png` stands for a folder `views` of pictures."""
    names_format = not file_format and target.suffix.lower().lstrip(".") in FILE_FORMATS
    return target.with_suffix("") if names_format else target


def plan_jobs(source: Path, target: Path, file_format: str | None) -> list[Job]:
    """With `file_format`, `target` is a folder of such files. Without, its extension decides."""
    if not source.exists():
        raise FileError(f"cannot read {source}: No such file or directory")
    named = target.suffix.lower().lstrip(".")
    if not file_format and named not in FILE_FORMATS and named[:1].isalpha():
        raise FileError(
            f"cannot write .{named}: end in .{', .'.join(FILE_FORMATS)}, or in nothing for a bag"
        )
    kind = file_format or (named if named in FILE_FORMATS else BAG)
    folder = output_folder(target, file_format)
    if is_bag(source) or not source.is_dir():
        is_one_file = kind == MCAP or not is_bag(source)
        lone = folder / f"{stem(source.name)}.{kind}" if file_format and is_one_file else target
        jobs = [Job(source, lone, kind)]
    else:
        bags = _bags_under(source)
        scans = scans_under(source, has_bags=bool(bags))
        is_batch = bool(bags or file_format) or kind not in (BAG, MCAP)
        if folder.resolve().is_relative_to(source.resolve()) and is_batch:
            raise FileError(f"the output {folder} lies within the input {source}")
        if not bags and not scans:
            raise FileError(f"{source} is not a bag, and holds no scans or bags")
        jobs = [Job(source, target, kind)]
        if is_batch:
            names = {path: stem(str(path.relative_to(source))) for path in bags + scans}
            uses = Counter(names.values())
            jobs = []
            for path, name in names.items():
                name = name if uses[name] == 1 else f"{name}_{path.suffix[1:]}"
                is_one_file = kind == MCAP or (kind != BAG and path not in bags)
                suffix = f".{kind}" if is_one_file else ""
                jobs.append(Job(path, folder / (name + suffix), kind))
    for job in jobs:
        check_apart(job.source, job.target)
    return jobs


def _bags_under(folder: Path) -> list[Path]:
    bags = []
    for path in sorted(folder.iterdir()):
        if not path.name.startswith("."):
            bags += [path] if is_bag(path) else _bags_under(path) if path.is_dir() else []
    return bags
