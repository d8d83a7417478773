"""Mistaken and right CUDA programs, and the score that gpudiag run gets on them."""
