"""Right and wrong Triton and PyTorch kernels. A kernel's label comes from how it is written."""
