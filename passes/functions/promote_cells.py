from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from xdsl.context import Context
from xdsl.dialects import func, scf
from xdsl.dialects.builtin import FunctionType, ModuleOp
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import fa, fn, par, rec
from gpuopt.dialects.builder import Builder
from gpuopt.dialects.regions import nested_ops
from gpuopt.passes.analysis.footprints import Footprints
from gpuopt.passes.arrays.order_effects import OrderEffects
from gpuopt.passes.rewriting import erase, error, find, replace, take_region, terminator
from gpuopt.passes.utils.symbols import Functions, callee_of
from gpuopt.support.graphs import strong_components

_JOINS = (scf.IfOp, scf.ForOp, scf.WhileOp, fa.ForAllOp, par.Scope)
"""The ops through which a changed value can be passed."""


@dataclass(frozen=True)
class PromoteCells(ModulePass):
    """Replace each variable that never escapes by the values that it holds.

    Loops and conditionals carry those that they change. A function that is given such a variable
    takes its value instead, and returns the new one.

        %v = rec.cell(%zero)
        scf.for ... { %a = rec.load %v  ...  rec.store %v(%b) }

    becomes

        %v = scf.for ... iter_args(%a = %zero) { ...  scf.yield %b }
    """

    name = "promote-cells"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        OrderEffects().apply(ctx, op)
        functions = Functions(op)
        if contents := _promotable(functions):
            _Promoter(functions, contents).run()


def _promotable(functions: Functions) -> dict[SSAValue, Sequence[Attribute]]:
    """The types that each such cell holds. A parameter and its arguments stand or fall together."""
    made = [op.result for op in find(functions.module, rec.CellOp)]
    if not made:
        return {}
    indirect = {callee_of(op) for op in find(functions.module, fn.ClosureOp)}
    indirect.update(functions.public())
    plain = [f for name, f in functions.items() if name not in indirect and len(f.body.blocks) == 1]
    parameters = [arg for function in plain for arg in function.args if arg.type == rec.box]
    linked: dict[SSAValue, list[SSAValue]] = {cell: [] for cell in (*made, *parameters)}
    escaped = {cell for cell in linked if not _is_only_accessed(cell)}
    for call in find(functions.module, func.CallOp):
        callee = functions[callee_of(call) or ""]
        for number, argument in enumerate(call.arguments):
            parameter = None if callee.is_declaration else callee.args[number]
            if argument in linked and parameter is not None and parameter in linked:
                linked[argument].append(parameter)
                linked[parameter].append(argument)
            else:
                escaped.update(cell for cell in (argument, parameter) if cell is not None)
    contents: dict[SSAValue, Sequence[Attribute]] = {}
    for group in strong_components(linked):
        types = {tuple(c.owner.operand_types) for c in group if isinstance(c.owner, rec.CellOp)}
        if len(types) == 1 and escaped.isdisjoint(group):
            contents.update(dict.fromkeys(group, types.pop()))
    return contents


def _is_only_accessed(cell: SSAValue) -> bool:
    home = cell.owner if isinstance(cell.owner, Block) else cell.owner.parent
    for use in cell.uses:
        op = use.operation
        accesses = isinstance(op, (rec.LoadOp, rec.StoreOp)) and use.index == 0
        if not (accesses or (isinstance(op, func.CallOp) and list(op.operands).count(cell) == 1)):
            return False
        while op.parent is not home and (outer := op.parent_op()) is not None:
            # `order-effects` has seen to it that other array ops only read.
            if not isinstance(op := outer, (*_JOINS, fa.Primitive, fa.Traversal, par.TakeOp)):
                return False
    return True


class _Promoter:
    def __init__(self, functions: Functions, contents: dict[SSAValue, Sequence[Attribute]]):
        self.functions, self.contents = functions, contents
        self.footprints = Footprints(functions)
        self.held: dict[SSAValue, Sequence[SSAValue]] = {}
        self.returned = {
            name: [n for n in self.footprints.written_parameters(name) if f.args[n] in contents]
            for name, f in functions.items()
        }

    def run(self) -> None:
        taking = [f for f in self.functions.values() if len(f.body.blocks) == 1]
        parameters = {f: [arg for arg in f.args if arg in self.contents] for f in taking}
        for function, cells in parameters.items():
            if cells or any(op.result in self.contents for op in find(function, rec.CellOp)):
                self.function(function, cells)
        for cell in self.contents:  # Last, as the footprints count parameters by their old places.
            if isinstance(cell.owner, Block):
                cell.owner.erase_arg(cell.owner.args[cell.owner.args.index(cell)])
            else:
                erase(cell.owner)
        for function in (function for function, cells in parameters.items() if cells):
            types = function.body.block.arg_types, terminator(function.body).operand_types
            function.function_type = FunctionType.from_lists(*types)

    def function(self, function: func.FuncOp, cells: Sequence[SSAValue]) -> None:
        written = [function.args[n] for n in self.returned[function.sym_name.data]]
        self.receive(function.body.block, cells)
        self.region(function.body, written)

    def receive(self, block: Block, cells: Sequence[SSAValue]) -> None:
        self.hold(cells, [block.insert_arg(t, len(block.args)) for t in self.types(cells)])

    def region(self, region: Region, passed_on: Sequence[SSAValue]) -> None:
        for op in list(region.block.ops):
            self.visit(op)
        end = terminator(region)
        end.operands = [*end.operands, *self.values(passed_on)]

    def misreads(self, op: rec.LoadOp | rec.StoreOp) -> bool:
        """A box's type does not say what it holds, so no verifier can tell across a call."""
        return op.handle in self.contents and (*op.fields.types,) != (*self.contents[op.handle],)

    def visit(self, op: Operation) -> None:
        match op:
            case rec.CellOp() if op.result in self.contents:
                self.hold([op.result], op.fields)
            case rec.LoadOp() | rec.StoreOp() if self.misreads(op):
                raise error(op, "this cell was made with contents of other types")
            case rec.LoadOp() if op.handle in self.contents:
                replace(op, self.held[op.handle])
            case rec.StoreOp() if op.handle in self.contents:
                self.hold([op.handle], op.fields)
                erase(op)
            case func.CallOp() if cells := [v for v in op.arguments if v in self.contents]:
                written = [op.arguments[n] for n in self.returned[callee_of(op) or ""]]
                plain = [value for value in op.arguments if value not in self.contents]
                self.rebuild(op, [*plain, *self.values(cells)], written)
            case _ if op.regions and any(v in self.contents for v in _operands_inside(op)):
                self.join(op)

    def join(self, op: Operation) -> None:
        written = [c for c in self.footprints.of(op).writes if c and c in self.contents]
        initial, is_loop = self.values(written), not isinstance(op, (scf.IfOp, par.Scope))
        for region in op.regions:
            if not region.blocks:
                region.add_block(Block([end := scf.YieldOp()]))
                end.location = op.location
            if is_loop:
                self.receive(region.block, written)
            else:
                self.hold(written, initial)
            self.region(region, written)
        if written:
            assert isinstance(op, _JOINS)
            self.rebuild(op, [*op.operands, *initial * is_loop], written)

    def rebuild(self, op: Operation, operands: list[SSAValue], written: Sequence[SSAValue]) -> None:
        """Give `op` these operands, and further results for what the cells hold after it."""
        new = op.create(
            operands=operands,
            result_types=[*op.result_types, *self.types(written)],
            properties=op.properties,
            attributes=op.attributes,
            regions=[take_region(op, region) for region in op.regions],
        )
        Builder.before(op).insert(new)
        self.hold(written, new.results[len(op.results) :])
        replace(op, new.results[: len(op.results)])

    def hold(self, cells: Sequence[SSAValue], values: Iterable[SSAValue]) -> None:
        rest = iter(values)
        for cell in cells:
            self.held[cell] = list(islice(rest, len(self.contents[cell])))
            for value in self.held[cell]:
                value.name_hint = value.name_hint or cell.name_hint

    def values(self, cells: Sequence[SSAValue]) -> list[SSAValue]:
        return [value for cell in cells for value in self.held[cell]]

    def types(self, cells: Sequence[SSAValue]) -> list[Attribute]:
        return [type_ for cell in cells for type_ in self.contents[cell]]


def _operands_inside(op: Operation) -> Iterable[SSAValue]:
    return (value for inner in nested_ops(op) for value in (*inner.operands, *inner.results))
