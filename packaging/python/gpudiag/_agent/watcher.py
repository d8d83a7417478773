"""Sees the operators that the program calls, forward and backward."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.optim.optimizer import register_optimizer_step_post_hook
from torch.utils._python_dispatch import TorchDispatchMode

from . import cuda_link
from .accesses import HostReads, accesses_of
from .dynamo import outside_dynamo
from .frames import place_of_exception, raise_if_programs
from .hidden import hide_compiling, hide_start_of_capture, hide_tuning
from .journal import Journal
from .named_tensors import is_refusal_of_names, make_named, makes_names, stop_before_renaming
from .non_finite import NonFiniteTracker
from .operators import EMPTY, ITEM, Call, Operator, is_plain, operator_of
from .places import Places
from .recomputation import Recomputer
from .regions import watch_regions
from .remarks import Remarks
from .sampler import CALLS_IN_SAMPLE, Sampler
from .unchanged import call_decomposed, call_unchanged, keep_subclasses_working
from .usual_paths import UsualPaths

T = TypeVar("T")

# How many calls are watched from the start of CUDA. 1e5 is some dozens of a small model's steps.
FIRST_CALLS = {
    "samples": CALLS_IN_SAMPLE,
    "order": CALLS_IN_SAMPLE,
    "long_order": 1e5,
    "all": math.inf,
}


class Watcher(TorchDispatchMode):  # type: ignore[misc]
    supports_higher_order_operators = True

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        """Otherwise torch.compile compiles nothing."""
        return True

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False

    def __init__(
        self, journal: Journal, cuda: cuda_link.CudaLink, watch: str, poisons: bool, folder: str
    ) -> None:
        super().__init__()
        self.journal, self.cuda, self.watch, self.places = journal, cuda, watch, Places()
        self.recomputer = Recomputer(journal, self.places, folder, is_thorough=watch == "all")
        self.non_finite = NonFiniteTracker(journal, self.places, self.recomputer, poisons)
        self.remarks = Remarks(journal, self.places)
        self.sampler = Sampler(self, journal, FIRST_CALLS[watch], self._note_gap)
        self.host_reads = HostReads(cuda, self.places)
        self.reasons_to_hide = 0

    def begin(self) -> None:
        """On this thread, and on autograd's."""
        outside_dynamo(cuda_link.answer)
        keep_subclasses_working(self)
        stop_before_renaming(self._stop_for_names)
        hide_start_of_capture(self._hidden, torch.cuda.CUDAGraph)
        if self.watch != "all":  # That run judges the operators inside them too.
            self.usual_paths = UsualPaths(self, self.places, self._observe)
        register_optimizer_step_post_hook(self._after_step)
        self.cuda.locate = self.places.here
        usual_text = torch._tensor_str._str

        # PyTorch turns all modes off while it prints a tensor.
        @outside_dynamo
        def text(tensor: Tensor, **options: Any) -> Any:
            if not self.sampler.spent.is_set() and self._may_wait_for([tensor]):
                self._look(None, self.non_finite.note_read, tensor, "print")
            return usual_text(tensor, **options)

        torch._tensor_str._str = text
        self.sampler.begin(has_later_samples=self.watch == "samples")

    def adapters(self) -> dict[str, Callable[[Any], None]]:
        """For the modules of PyTorch's that are imported later."""
        adapters: dict[str, Callable[[Any], None]] = {
            "torch._dynamo.callback": partial(hide_compiling, self._hidden),
            "torch._inductor.runtime.triton_heuristics": partial(hide_tuning, self._hidden),
        }
        if self.watch == "all":
            regions = partial(watch_regions, self.recomputer, self._look)
            adapters["torch._inductor.compile_fx"] = regions
        return adapters

    def end(self, error: BaseException | None) -> None:
        if self.sampler.is_on and is_refusal_of_names(error):
            self.journal.write("refused_names")
        self.sampler.note_calls(is_followed_by_gap=False)
        self.non_finite.end(None if error is None else place_of_exception(error))

    @outside_dynamo
    def __torch_dispatch__(
        self, overload: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = {} if kwargs is None else kwargs
        if not isinstance(overload, torch._ops.OpOverload) or self.reasons_to_hide:
            return call_unchanged(overload, args, kwargs)
        operator = operator_of(overload)
        if makes_names(operator, kwargs):
            return make_named(overload, args, kwargs, self._stop_for_names)
        if not self.sampler.takes_call():
            return call_unchanged(overload, args, kwargs)
        self.journal.beat()
        self.places.note_new_nodes()
        if not self._matters(operator) or _is_capturing():
            return call_unchanged(overload, args, kwargs)
        call = Call(overload, operator, operator.by_name(args, kwargs))
        if operator.name not in EMPTY and not all(map(is_plain, call.tensors)):  # Or a mere shape.
            return call_unchanged(overload, args, kwargs)
        if operator.is_composite:
            return call_decomposed(self, overload, args, kwargs)
        return self._watched(call, args, kwargs)

    @outside_dynamo
    def _after_step(self, *_: object) -> None:
        if not torch.compiler.is_compiling():
            taken = self.places.step or 1
            self.places.step = taken + 1
            self.cuda.set_step(self.places.step)
            self.sampler.after_step(taken)

    def _note_gap(self) -> None:
        self.non_finite.note_gap()
        self.host_reads.note_gap()

    def _stop_for_names(self) -> None:
        if not self.sampler.is_stopped:
            self.journal.write("unwatched", reason="the program has named tensors")
            self._note_gap()
        self.sampler.stop()

    def _observe(self, call: Call) -> None:
        """It ran above autograd and autocast, which must not see the agent's own calls."""
        if self.reasons_to_hide or self.sampler.spent.is_set() or _is_capturing():
            return
        if all(map(is_plain, call.outputs)) and self._may_wait_for(call.tensors):
            with torch.no_grad(), torch._C._DisableAutocast():
                self._look(call, self.non_finite.after, call, {}, None)

    def _matters(self, operator: Operator) -> bool:
        if operator.name == ITEM:  # Adam calls it twice for each tensor of weights.
            return self.cuda.library is not None or self.non_finite.has_marks
        return operator.has_values or operator.is_composite

    def _watched(self, call: Call, args: Any, kwargs: Any) -> Any:
        may_wait = self._may_wait_for(call.tensors)
        before = self._look(call, self._before, call, may_wait)
        try:
            returned = call_unchanged(call.overload, args, kwargs)
        except BaseException:
            self.cuda.end_operator(())
            if may_wait:
                self._look(call, self.non_finite.note_test, call)
            raise
        self._look(call, self._after, call, returned, before)
        return returned

    def _before(self, call: Call, may_wait: bool) -> Any:
        if self.cuda.library:
            self.cuda.begin_operator(self.places.here(call.operator.title))
        if may_wait:
            return self.recomputer.inputs_if_new(call), self.non_finite.before(call)
        return None

    def _after(self, call: Call, returned: Any, before: Any) -> None:
        call.finish(returned)
        is_real = returned is None or all(map(is_plain, call.outputs))
        if self.cuda.library:
            self.cuda.end_operator(accesses_of(call) if is_real else ())
        if not is_real:
            return
        self.remarks.note(call)
        if call.arguments.get("non_blocking") and call.is_download:
            self.host_reads.note_download()
        if before is not None and self._may_wait_for(call.outputs):
            inputs, extents = before
            if call.is_download:  # It may have been asked not to wait.
                call.wait()
            checked = None if inputs is None else self.recomputer.check(call, inputs)
            self.non_finite.after(call, extents, checked)

    def _may_wait_for(self, tensors: list[Tensor]) -> bool:
        """A plain run leaves other streams alone, so that what races with them still does."""
        if self.watch != "samples":
            return self.watch == "all"
        devices = {tensor.get_device() for tensor in tensors if tensor.is_cuda}
        return not any(map(torch._C._cuda_getCurrentRawStream, devices)) if devices else True

    @contextlib.contextmanager
    def _hidden(self) -> Iterator[None]:
        self.reasons_to_hide += 1
        self.cuda.hide(+1)
        try:
            yield
        finally:
            self.cuda.hide(-1)
            self.reasons_to_hide -= 1

    def _look(self, call: Call | None, work: Callable[..., T], *arguments: Any) -> T | None:
        """Neither the program's modes nor the agent in CUDA see it, and its errors stay here."""
        start = time.monotonic()
        self.cuda.hide(+1)
        try:
            with torch._C._DisableTorchDispatch(), torch._C.DisableTorchFunction():
                return work(*arguments)
        except Exception as error:
            raise_if_programs(error)
            if call is not None:
                self.recomputer.leave_out(call, f"gpudiag met a {type(error).__name__}")
            return None
        finally:
            self.cuda.hide(-1)
            self.sampler.seconds_left -= time.monotonic() - start


def _is_capturing() -> bool:
    """While a CUDA graph is captured nothing runs, and to wait would spoil the capture."""
    return bool(torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing())
