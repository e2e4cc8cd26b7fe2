"""Works out which input goes to which output, and refuses what would lose a user's data."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from pc_perception.errors import FileError
from pc_perception.files.bags import is_bag
from pc_perception.files.formats import SCAN_FORMATS, scans_under
from pc_perception.labelling import FILE_FORMATS

BAG = "bag"


@dataclass(frozen=True)
class Job:
    """`target` is a file, a bag, or a folder that gets a file for each cloud of a bag."""

    source: Path
    target: Path
    format: str

    def is_done(self) -> bool:
        """Outputs appear whole or not at all, so one that is newer than its input is finished."""
        return self.target.exists() and self.target.stat().st_mtime >= self.source.stat().st_mtime


def stem(name: str) -> str:
    """A scan's or bag's name without its extension."""
    for suffix in (".pcd.bin", *SCAN_FORMATS, ".mcap", ".db3", ".bag"):
        if name.lower().endswith(suffix):
            return name[: -len(suffix)]
    return name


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
    folder = target if file_format or kind == BAG else target.with_suffix("")
    if is_bag(source) or not source.is_dir():
        lone = (
            folder / f"{stem(source.name)}.{kind}" if file_format and not is_bag(source) else target
        )
        jobs = [Job(source, lone, kind)]
    else:
        bags, scans = _bags_under(source), scans_under(source)
        if folder.resolve().is_relative_to(source.resolve()) and (bags or kind != BAG):
            raise FileError(f"the output {folder} lies within the input {source}")
        if not bags and not scans:
            raise FileError(f"{source} is not a bag, and holds no scans or bags")
        jobs = [Job(source, target, BAG)]
        if bags or kind != BAG:
            names = {path: stem(str(path.relative_to(source))) for path in bags + scans}
            uses = Counter(names.values())
            jobs = []
            for path, name in names.items():
                name = name if uses[name] == 1 else f"{name}_{path.suffix[1:]}"
                suffix = f".{kind}" if kind != BAG and path not in bags else ""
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


def check_apart(source: Path, target: Path) -> None:
    """Refuse an output that is an input, holds one, or would become part of an input bag."""
    same = target.exists() and target.samefile(source)
    within = target.resolve().is_relative_to(source.resolve())
    if (
        same
        or source.resolve().is_relative_to(target.resolve())
        or (within and (is_bag(source) or target.exists()))
    ):
        raise FileError(f"the output {target} would overwrite or change the input {source}")


def check_replaceable(target: Path, *, force: bool, folder_of: str | None = None) -> None:
    """Even with `force`, a folder is replaced only if it holds nothing but output of that kind."""
    if not target.exists() and not target.is_symlink():
        return
    if not force:
        raise FileError(f"{target} exists: use --force to replace it")
    if target.is_dir():
        ours = ("*.db3", "metadata.yaml") if folder_of == BAG else (f"[0-9]*.{folder_of}",)
        if folder_of is None or not all(
            any(map(p.match, ours)) and p.is_file() for p in target.iterdir()
        ):
            raise FileError(
                f"{target} is a folder with other content, which --force does not replace"
            )
