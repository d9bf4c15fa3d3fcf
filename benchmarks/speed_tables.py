"""The tables of the timings."""

from statistics import fmean

from benchmarks.common import Table, recorded

_SETS = {"emotion_author": "Emotion author", "beer_correlation": "Beer correlation"}
_TIMED_TRAININGS = [("emotion_word", 3), ("emotion_author", 3), *((name, 1) for name in ("emotion_word", *_SETS))]


def step() -> Table:
    whole, bare = recorded("step_speed"), recorded("step_speed_without_layers")
    rows = [["Side", "Step", "Time ratio", "Peak memory", "Memory ratio", "Step without layers", "Added to a step"]]
    for side, figures in whole.items():
        added = bare[side]["seconds_per_step"] - bare["stock"]["seconds_per_step"]
        rows.append(
            [
                side if side.startswith("stock") else f"`{side}`",
                f"{figures['seconds_per_step']:.2f} s",
                f"{figures['time_ratio']:.3f}",
                f"{figures['peak_megabytes']:,} MB",
                f"{figures['memory_ratio']:.3f}",
                f"{1000 * bare[side]['seconds_per_step']:.1f} ms",
                "" if side == "stock" else f"{added / whole['stock']['seconds_per_step']:+.2%}",
            ]
        )
    return rows


def planning() -> Table:
    results = recorded("plan_speed")
    works = [("An epoch", results["epoch"]), *(("Planning", figures) for figures in results["planning"])]
    return [
        ["Work", "Rows", "Time", "Peak memory"],
        *(
            [work, f"{figures['rows']:,}", f"{figures['seconds']:.1f} s", f"{figures['peak_megabytes']:,} MB"]
            for work, figures in works
        ),
    ]


def training() -> Table:
    rows = [["Set", "Side", "Time", "Times ours", "Test accuracy"]]
    titles = {"emotion_word": "Emotion word"} | _SETS
    for name, epochs in _TIMED_TRAININGS:
        title = f"{titles[name]}, {epochs} epoch{'s' * (epochs > 1)}"
        sides = recorded(f"train_speed_{name}_epochs_{epochs}")["sides"]
        for place, (side, figures) in enumerate(sorted(sides.items(), key=lambda item: item[1]["seconds"])):
            is_projected = figures["steps_not_run"] > 0
            rows.append(
                [
                    "" if place else title,
                    f"`{side}`" if side.startswith("msft") else side,
                    f"{figures['seconds']:,.0f} s" + (", projected" if is_projected else ""),
                    f"{figures['time_ratio']:.1f}",
                    "" if is_projected else f"{100 * figures['test_accuracy']:.1f}",
                ]
            )
    return rows


def prediction() -> Table:
    rows = [["Set", "Side", "Time", "Speed-up", "Rows labelled otherwise"]]
    for name, title in _SETS.items():
        sides = recorded(f"predict_speed_{name}")
        best = min((side for side in sides if side.startswith("pipeline")), key=lambda side: sides[side]["seconds"])
        for side in (best, *(side for side in sides if side.startswith("msft"))):
            figures = sides[side]
            cells = [f"{figures['seconds']:.1f} s", f"{figures['speed_up']:.2f}", str(figures["other_labels"])]
            rows.append([title, side, *cells] if side == best else ["", f"`{side}`", *cells])
    return rows


def prefix_cache() -> Table:
    rows = [["Variant", "Stock `hf` model", "Prefix cache", "Speed-up", "Largest difference in a log-probability"]]
    for variant, each in recorded("fsli_speed").items():
        if variant != "memory":
            seconds = (f"{value:.0f} s" for value in (each["stock_seconds"], fmean(each["cached_seconds"])))
            difference = f"{each['largest_log_probability_difference']:.0e}"
            rows.append([f"`{variant}`", *seconds, f"{each['speedup']:.1f}", difference])
    return rows


TABLES = {table.__name__: table for table in (step, planning, training, prediction, prefix_cache)}
