"""Finds the tile sizes with which a program runs fastest on the arguments that it is given.

search  times the settings that the passes offer, one after another
tuner   runs a search for each new size of arguments, unless the cache has its result
"""

from gpuopt.autotuning.tuner import Tuner

__all__ = ["Tuner"]
