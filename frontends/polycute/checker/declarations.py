"""The structs, globals and functions of a file, which may be used before they are declared."""

from collections.abc import Sequence

from gpuopt.frontends.kit import Diagnostics, Token, did_you_mean, strong_components
from gpuopt.frontends.kit.diagnostics import too_deep
from gpuopt.frontends.polycute import core, syntax, types
from gpuopt.frontends.polycute.types import INT32, MAX_LEAVES, VOID, FunctionPointer, Struct, Type
from gpuopt.support.errors import CompileError
from gpuopt.support.graphs import is_cycle
from gpuopt.support.limits import MAX_NESTING
from gpuopt.support.source import Position


class Declarations:
    def __init__(self, found: Sequence[syntax.Declaration], diagnostics: Diagnostics):
        self.diagnostics, self.recovering = diagnostics, diagnostics.recovering
        self.program = core.Program()
        self.structs: dict[str, Struct] = {}
        self.names: dict[str, core.Variable | core.Function | None] = {}
        """None stands for a declaration that was in error."""
        self.broken: set[Struct] = set()
        self.definitions: dict[core.Function, syntax.Function] = {}
        self.initialisers: dict[core.Variable, syntax.Node] = {}
        self._pointers: dict[Type, Position] = {}
        self._structs([node for node in found if isinstance(node, syntax.Struct)])
        for node in found:
            if isinstance(node, syntax.Function):
                with self.recovering():
                    self._function(node)
            elif isinstance(node, syntax.Variables):
                for item in node.items:
                    with self.recovering():
                        self._global(item)

    # ---- Types ----

    def type(self, node: syntax.Type) -> Type:
        type_ = self._struct_named(node.base) if isinstance(node.base, Token) else node.base
        for suffix in node.suffixes:
            if isinstance(suffix, syntax.Parameters):
                if suffix.variadic:
                    raise CompileError("only an 'extern' function can take '...'", suffix.position)
                type_ = self._signature(type_, suffix)
            elif suffix.kind == "pointer":
                self._pointers.setdefault(type_, suffix.position)
                type_ = types.Pointer(type_)
            elif type_ == VOID:
                raise CompileError("only 'pointer' can follow 'void'", suffix.position)
            elif suffix.kind == "lock":
                type_ = types.Lock(types.unlocked(type_))
            else:
                type_ = types.Ref(type_) if suffix.kind == "ref" else types.Vector(type_)
        return type_

    def value_type(self, node: syntax.Type) -> Type:
        if (type_ := self.type(node)) == VOID:
            raise CompileError("there are no values of type void", node.position)
        return type_

    def _struct_named(self, name: Token) -> Struct:
        if name.text not in self.structs:
            message = f"there is no struct '{name.text}'{did_you_mean(name.text, self.structs)}"
            raise CompileError(message, name.position)
        return self.structs[name.text]

    def _signature(self, result: Type, parameters: syntax.Parameters) -> FunctionPointer:
        given = (types.unlocked(self.value_type(item.type)) for item in parameters.items)
        return FunctionPointer(types.unlocked(result), tuple(given))

    def check_pointers(self) -> None:
        """Check the pointer types that have been written, now that all structs are known."""
        for target, position in self._pointers.items():
            with self.recovering():
                require_plain(target, position)

    # ---- Structs ----

    def _structs(self, nodes: Sequence[syntax.Struct]) -> None:
        written: dict[Struct, syntax.Struct] = {}
        for node in nodes:
            if node.name in self.structs:
                self.diagnostics.error(f"struct {node.name} is already defined", node.position)
            else:
                written[self.structs.setdefault(node.name, Struct(node.name))] = node
        for struct, node in written.items():
            for item in node.fields:
                with self.recovering():
                    self._field(struct, item)
            if len(struct.fields) < len(node.fields):
                self.broken.add(struct)
        self._lay_out(written)

    def _field(self, struct: Struct, item: syntax.Declarator) -> None:
        if item.name in struct.fields:
            raise CompileError(f"{struct} already has a field '{item.name}'", item.position)
        if item.value is not None:
            raise CompileError("a field has no initialiser; it starts at zero", item.value.position)
        struct.fields[item.name] = types.Field(struct, item.name, self.value_type(item.type))

    def _lay_out(self, written: dict[Struct, syntax.Struct]) -> None:
        """An error here ends the compilation, since the struct has no size."""
        inner = {
            struct: [t for t in map(types.unlocked, types.parts(struct)) if isinstance(t, Struct)]
            for struct in written
        }
        depth: dict[Struct, int] = {}
        leaves: dict[Struct, int] = {}
        for component in strong_components(inner):
            struct = component[0]
            position, held = written[struct].position, inner[struct]
            if is_cycle(component, inner):
                raise CompileError(f"{struct} holds itself; hold a '{struct} ref'", position)
            depth[struct] = 1 + max(map(depth.__getitem__, held), default=0)
            leaves[struct] = max(len(struct.fields) + sum(leaves[s] - 1 for s in held), 1)
            if depth[struct] > MAX_NESTING:
                raise too_deep(position, str(struct))
            if leaves[struct] > MAX_LEAVES:
                message = f"{struct} holds more than the limit of {MAX_LEAVES} fields in all"
                raise CompileError(message, position)
            types.lay_out(struct)

    # ---- Globals and functions ----

    def _claim(self, name: str, position: Position) -> None:
        if name in self.names:
            raise CompileError(f"'{name}' is already declared", position)
        self.names[name] = None

    def _global(self, item: syntax.Declarator) -> None:
        self._claim(item.name, item.position)
        type_ = self.value_type(item.type)
        variable = core.Variable(item.name, type_, f"::{item.name}", is_global=True)
        self.names[item.name] = variable
        self.program.globals.append(variable)
        if item.value is not None:
            self.initialisers[variable] = item.value

    def _function(self, node: syntax.Function) -> None:
        function, variadic = self.names.get(node.name), node.parameters.variadic
        if not isinstance(function, core.Function):
            self._claim(node.name, node.position)
        type_ = self._signature(self.type(node.result), node.parameters)
        if not isinstance(function, core.Function):
            function = core.Function(node.position, node.name, type_, variadic=variadic)
            self.names[node.name] = function
        line = function.position.line
        if function in self.definitions and node.body:
            raise CompileError(f"'{node.name}' is already defined, on line {line}", node.position)
        if (function.type, function.variadic) != (type_, variadic):
            message = f"'{node.name}' was declared with other types on line {line}"
            raise CompileError(message, node.position)
        if node.body:
            function.position, function.is_extern = node.position, False
            self.definitions[function] = node
        elif node.is_extern and function not in self.definitions:
            function.is_extern = True
            for item, given in zip(node.parameters.items, type_.parameters, strict=True):
                require_c_value(given, item.type.position)
            if type_.result != VOID:
                require_c_value(type_.result, node.result.position)
        if variadic and not node.is_extern:
            raise CompileError("only an 'extern' function can take '...'", node.position)
        if node.name == "main" and type_.result not in (VOID, INT32):
            raise CompileError("'main' must return void or int 32", node.result.position)


def require_plain(target: Type, position: Position) -> None:
    if types.holds(target, types.Vector, types.Ref):
        message = f"a pointer cannot lead to {target}, as vectors and refs are counted; use a ref"
        raise CompileError(message, position)


def require_c_value(type_: Type, position: Position) -> None:
    if not (types.is_number(type_) or isinstance(type_, types.Pointer)):
        advice = "; pass data(v)" if isinstance(type_, types.Vector) else ""
        message = f"only numbers and pointers to data pass to and from C, not {type_}{advice}"
        raise CompileError(message, position)
