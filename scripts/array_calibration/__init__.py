"""Measures gpudiag's verdicts on users' arrays. Only `kernels` and `make_corpus` need a GPU."""
