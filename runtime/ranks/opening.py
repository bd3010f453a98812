"""From a user's communicator to its `Ranks`."""

from __future__ import annotations

import os
from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING

from gpuopt.support.errors import DeviceError, InputError

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

    from gpuopt.runtime.ranks.communicator import Ranks

_LAUNCHED = ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE")
"""Where MPICH's and Open MPI's launchers say how many processes they have started."""


@cache
def _mpi() -> ModuleType:
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        if isinstance(error, ModuleNotFoundError) and error.name in ("mpi4py", "mpi4py.MPI"):
            raise DeviceError("a distributed run needs mpi4py: install gpuopt[mpi]") from None
        advice = "install the system's, or the package mpich"
        cause = str(error).partition("\n")[0]
        raise DeviceError(f"mpi4py finds no MPI library ({cause}): {advice}") from None
    return MPI


@cache
def _key() -> int:
    return int(_mpi().Comm.Create_keyval())


def ranks_of(comm: object) -> Ranks:
    """All its ranks must ask. They get the same object for as long as the communicator lives."""
    if not isinstance(comm, _mpi().Intracomm) or not comm:
        what = "a null one" if isinstance(comm, _mpi().Comm) and not comm else repr(comm)
        raise InputError(f"comm= is an intracommunicator, such as MPI.COMM_WORLD, not {what}")
    from gpuopt.runtime.ranks.communicator import Ranks, require_usable_mpi

    require_usable_mpi()
    ranks: Ranks | None = comm.Get_attr(_key())
    if ranks is None:
        comm.Set_attr(_key(), ranks := Ranks(comm))
    return ranks


def world() -> Intracomm:
    """The communicator of all that `mpiexec` has started."""
    comm: Intracomm = _mpi().COMM_WORLD
    if comm.size == 1 and any(os.environ.get(name, "1") != "1" for name in _LAUNCHED):
        library = _mpi().get_vendor()[0]
        raise DeviceError(f"each rank is alone: mpi4py uses {library}, and needs its mpiexec")
    return comm
