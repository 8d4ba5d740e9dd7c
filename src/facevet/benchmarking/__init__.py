"""Recipes and grids of settings, compared under one protocol."""

from facevet.benchmarking.running import Benchmark, benchmark

__all__ = ["Benchmark", "benchmark"]
