"""Runs the programs of programs.json under gpudiag and under compute-sanitizer."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

FOLDER = Path(__file__).resolve().parent
T = TypeVar("T")


@dataclass(frozen=True)
class Program:
    name: str
    file: str
    cause: str | None = None
    fix: str = ""  # Words that the advice must have.
    options: str = ""
    leaves_no_mark: bool = False  # It counts as missed, and its trace must raise no other alarm.

    def command(self, build: Path) -> list[str]:
        folder = FOLDER if self.file.endswith(".py") else build / "programs"
        return [str(folder / self.file), self.name]

    def needs_guard_zone(self) -> bool:
        return self.file == "overruns"


@dataclass(frozen=True)
class Judged:
    program: Program
    result: dict[str, Any]

    def has_cause_and_fix(self) -> bool:
        return any(
            first["cause"] == self.program.cause and self.program.fix in first["advice"]
            for first in self.result["findings"][:1]
        )

    def is_accepted(self) -> bool:
        return self.result["verdict"] in ("pass", "warn")

    def __str__(self) -> str:
        return f"{self.program.name}: {self.result['verdict']}, {self.result['summary']}"


def all_programs() -> list[Program]:
    return [Program(**row) for row in json.loads((FOLDER / "programs.json").read_text())]


def in_parallel(work: Callable[[Program], T], programs: Iterable[Program]) -> list[T]:
    """Most of each program's time goes to starting CUDA."""
    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(work, programs))


def output_of(command: list[str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )


def judge(build: Path, program: Program, *options: str) -> Judged:
    gpudiag = [str(build / "gpudiag"), "run", "--json", *options, *program.options.split()]
    record = json.loads(output_of([*gpudiag, "--", *program.command(build)]).stdout)
    return Judged(program, record["results"][0])


def sanitizer_objects(build: Path, program: Program) -> bool:
    """Whether any of its three tools reports anything, whatever it says."""
    sanitizer = ["compute-sanitizer", "--error-exitcode", "99", "--print-limit", "1", "--tool"]
    return any(
        output_of([*sanitizer, tool, *program.command(build)]).returncode == 99
        for tool in ("memcheck", "initcheck", "racecheck")
    )
