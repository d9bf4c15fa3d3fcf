"""The benchmark sets that `--dataset_name` knows."""

from pathlib import Path

from msft_trainer.data import maze, natural

PREFIXES = (maze.PREFIX, natural.PREFIX)


def named_files(name: str) -> dict[str, Path]:
    return natural.natural_files(name) if name.startswith(natural.PREFIX) else maze.maze_files(name)
