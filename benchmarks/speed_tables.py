"""The tables of the timings."""

from statistics import fmean

from benchmarks.common import Table, recorded

_SETS = {"emotion_word": "Emotion word", "emotion_author": "Emotion author"}


def audit_speed() -> Table:
    rows = [["Rows", "Cache", "Time", "Peak memory"]]
    for size, sides in recorded("audit_speed").items():
        for side in filter(sides.__contains__, ("cold", "warm")):
            cost = sides[side]
            rows.append([f"{int(size):,}", side, f"{cost['cpu_seconds']:.0f} s", f"{cost['peak_megabytes']:,} MB"])
    return rows


def fix_speed() -> Table:
    rows = [["Set", "Time", "Ratio"]]
    for name, sides in recorded("fix_speed").items():
        seconds = sides["fix"]["cpu_seconds"]
        rows.append([_SETS[name], f"{seconds:.0f} s", f"{seconds / sides['train']['cpu_seconds']:.2f}"])
    return rows


def sheet_speed() -> Table:
    rows = [["Rows in the log", "`msft predict`", "Until the sheet is written", "Ratio"]]
    for each in recorded("sheet_speed").values():
        seconds = (f"{each[side]:.0f} s" for side in ("predict", "sheet"))
        rows.append([f"{each['rows']:,}", *seconds, f"{each['sheet'] / each['predict']:.2f}"])
    return rows


def prediction() -> Table:
    short, long = (recorded("predict_speed")[name] for name in ("emotion_author", "beer_correlation"))
    rows = [["Side", "Emotion", "Beer", "Changed"]]
    for side in short:
        seconds = (f"{each[side]['cpu_seconds']:.1f} s" for each in (short, long))
        title = f"`{side}`" if side.startswith(("msft", "pipeline")) else side
        rows.append([title, *seconds, f"{short[side]['other_answers']:.1%}"])
    return rows


def training() -> Table:
    sides = ("msft train", "stock, padded per batch", "stock, fp32, padded to 512")
    rows = [["Set", "`msft train`", "Stock, padded per batch", "Stock, padded to 512"]]
    for name, title in _SETS.items():
        figures = recorded(f"train_speed_{name}_epochs_3")["sides"]
        rows.append([title, *(f"{figures[side]['seconds']:,.0f} s" for side in sides)])
    return rows


def step() -> Table:
    whole, bare = recorded("step_speed"), recorded("step_speed_without_layers")
    rows = [["Method", "Time added", "Memory ratio"]]
    for side in ("stretch", "prior"):
        added = (bare[side]["seconds_per_step"] - bare["stock"]["seconds_per_step"]) / whole["stock"][
            "seconds_per_step"
        ]
        rows.append([f"`{side}`", f"{added:+.1%}", f"{whole[side]['memory_ratio']:.2f}"])
    return rows


def planning() -> Table:
    results = recorded("plan_speed")
    works = [("Epoch", results["epoch"]), *(("Planning", figures) for figures in results["planning"])]
    return [
        ["Work", "Rows", "Time"],
        *([work, f"{figures['rows']:,}", f"{figures['seconds']:.1f} s"] for work, figures in works),
    ]


def log_speed() -> Table:
    rows = [["Records", "Rows", "Files", "Time", "Ratio to a tenth", "Peak memory"]]
    for layout, sizes in recorded("log_speed").items():
        tenth, _ = sizes
        for cost in sizes:
            seconds = cost["cpu_seconds"]
            counts = [f"{cost['rows']:,}", str(cost["files"])]
            costs = [f"{seconds:.1f} s", f"{seconds / tenth['cpu_seconds']:.1f}", f"{cost['peak_megabytes']:,} MB"]
            rows.append([layout, *counts, *costs])
    return rows


def prefix_cache() -> Table:
    rows = [["Variant", "Stock `hf` model", "Prefix cache", "Speed-up", "Largest difference in a log-probability"]]
    for variant, each in recorded("fsli_speed").items():
        if variant != "memory":
            seconds = (f"{value:.0f} s" for value in (each["stock_seconds"], fmean(each["cached_seconds"])))
            difference = f"{each['largest_log_probability_difference']:.0e}"
            rows.append([f"`{variant}`", *seconds, f"{each['speedup']:.1f}", difference])
    return rows


TABLES = {
    table.__name__: table
    for table in (audit_speed, fix_speed, sheet_speed, step, planning, training, prediction, log_speed, prefix_cache)
}
