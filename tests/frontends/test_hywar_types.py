"""The types that Hywar infers, as the signatures of the entry points show them."""

import pytest

from gpuopt.dialects.entries import default_entry, signatures


@pytest.fixture
def entries(translate):
    def find(text):
        module = translate(text)
        module.verify()
        return [str(signature) for signature in signatures(module).values()]

    return find


@pytest.mark.parametrize(
    ("text", "result"),
    [
        ("(1, 1.5, 1 / 2, True, [], ())", "(int32, float64, float64, bool, [int32], ())"),
        ("(1 :: Int64, [2] :: [Float])", "(int64, [float32])"),
        ("(length [], length [] + (1 :: Int64))", "(int32, int64)"),
        ("let f x = x in (f 1, f True, f f 2.5)", "(int32, bool, float64)"),
        (r"let sq = \x -> x * x in (sq 2, sq 2.5)", "(int32, float64)"),
        ("let total = sum . map abs in (total [1], total [1.5])", "(int32, float64)"),
        ("let none = [] in (1 : none, True : none)", "([int32], [bool])"),
        ("let n = 2 in (n, n + (1 :: Int64))", "(int64, int64)"),
        ("let n :: Num a => a, n = 2 in (n, n / 2)", "(int32, float64)"),
        ("let a = b + 1, b = c * 2, c = 0.5 in a", "float64"),
        ("let f :: (Ord a, Num b) => a -> a -> b, f x y = 1 in f True False + 0.5", "float64"),
        ("let f :: a -> a, f x = g x, g :: b -> b, g x = f x in (f 1, g True)", "(int32, bool)"),
        ("let f x = (g x, g True) where g y = (x, y) in f 1", "((int32, int32), (int32, bool))"),
        ("(id :: a -> a) True", "bool"),
        ("let (a, b : _) = (1, [2.5]) in (b, a)", "(float64, int32)"),
        ("let map = 1.5, negate = 2 in (-map, [negate .. 3])", "(float64, [int32])"),
        ("let f x = x in let g = f in g 1", "int32"),
        ("(let f x = x in f) 1", "int32"),
        ("(let f x = x, g = f in g) True", "bool"),
    ],
)
def test_result_type(entries, text, result):
    assert entries(text)[0] == f"program() -> {result}"


def test_inputs_come_in_declared_order(entries):
    assert entries("let z :: [[Float]], a = 1, n, m :: Int64, p :: (Bool, [Int]) in a") == [
        "program(z: [[float32]], n: int64, m: int64, p: (bool, [int32])) -> int32"
    ]


def test_monomorphic_first_order_functions_are_exported(entries):
    text = r"""
    let a :: Int, b :: Float, xs :: [Int]
        generic x = x
        higher :: (Int -> Int) -> Int
        higher f = f a
        total = sum xs
        direct x = x * b
        indirect y = higher (+ total) + generic y
        clash a = indirect a
        curried :: Int -> (Int, Int) -> Bool -> Int
        curried x (_, y) = \flag -> if flag then x else y
        pointFree = map (* b)
    in 0"""
    assert set(entries(text)[1:]) == {
        "direct(x: float32, b: float32) -> float32",
        "indirect(y: int32, a: int32, xs: [int32]) -> int32",
        "clash(a_: int32, a: int32, xs: [int32]) -> int32",
        "curried(x: int32, arg1: (int32, int32), flag: bool) -> int32",
        "pointFree(arg0: [float32], b: float32) -> [float32]",
    }


def test_the_default_entry_gives_way_to_a_function_of_its_name(translate):
    module = translate("let program x = not x in program True")
    assert default_entry(module) == "program_"
    assert str(signatures(module)["program"]) == "program(x: bool) -> bool"
