from xdsl.universe import Universe

from gpuopt_einsum.lowering import Einsum
from gpuopt_einsum.powers import ExpandPowers

UNIVERSE = Universe(
    all_frontends={"einsum": lambda: Einsum}, all_passes={"expand-powers": lambda: ExpandPowers}
)
