"""Runs gpudiag on files, and prints tables of what it said."""

import json
import os
import subprocess
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

Case = TypeVar("Case")
Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Outcome:
    """`verdict` is pass, fail, inconclusive or error. `cause` is the first finding's."""

    verdict: str
    cause: str = "none"
    summary: str = ""


def judge(program: Path, arguments: Sequence[str], folder: Path) -> Outcome:
    command = [str(program), *arguments, "--json"]
    ran = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if not ran.stdout:
        return Outcome("error", summary=f"status {ran.returncode}: {' '.join(ran.stderr.split())}")
    result = json.loads(ran.stdout)["results"][0]
    cause = result["findings"][0]["cause"] if result["findings"] else "none"
    verdict = "pass" if result["verdict"] == "warn" else result["verdict"]
    if verdict == "error" and cause == "inconclusive":
        verdict = cause
    return Outcome(verdict, cause, result["summary"])


def in_parallel(work: Callable[[Case], Answer], cases: Iterable[Case]) -> list[Answer]:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(work, cases))


def share(count: int, total: int) -> str:
    return f"{count} of {total} ({count / total:.1%})" if total else "none"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |")
