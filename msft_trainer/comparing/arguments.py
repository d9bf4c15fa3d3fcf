"""The flags of `msft compare` that choose its runs."""

from dataclasses import dataclass, field

from msft_trainer.validation import check_count


@dataclass
class SweepArguments:
    methods: list[str] | None = field(
        default=None,
        metadata={
            "help": "The methods to set beside plain training; erase+prior combines two. Default: stretch prior."
        },
    )
    seeds: list[int] | None = field(
        default=None, metadata={"help": "Each method trains once per seed. Default: 0 1 2."}
    )
    alpha_grid: bool = field(default=False, metadata={"help": "Also run stretch at each alpha of the paper's grid."})
    alphas: list[float] | None = field(default=None, metadata={"help": "Also run stretch at each of these alphas."})
    jobs: int | None = field(
        default=None, metadata={"help": "Runs side by side. By default as many as the cores or GPUs and memory allow."}
    )

    def __post_init__(self) -> None:
        for seed in self.seeds or []:
            check_count("Each of --seeds", seed, low=0)
        if self.jobs is not None:
            check_count("--jobs", self.jobs)
