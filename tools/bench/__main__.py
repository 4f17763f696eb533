"""Compares qcc with ONNX Runtime and OpenVINO. docs/performance.md gives the method."""

import argparse
import json
import re
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from bench import chart, growth, results, scaling, speed, startup
from bench.accuracy import measure, tables, techniques
from bench.accuracy.tasks import TASKS, Task
from bench.contenders import ENGINES, candidates
from bench.engines import Settings
from bench.engines.openvino_build import ONEDNN_ISA
from bench.machine import describe_cpu
from bench.paths import BUILD, CORPUS
from bench.suite import SUITE, Network

FORMAT_VERSION = 1


def listed(pattern: str, expected: str) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        for item in text.split(","):
            if not re.fullmatch(pattern, item):
                raise argparse.ArgumentTypeError(f"{item!r} is not {expected}")
        return list(dict.fromkeys(text.split(",")))

    return parse


def one_of(names: dict[str, Any]) -> Callable[[str], list[str]]:
    return listed("|".join(names), f"one of {', '.join(names)}")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/bench.sh", description=__doc__)
    add = parser.add_argument
    add("mode", nargs="?", default="speed", choices=MODES, help="default: speed")
    add(
        "--models",
        type=one_of(SUITE | TASKS),
        help=f"some of {','.join(SUITE)}; "
        f"for accuracy, techniques and ranges, of {','.join(TASKS)}",
    )
    add(
        "--engines",
        type=one_of(ENGINES),
        default="qcc,onnxruntime,openvino",
        help=f"some of {','.join(ENGINES)} (default: %(default)s)",
    )
    add(
        "--rows",
        type=listed(r"([1-9]\d*|N)x[1-9]\d*", "BATCHxTHREADS"),
        default="1x1,1x2,Nx2",
        help="BATCHxTHREADS, where N is the network's large batch (default: %(default)s)",
    )
    add("--seconds", type=float, default=4, help="timed for each row (default: %(default)s)")
    add("--rounds", type=int, default=6, help="turns for each engine (default: %(default)s)")
    add("--isa", choices=ONEDNN_ISA, help="cap the instruction set")
    add("--exact", action="store_true", help="ONNX Runtime's mode that does not saturate on AVX2")
    add("--qcc-flags", default="", help="more for qcc compile, as in --qcc-flags=-O2")
    add("--keep-bundles", action="store_true", help="relink, but do not recompile, older bundles")
    add("--out", type=Path, default=BUILD / "bench", help="folder for the results")
    args = parser.parse_args()
    if args.rounds < 1 or not args.seconds > 0:
        parser.error("--rounds and --seconds must be positive")
    known = TASKS if args.mode in ("accuracy", "techniques", "ranges") else SUITE
    if strangers := [name for name in args.models or () if name not in known]:
        parser.error(f"{args.mode} has no {strangers[0]}: choose from {','.join(known)}")
    flags = tuple(shlex.split(args.qcc_flags))
    args.settings = Settings(args.isa, args.exact, flags, args.keep_bundles)
    return args


def networks(args: argparse.Namespace, default: tuple[str, ...]) -> Iterator[Network]:
    for name in args.models or default:
        if SUITE[name].available():
            yield SUITE[name]
        else:
            print(f"leaving out {SUITE[name].title}: it is not in {CORPUS}", file=sys.stderr)


def publish(args: argparse.Namespace, table: str, data: dict[str, Any], svg: str = "") -> None:
    if not data["rows"]:
        raise RuntimeError("nothing could be measured")
    versions = {ENGINES[name].title: ENGINES[name].version() for name in args.engines}
    cpu = describe_cpu() + (f", capped to {args.isa}" if args.isa else "")
    caption = f"{cpu}. {', '.join(f'{title} {version}' for title, version in versions.items())}."
    document = {"version": FORMAT_VERSION, "cpu": cpu, "engines": versions, **data}
    files = {"md": f"{table}\n{caption}\n", "json": json.dumps(document, indent=1), "svg": svg}
    stem = args.out / "-".join(filter(None, (args.mode, args.isa)))
    args.out.mkdir(parents=True, exist_ok=True)
    print(files["md"], end="")
    for suffix, content in files.items():
        if content:
            Path(f"{stem}.{suffix}").write_text(content, encoding="utf-8")
            print(f"wrote {stem}.{suffix}", file=sys.stderr)


def run_prepare(args: argparse.Namespace) -> None:
    for network in networks(args, tuple(SUITE)):
        for batch in dict(speed.parse_rows(args.rows, network)):
            print(f"preparing {network.title}, batch {batch}", file=sys.stderr)
            candidates(args.engines, network, batch, args.settings)


def run_speed(args: argparse.Namespace) -> None:
    rows = []
    for network in networks(args, tuple(SUITE)):
        for batch, threads in speed.parse_rows(args.rows, network):
            if found := candidates(args.engines, network, batch, args.settings):
                rows.append(
                    speed.measure_row(network, found, batch, threads, args.seconds, args.rounds)
                )
                times = ", ".join(f"{e} {m.cell()}" for e, m in rows[-1].measurements.items())
                print(f"{network.title} {batch}x{threads}: {times}", file=sys.stderr)
    data = {
        "rows": [asdict(row) | {"speedup": row.speedup()} for row in rows],
        "geometric_mean": results.geometric_mean(rows),
    }
    publish(args, results.table(rows), data, chart.chart(rows) if rows else "")


def run_scaling(args: argparse.Namespace) -> None:
    args.engines = ["qcc"]
    rows = [
        scaling.measure(network, args.settings, args.seconds)
        for network in networks(args, tuple(SUITE))
    ]
    publish(args, scaling.table(rows), {"rows": rows})


def run_startup(args: argparse.Namespace) -> None:
    rows = []
    for network in networks(args, ("resnet50",)):
        threads = max(threads for _, threads in speed.parse_rows(args.rows, network))
        found = candidates(args.engines, network, 1, args.settings)
        rows += startup.measure(network, found, threads, args.rounds)
    publish(args, startup.table(rows), {"rows": rows})


def run_growth(args: argparse.Namespace) -> None:
    args.engines = ["qcc"]
    rows = [growth.measure(title, args.settings.qcc_flags) for title in growth.SHAPES]
    publish(args, growth.table(rows), {"rows": rows})


def tasks(args: argparse.Namespace, default: Iterable[str]) -> list[Task]:
    if not CORPUS.is_dir():
        raise RuntimeError(f"{CORPUS} is missing: set QCC_SHARED to the folder with corpus/")
    return [TASKS[name] for name in args.models or default]


def run_accuracy(args: argparse.Namespace) -> None:
    peers = [name for name in args.engines if name in measure.PEERS]
    label = args.qcc_flags or measure.DEFAULT
    flags = {label: args.settings.qcc_flags} if "qcc" in args.engines else {}
    rows = [measure.measure(task, peers, flags) for task in tasks(args, TASKS)]
    publish(args, tables.comparison(rows), {"rows": list(map(asdict, rows))})


def run_techniques(
    args: argparse.Namespace, flags: dict[str, list[str]] = techniques.FLAGS
) -> None:
    args.engines = ["qcc"]
    rows = [measure.measure(task, [], flags) for task in tasks(args, techniques.TASKS)]
    publish(args, techniques.table(rows), {"rows": list(map(asdict, rows))})


def run_ranges(args: argparse.Namespace) -> None:
    args.models = args.models or (*techniques.TASKS, "resnet18", "rnet")
    run_techniques(args, techniques.RANGE_FLAGS)


MODES = {
    "speed": run_speed,
    "scaling": run_scaling,
    "startup": run_startup,
    "growth": run_growth,
    "accuracy": run_accuracy,
    "techniques": run_techniques,
    "ranges": run_ranges,
    "prepare": run_prepare,
}

if __name__ == "__main__":
    arguments = parse_arguments()
    try:
        MODES[arguments.mode](arguments)
    except RuntimeError as error:
        sys.exit(f"error: {error}")
