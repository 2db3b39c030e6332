"""`perf_report`: a function measured over a range of sizes, as a table and a plot.

The table needs nothing else. A plot is drawn where matplotlib is installed, and `return_df` needs pandas.
"""

from __future__ import annotations

import csv
import html
import importlib.util
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass
class Benchmark:
    """A row for each of `x_vals`, given as `x_names`; a column for each of `line_vals`, given as `line_arg`."""

    x_names: Sequence[str]
    x_vals: Sequence[Any]
    line_arg: str
    line_vals: Sequence[Any]
    line_names: Sequence[str]
    plot_name: str
    args: dict[str, Any]
    xlabel: str = ""
    ylabel: str = ""
    x_log: bool = False
    y_log: bool = False
    styles: Sequence[tuple[str, str]] | None = None


class _Results:
    def __init__(self, benchmark: Benchmark, fn: Callable[..., Any], extra: dict[str, Any]) -> None:
        self.benchmark = benchmark
        names = benchmark.x_names
        unit = f" ({benchmark.ylabel})" if benchmark.ylabel else ""
        self.header = [*names, *(f"{line}{unit}" for line in benchmark.line_names)]
        self.sizes = [list(x) if isinstance(x, (list, tuple)) else [x] * len(names) for x in benchmark.x_vals]
        for size in self.sizes:
            if len(size) != len(names):
                raise ValueError(f"x_vals has {size}, but x_names has {len(names)} names")
        # By size and line: a value, and perhaps a low and a high one.
        self.points: list[list[Sequence[Any]]] = []
        for size in self.sizes:
            given = {**dict(zip(names, size)), **benchmark.args, **extra}
            row = [fn(**given, **{benchmark.line_arg: line}) for line in benchmark.line_vals]
            self.points.append([point if isinstance(point, (list, tuple)) else [point] for point in row])
        self.rows = [[*size, *(point[0] for point in row)] for size, row in zip(self.sizes, self.points)]

    def add_difference(self) -> None:
        self.header.append("Diff")
        for row in self.rows:
            row.append(row[-1] - row[-2])

    def cells(self, digits: int) -> list[list[str]]:
        rows = [self.header, *self.rows]
        return [[f"{value:.{digits}f}" if isinstance(value, float) else str(value) for value in row] for row in rows]

    def table(self) -> str:
        cells = self.cells(6)
        widths = [max(map(len, column)) for column in zip(*cells)]
        return "\n".join("  ".join(map(str.rjust, row, widths)) for row in cells)

    def plot(self, show: bool, file: Path | None) -> None:
        pyplot = importlib.import_module("matplotlib.pyplot")
        benchmark = self.benchmark
        figure, axes = pyplot.subplots()
        xs = [size[0] for size in self.sizes]
        for index, line in enumerate(zip(*self.points)):
            colour, dashes = benchmark.styles[index] if benchmark.styles else (None, None)
            (drawn,) = axes.plot(
                xs, [point[0] for point in line], label=benchmark.line_names[index], c=colour, ls=dashes
            )
            if all(len(point) == 3 and None not in point for point in line):
                _, low, high = zip(*line)
                axes.fill_between(xs, low, high, color=drawn.get_color(), alpha=0.2)
        axes.set(xlabel=benchmark.xlabel or benchmark.x_names[0], ylabel=benchmark.ylabel)
        axes.set(**{scale: "log" for scale, log in (("xscale", benchmark.x_log), ("yscale", benchmark.y_log)) if log})
        axes.legend()
        if file is not None:
            figure.savefig(file)
        if show:
            pyplot.show()
        pyplot.close(figure)


class Mark:
    def __init__(self, fn: Callable[..., Any], benchmarks: Benchmark | Sequence[Benchmark]) -> None:
        self.fn = fn
        self.benchmarks = benchmarks

    def run(
        self,
        show_plots: bool = False,
        print_data: bool = False,
        save_path: str | Path = "",
        return_df: bool = False,
        diff_col: bool = False,
        save_precision: int = 6,
        **kwargs: Any,
    ) -> Any:
        """`save_path` is a folder for each benchmark's .csv and .png, and results.html. `kwargs` go to the function."""
        folder = Path(save_path) if save_path else None
        can_plot = importlib.util.find_spec("matplotlib") is not None
        if (show_plots or folder) and not can_plot:
            warnings.warn("no plots are drawn, since matplotlib is not installed", stacklevel=2)
        done: list[_Results] = []
        for benchmark in [self.benchmarks] if isinstance(self.benchmarks, Benchmark) else self.benchmarks:
            done.append(results := _Results(benchmark, self.fn, kwargs))
            if diff_col and len(benchmark.line_vals) == 2:
                results.add_difference()
            if print_data:
                print(f"{benchmark.plot_name}:\n{results.table()}")
            if folder:
                _save(folder, done, save_precision)
            if (show_plots or folder) and can_plot and benchmark.plot_name:
                results.plot(show_plots, folder and folder / f"{benchmark.plot_name}.png")
        if not return_df:
            return None
        frames = [importlib.import_module("pandas").DataFrame(each.rows, columns=each.header) for each in done]
        return frames[0] if isinstance(self.benchmarks, Benchmark) else frames


def _save(folder: Path, done: list[_Results], digits: int) -> None:
    """Writes the last table, and the page of all plots so far, so that a later failure loses nothing."""
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / f"{done[-1].benchmark.plot_name}.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(done[-1].cells(digits))
    images = "".join(f'<img src="{html.escape(each.benchmark.plot_name)}.png">\n' for each in done)
    (folder / "results.html").write_text(f"<!doctype html>\n{images}", encoding="utf-8")


def perf_report(benchmarks: Benchmark | Sequence[Benchmark]) -> Callable[[Callable[..., Any]], Mark]:
    """Marks a function that returns one measurement, or a middle, a low and a high one. `.run()` then reports it."""
    return lambda fn: Mark(fn, benchmarks)
