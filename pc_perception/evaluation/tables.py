"""An evaluation's summary as tables of text, for the terminal and the report alike."""

from typing import Any

Table = list[list[str]]


def render(table: Table) -> str:
    """Columns aligned: the first to the left, the others to the right."""
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in table
    )


def summary_tables(summary: dict[str, Any]) -> dict[str, Table]:
    """Each table by its title, with its heading as its first row."""
    tables = {}
    if scores := summary["scores"]:
        columns = [scores, *scores["by_range"].values()]
        blank = [""] * len(scores["by_range"])
        tables["IoU, %"] = [
            ["class", "all", *scores["by_range"]],
            *(
                [name, *(f"{c['iou'][name]:.1f}" if name in c["iou"] else "-" for c in columns)]
                for name in scores["iou"]
            ),
            ["mIoU", *(f"{c['miou']:.1f}" for c in columns)],
            ["accuracy", f"{scores['accuracy']:.1f}", *blank],
            ["calibration error", f"{scores['calibration_error']:.1f}", *blank],
        ]
    if changed := summary.get("robustness"):
        rows = [
            [name, f"{miou:.1f}", f"{miou - changed['unchanged']:+.1f}"]
            for name, miou in changed.items()
        ]
        tables["Robustness"] = [["scans", "mIoU", "change"], *rows]
    if placements := summary.get("placements"):
        tables["Simulated things, ray-cast onto the paving at 4 to 12 m"] = [
            ["thing", "placed", "% person", "% ground", "gone from obstacles", "% of points kept"],
            *([kind, *(f"{v:.0f}" for v in found.values())] for kind, found in placements.items()),
            ["paving within 15 m", "", "", "", "", f"{summary['paving_in_obstacles']:.1f}"],
        ]
    if objects := summary.get("objects"):
        tables["Objects within 25 m"] = [
            ["class", "true", "% recall", "% precision"],
            *(
                [name, str(o["true"]), f"{o['recall']:.1f}", f"{o['precision']:.1f}"]
                for name, o in objects.items()
            ),
        ]
    if "flicker" in summary:
        tables["Over time"] = [
            ["measure", "value"],
            ["flicker, % a scan", f"{summary['flicker']:.1f}"],
        ]
        if summary.get("id_switches") is not None:
            tables["Over time"].append(["id switches", str(summary["id_switches"])])
    sources = [[source, str(count)] for source, count in summary["levelled_by"].items()]
    tables["Levelling"] = [["levelled by", "clouds"], *sources]
    counts = summary["points_per_class"] | {"(invalid)": summary["invalid_points"]}
    tables["Labels given"] = class_shares(counts)
    latency, timed = summary["latency_ms"], "end to end" if "live" in summary else "segmentation"
    frames = [["frames", "count"], ["labelled", str(summary["frames"])]]
    if live := summary.get("live"):
        frames += [["sent", str(live["sent"])], ["dropped", str(live["dropped"])]]
    frames.append(["malformed", str(summary.get("malformed", 0))])
    tables["Latency, ms"] = [["", *latency], [timed, *(f"{ms:.1f}" for ms in latency.values())]]
    return tables | {"Frames": frames}


def class_shares(counts: dict[str, int]) -> Table:
    """Points per class."""
    total = max(sum(counts.values()), 1)
    rows = [[name, f"{count:,}", f"{100 * count / total:.1f}"] for name, count in counts.items()]
    return [["class", "points", "%"], *rows]
