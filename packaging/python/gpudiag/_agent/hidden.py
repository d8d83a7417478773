"""Hides work on the GPU that is PyTorch's own, and none of the program's.

torch.compile folds constants and times kernels. A later run finds that in a cache, and does not
repeat it.
"""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

Hide = Callable[[], contextlib.AbstractContextManager[None]]


def hide_compiling(hide: Hide, callback: Any) -> None:
    """Callbacks of our own would not outlive `torch.compiler.reset()`."""
    usual = callback.callback_handler.install_callbacks

    @contextlib.contextmanager
    def install_callbacks(trigger: Any, *arguments: Any) -> Iterator[None]:
        is_programs = trigger.name == "CUDAGRAPH_RECORDING"
        with contextlib.nullcontext() if is_programs else hide(), usual(trigger, *arguments):
            yield

    callback.callback_handler.install_callbacks = install_callbacks


def hide_tuning(hide: Hide, heuristics: Any) -> None:
    _hide_method(hide, heuristics.CachingAutotuner, "bench")


def hide_start_of_capture(hide: Hide, graph_class: type) -> None:
    """It sets the graph's seed in one stream. A replay does so in another, and does not wait."""
    _hide_method(hide, graph_class, "capture_begin")


def _hide_method(hide: Hide, owner: type, name: str) -> None:
    usual = getattr(owner, name)

    @functools.wraps(usual)
    def method(*arguments: Any, **options: Any) -> Any:
        with hide():
            return usual(*arguments, **options)

    setattr(owner, name, method)
