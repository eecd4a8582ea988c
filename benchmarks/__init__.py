"""Measurements. Run each as ``python -m benchmarks.NAME``; all use one thread."""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")
