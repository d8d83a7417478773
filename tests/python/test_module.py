"""The wheel's module, as it is installed. Where there is a GPU, its arrays are tried too."""

import tempfile

import gpudiag
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
import torch

VALUES = np.random.default_rng(1).standard_normal((64, 48))
NAMES = {
    "float64": "fp64",
    "float32": "fp32",
    "float16": "fp16",
    "bfloat16": "bf16",
    "float8_e4m3fn": "fp8",
    "float8_e5m2": "fp8-e5m2",
}


def in_numpy(values, dtype):
    return values.astype(getattr(ml_dtypes, dtype, dtype))


def in_torch(values, dtype):
    return torch.from_numpy(values).to(getattr(torch, dtype))


def in_torch_on_gpu(values, dtype):
    if not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    return in_torch(values, dtype).cuda()


def in_jax(values, dtype):
    if dtype == "float64":
        pytest.skip("JAX has no fp64 by default")
    return jnp.asarray(in_numpy(values, dtype))


def in_cupy(values, dtype):
    if hasattr(ml_dtypes, dtype):
        pytest.skip("this type is not one of CuPy's own")
    return pytest.importorskip("cupy").asarray(in_numpy(values, dtype))


def mismatches(result):
    return result.record["results"][0]["mismatches"]


@pytest.mark.parametrize("dtype", NAMES)
@pytest.mark.parametrize("made", [in_numpy, in_torch, in_torch_on_gpu, in_jax, in_cupy])
def test_every_library_hands_over_its_values_and_their_type(made, dtype):
    held = in_numpy(VALUES, dtype).astype(np.float64)
    result = gpudiag.compare(held, made(held, dtype), rtol=0)
    assert result.verdict == "pass"
    assert f"64×48 {NAMES[dtype]}," in str(result)

    wrong = held.copy()
    wrong[5, 7] = 16
    assert mismatches(gpudiag.compare(held, made(wrong, dtype), rtol=0)) == 1


@pytest.mark.parametrize(
    "dtype", ["bool", "int8", "uint8", "int32", "int64", "complex64", "complex128"]
)
def test_integers_and_complex_numbers_are_handed_over(dtype):
    expected = np.arange(1, 101).astype(dtype)
    actual = torch.from_numpy(expected.copy())
    assert gpudiag.compare(expected, actual)
    actual[3] = 0
    assert mismatches(gpudiag.compare(expected, actual)) == 1


COMPLEX = VALUES + 1j * VALUES[::-1]


@pytest.mark.parametrize(
    ("view", "values"),
    [
        (torch.tensor(VALUES).T, VALUES.T.copy()),
        (torch.tensor(VALUES)[3:, ::2], VALUES[3:, ::2].copy()),
        (torch.tensor(VALUES)[3], VALUES[3]),
        (torch.tensor(VALUES[0]).expand(5, 48), np.tile(VALUES[0], (5, 1))),
        (torch.tensor(VALUES, requires_grad=True) * 2, VALUES * 2),
        (torch.nn.Parameter(torch.tensor(VALUES)), VALUES),
        (torch.tensor(VALUES).to_sparse(), VALUES),
        (torch.tensor(COMPLEX).conj(), COMPLEX.conj()),
        (torch.tensor(COMPLEX).conj().imag, -COMPLEX.imag),
        (torch.tensor(1.5), np.float32(1.5)),
        (np.asfortranarray(VALUES), VALUES),
        (VALUES[::-1], VALUES[::-1].copy()),
        (VALUES.astype(">f8"), VALUES),
        (VALUES.tolist(), VALUES),
    ],
)
def test_an_array_is_its_values_however_they_are_stored(view, values):
    gpudiag.assert_close(view, values, rtol=0)


def softmax_in(dtype):
    return torch.softmax(in_torch(VALUES, "float16").to(dtype), -1)


def test_a_right_kernel_passes_as_rounding():
    mine = softmax_in(torch.float32).half()
    gpudiag.assert_close(mine, softmax_in(torch.float16), exact=softmax_in(torch.float64))
    assert gpudiag.compare(softmax_in(torch.float64), mine).cause == "rounding"


def test_a_failure_raises_with_its_cause_and_its_map():
    expected = np.sqrt(np.arange(1, 1001, dtype=np.float32))
    actual = np.where(np.arange(1000) < 768, expected, 0)
    with pytest.raises(AssertionError, match=r"^232 values are wrong.*\(tail-unwritten\)") as error:
        gpudiag.assert_close(actual, expected)
    assert "....####" in str(error.value)
    assert "Reproduce" not in str(error.value)


def test_the_two_functions_take_their_arrays_in_opposite_orders():
    assert "0.25 times" in gpudiag.compare(VALUES, VALUES / 4).text
    with pytest.raises(AssertionError, match=r"0\.25 times"):
        gpudiag.assert_close(VALUES / 4, VALUES)


def test_a_result_is_false_unless_the_arrays_are_right():
    result = gpudiag.compare(VALUES, -VALUES)
    assert (bool(result), result.verdict, result.cause) == (False, "fail", "scaled")


def test_an_inconclusive_answer_raises_and_says_what_to_pass():
    expected = VALUES.astype(np.float32)
    noise = np.random.default_rng(2).standard_normal(VALUES.shape)
    with pytest.raises(AssertionError, match=r"(?s)\(inconclusive\).*exact="):
        gpudiag.assert_close((VALUES + 1e-5 * noise).astype(np.float32), expected)


@pytest.mark.parametrize(
    ("expected", "actual", "words"),
    [
        (VALUES, VALUES[:-1], "63×48"),
        (VALUES[:0], VALUES[:0], "empty"),
        (torch.zeros(0), torch.zeros(0), "empty"),
        (VALUES, in_numpy(VALUES, "float8_e4m3fnuz"), "float8_e4m3fnuz"),
        (["a"], ["a"], "str"),
        (VALUES * np.nan, VALUES * np.nan, "NaN"),
    ],
)
def test_arrays_that_cannot_be_judged_never_pass(expected, actual, words):
    with pytest.raises(AssertionError, match=words):
        gpudiag.assert_close(actual, expected)


@pytest.mark.parametrize("thing", [None, {"y": VALUES}, object()])
def test_what_is_no_array_is_refused_by_name(thing):
    with pytest.raises(TypeError, match="actual must be an array"):
        gpudiag.assert_close(thing, VALUES)


@pytest.mark.parametrize("dtype", ["bf16", torch.bfloat16, jnp.bfloat16, np.dtype(jnp.bfloat16)])
def test_dtype_names_the_type_that_wider_values_were_computed_in(dtype):
    expected = VALUES.astype(np.float32)
    actual = in_numpy(VALUES, "bfloat16").astype(np.float32)
    assert not gpudiag.compare(expected, actual)
    assert gpudiag.compare(expected, actual, dtype=dtype)


def test_a_tolerance_replaces_the_judgement_and_a_bad_one_is_refused():
    assert gpudiag.compare(VALUES, VALUES * 1.01, rtol=0.02)
    assert not gpudiag.compare(VALUES, VALUES + 0.01, atol=0.005)
    assert gpudiag.compare(VALUES, np.nextafter(VALUES, 9), ulp=1)
    with pytest.raises(ValueError, match="rtol"):
        gpudiag.compare(VALUES, VALUES, rtol=-1)


def test_no_file_is_left_behind(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert not gpudiag.compare(VALUES, -VALUES)
    assert list(tmp_path.iterdir()) == []
