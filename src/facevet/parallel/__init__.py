"""Spreading work over this machine's cores, or over a Dask cluster."""

from facevet.parallel.mapping import Mapper, cores, map_threads

__all__ = ["Mapper", "cores", "map_threads"]
