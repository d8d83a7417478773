"""Tells rounding from a bug in your arrays, and names the bug.

The arrays may be PyTorch's, NumPy's, CuPy's or JAX's, on any device. This module only hands them
to `gpudiag compare` and reads its record.
"""

import json
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gpudiag import _arrays
from gpudiag._program import PROGRAM

__all__ = ["Result", "assert_close", "compare"]


@dataclass(frozen=True)
class Result:
    """It is true if the arrays are right, and prints as the report that the program gives."""

    verdict: str
    cause: str | None  # The likeliest, if there is a finding. A pass may have `rounding`.
    summary: str
    text: str = field(repr=False)
    record: dict[str, Any] = field(repr=False)

    def __bool__(self) -> bool:
        return self.verdict in ("pass", "warn")

    def __str__(self) -> str:
        return self.text


def compare(
    expected: object,
    actual: object,
    exact: object = None,
    *,
    dtype: object = None,
    rtol: float | None = None,
    atol: float | None = None,
    ulp: int | None = None,
) -> Result:
    """Judges `actual` against `expected`.

    `exact` is the same answer in a higher precision, and gives the sharpest verdict. `dtype` names
    the type that the values were computed in, if they are stored in a wider one. Any of `rtol`,
    `atol` and `ulp` replaces gpudiag's own judgement with that tolerance.
    """
    arrays = {"expected": expected, "actual": actual}
    # NumPy's and JAX's types are classes, and PyTorch's print as their names.
    options = {"dtype": getattr(dtype, "__name__", dtype), "rtol": rtol, "atol": atol, "ulp": ulp}
    if exact is not None:
        arrays["exact"] = exact
        options["exact"] = "exact"
    flags = [f"--{name}={value}" for name, value in options.items() if value is not None]

    with tempfile.TemporaryDirectory(prefix="gpudiag-") as folder:
        for name, array in arrays.items():
            _arrays.save(Path(folder, name), array)
        command = [str(PROGRAM), "compare", "expected", "actual", *flags, "--output=record.json"]
        run = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")
        record = Path(folder, "record.json")
        if record.exists():
            return _result_of(json.loads(record.read_bytes()), run.stdout)
    error = ValueError if run.returncode == 2 else RuntimeError
    raise error(f"gpudiag ended with status {run.returncode} and no verdict: {run.stderr.strip()}")


def assert_close(
    actual: object,
    expected: object,
    exact: object = None,
    *,
    dtype: object = None,
    rtol: float | None = None,
    atol: float | None = None,
    ulp: int | None = None,
) -> None:
    """Raises `AssertionError` unless `compare` finds `actual` right, so also if it cannot tell.

    `actual` comes first, as it does in `torch.testing.assert_close`.
    """
    __tracebackhide__ = True  # pytest then shows the caller's line.
    result = compare(expected, actual, exact, dtype=dtype, rtol=rtol, atol=atol, ulp=ulp)
    if not result:
        cause = f" ({result.cause})" if result.cause else ""
        raise AssertionError(f"{result.summary}{cause}\n\n{result}")


def _result_of(record: dict[str, Any], printed: str) -> Result:
    (result,) = record["results"]
    # The heading says nothing of the arrays, and the line to reproduce names files that are gone.
    lines = printed.split("\n\n", 1)[-1].splitlines()
    text = "\n".join(line for line in lines if not line.startswith("Reproduce: "))
    if " --" in text:
        text += "\nIn Python, an option such as --exact is an argument: exact=…"
    causes = [finding["cause"] for finding in result["findings"]]
    return Result(result["verdict"], next(iter(causes), None), result["summary"], text, record)
