import pytest

from .marks import checked, marked, reported

PROGRAMS = {
    "neighbours": """
        gpu(3).for(func (Int64 i) { set(xs, i, get(xs, i) + toInt(length(xs))) })
        gpu(2).for(func (Int64 i) {
            let Int next = get(xs, i + 1) { //! r
                set(xs, i, next) //! r
            }
        })""",
    "one element": """
        gpu(0).for(func (Int64 i) { set(xs, 0, 1) })
        gpu(1).for(func (Int64 i) { set(xs, 0, 1) }) //! r""",
    "an immutable argument is a copy": "gpu(3).shift(xs, xs)",
    "a copy from before the launch": """
        let [Int] old = xs { gpu(2).for(func (Int64 i) { set(xs, i, get(old, i + 1)) }) }""",
    "private arrays": """
        gpu(3).for(func (Int64 i) {
            let mutable [Int] own = [1, 2] { set(own, 0, get(xs, i)) set(xs, i, get(own, 0)) }
        })""",
    "reading all of it": """
        gpu(1).for(func (Int64 i) {
            let Int sum = reduce(xs, 0, func (Int a, Int b) { a + b }) { //! r
                set(xs, i, sum) //! r
            }
        })""",
    "rows": """
        gpu(1).for(func (Int64 i) { set(get(rows, 0), i, get(get(rows, 1), 0)) })
        gpu(1).for(func (Int64 i) { set(rows, i, [get(get(rows, i), 1), 0]) })
        gpu(1).for(func (Int64 i) {
            if i == 0 { set(rows, 1, [5, 6]) } //! r
            else { set(get(rows, 1), 0, 7) } //! r
        })""",
    "the length of a row": """
        gpu(1).for(func (Int64 i) { set(get(rows, i), 0, toInt(length(get(rows, 1 - i)))) })
        gpu(1).for(func (Int64 i) {
            if i == 0 { set(rows, 1, [5]) } //! r
            else { set(xs, 0, toInt(length(get(rows, 1)))) } //! r
        })""",
    "rows that a launch gives": """
        let [[Int]] copies = gpu(2).row(rows) {
            gpu(1).for(func (Int64 i) { set(rows, i, get(copies, 1 - i)) })
        }""",
    "the host between launches": """
        for(0, 2, func (Int64 k) {
            gpu(3).for(func (Int64 i) { set(xs, (i + k) % 4, 1) })
            push(xs, get(xs, 0))
        })""",
}

FRAME = """\
gpu func shift(mutable [Int] to, [Int] from) { set(to, gpu.threadID, get(from, gpu.threadID + 1)) }
gpu func row(mutable [[Int]] rows -> [Int]) { get(rows, gpu.threadID) }
func main() { let mutable [Int] xs = [1, 2, 3, 4], mutable [[Int]] rows = [[1, 2], [3, 4]] {
BODY
} }"""


@pytest.mark.parametrize("name", PROGRAMS)
def test_program(name):
    source = FRAME.replace("BODY", PROGRAMS[name])
    assert reported(checked(source, "fugl")) == marked(source)


def test_two_parameters_that_are_one_variable():
    source = """gpu func shift(mutable [Int] to, mutable [Int] from) {
        let Int next = get(from, gpu.threadID + 1) { //! r
            set(to, gpu.threadID, next) //! r
        }
    }
    func run(Bool same) {
        let mutable [Int] xs = [1, 2, 3], mutable [Int] ys = xs {
            if same { gpu(2).shift(xs, xs) } else { gpu(2).shift(xs, ys) }
        }
    }"""
    run = checked(source, "fugl")["run"]
    assert reported(run, True) == marked(source)
    assert reported(run, False) == []
