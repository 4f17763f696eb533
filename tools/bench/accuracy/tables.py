"""The accuracy results as Markdown."""

import statistics
from collections.abc import Sequence

from bench.accuracy.measure import PEERS, REMEDY, Result, Row
from bench.results import markdown

ENGINES = ("qcc", *(peer.TITLE for peer in PEERS.values()))


def decibels(result: Result | None) -> str:
    return f"{result.sqnr_db:.1f}" if result else "-"


def signed(value: float | None) -> str:
    return "-" if value is None else f"{round(value, 1) + 0:+.1f}"


def change(result: Result | None) -> str:
    if not result:
        return "-"
    return f"{signed(result.change)} ({', '.join(map(signed, result.interval))})"


def cost(result: Result | None) -> str:
    return f"{result.slowdown:.1%}" if result else "-"


def sqnr_table(rows: Sequence[Row]) -> str:
    lines = []
    for row in rows:
        cells = [decibels(row.best(engine)) for engine in ENGINES]
        lines.append([row.network, *cells, signed(row.lead_db()), cost(row.best("qcc"))])
    if leads := [lead for row in rows if (lead := row.lead_db()) is not None]:
        lines.append(["**mean**", *[""] * len(ENGINES), signed(statistics.fmean(leads)), ""])
    header = ["SQNR, dB", *ENGINES, "qcc over the better peer", "lifted layers' cost"]
    return markdown(header, lines)


def task_table(rows: Sequence[Row]) -> str:
    lines = (
        [
            row.network,
            row.metric,
            f"{row.calibration_samples} + {row.evaluation_samples}",
            f"{row.float_score:.1f}",
            *(change(row.best(engine)) for engine in ENGINES),
        ]
        for row in rows
    )
    return markdown(
        ["Change, points (95% interval)", "metric", "samples", "float", *ENGINES], lines
    )


def remedy_table(rows: Sequence[Row]) -> str:
    lines = [
        [row.network, f"`{result.settings}`", decibels(result), change(result), cost(result)]
        for row in rows
        for result in row.results
        if result.engine == REMEDY
    ]
    header = ["With a flag", "flag", "SQNR, dB", "change", "lifted layers' cost"]
    return markdown(header, lines) if lines else ""


def settings_table(rows: Sequence[Row]) -> str:
    lines = []
    for row in rows:
        lines += [[row.network, r.engine, r.settings, decibels(r), change(r)] for r in row.results]
        lines += [[row.network, engine, reason, "-", "-"] for engine, reason in row.failures]
    return markdown(["Every setting tried", "engine", "settings", "SQNR, dB", "change"], lines)


def comparison(rows: Sequence[Row]) -> str:
    parts = (table(rows) for table in (sqnr_table, task_table, remedy_table, settings_table))
    return "\n".join(filter(None, parts))
