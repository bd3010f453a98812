"""The installed plug-ins, as their packages declare them. None is imported here."""

import warnings
from functools import cache
from importlib.metadata import Distribution, EntryPoint, distributions

GROUP = "xdsl.universe"

_BUILT_IN = ("xdsl.universe:", "gpuopt.universe:")


@cache
def declared() -> list[EntryPoint]:
    """Package by package, since `entry_points()` fails as a whole if one has damaged metadata."""
    found: dict[tuple[str, str], EntryPoint] = {}
    for package in distributions():
        try:
            points = package.entry_points.select(group=GROUP)
            for point in (point for point in points if not point.value.startswith(_BUILT_IN)):
                # Of two copies of a package, Python imports the first.
                found.setdefault((_name_of(package), point.name), point)
        except Exception as error:
            if _may_be_plugin(package):
                warn(broken(_name_of(package), f"its entry points cannot be read: {error}"))
    return sorted(found.values(), key=lambda point: point.name)


def with_siblings(modules: set[str]) -> set[str]:
    """These top-level modules, and the others of any plug-in that one of them belongs to."""
    owned = map(_modules_of, declared()) if modules else ()
    return modules.union(*(siblings for siblings in owned if siblings & modules))


def broken(plugin: str, reason: object) -> str:
    return f"plug-in '{plugin}' is broken: {reason}"


def warn(message: str) -> None:
    """It stays a warning under `-W error`, or one plug-in would stop every program."""
    try:
        warnings.warn(message, stacklevel=1)
    except UserWarning as raised:
        warnings.showwarning(raised, UserWarning, __file__, 0)


def _name_of(package: Distribution) -> str:
    try:
        return package.metadata["Name"] or "with no name"
    except Exception:
        return "with no name"


def _may_be_plugin(package: Distribution) -> bool:
    try:
        return GROUP in (package.read_text("entry_points.txt") or "")
    except UnicodeError as error:
        return isinstance(error, UnicodeDecodeError) and GROUP.encode() in error.object
    except OSError:
        return False


def _modules_of(point: EntryPoint) -> set[str]:
    """setuptools lists them even for an editable install; otherwise the installed files tell."""
    names = {point.value.partition(":")[0].partition(".")[0].strip()}
    try:
        assert point.dist is not None
        if listed := point.dist.read_text("top_level.txt"):
            return names | set(listed.split())
        files = (file for file in point.dist.files or () if file.suffix == ".py")
        tops = (file.parts[0].removesuffix(".py") for file in files)
        return names | set(filter(str.isidentifier, tops))
    except Exception:
        return names
