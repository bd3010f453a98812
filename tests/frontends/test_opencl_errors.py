"""Each mistake in OpenCL C's meaning gets one message at its place, which `§` marks here."""

import io

import pytest
from xdsl.context import Context

from gpuopt.frontends.opencl import OpenCLFrontend

PROGRAMS = [
    ("§void f() {}", "there is no kernel here"),
    ("§half x;", "the type 'half' is not supported; did you mean 'float'?"),
    ("kernel void k(§image2d_t a) { a; }", "images and samplers are not supported"),
    ("int §n;", "'n' outlasts a call, so it must be declared 'constant'"),
    ("constant int §n;", "'n' is a constant, so it needs a value"),
    ("int f(void); constant int n = §f();", "the value of 'n' must be a constant"),
    ("constant int n = §1 / 0;", "the value of 'n' must be a constant"),
    ("constant char §a[1 << 30] = {1};", "larger than the limit of 16 MiB"),
    ("typedef int a§[1L << 50];", "larger than the limit of 1 TiB"),
    ("typedef int t; typedef int t; typedef long §t;", "'t' is already declared"),
    ("typedef float t __attribute__((§ext_vector_type(4)));", "'ext_vector_type' is not supported"),
    ("struct s { int a; struct s §b; };", "the field 'b' has the incomplete type 'struct s'"),
    ("struct s { int a, §a; };", "there is already a field 'a'"),
    ("struct s { int a; }; §struct s { int a; };", "'struct s' is already defined"),
    ("struct s { int a; }; typedef §union s u;", "'s' is not the tag of a union"),
    ("struct s { global int §a; };", "a field cannot have an address space"),
    ("struct s { int a __attribute__((§aligned(3))); };", "an alignment must be a power of two"),
    ("enum e { A, §A };", "'A' is already declared"),
    ("enum e { §A = 1L << 32 };", "exceeds 32 bits"),
    ("typedef §enum e t;", "'enum e' is not defined"),
    ("void f() {} void §f() {}", "'f' is already defined"),
    ("void f(int); void §f(float x) {}", "'f' has other types than at line 1"),
    ("void f(int a, int §a) {}", "'a' is already declared"),
    ("void f(global int §a) {}", "a parameter cannot be global"),
    ("void f() { local int §a[4]; }", "it must be declared in a kernel"),
    ("int f() { §return; }", "'f' must return a 'int'"),
    ("void f(); kernel void k() { §f(); }", "'f' is declared, but never defined"),
    (
        "void g(); void f() { g(); } void g() { §f(); } kernel void k() { f(); }",
        "'f' calls 'g' calls 'f'",
    ),
    ("typedef struct { int a[2000]; } S; kernel void k(S §s) {}", "the limit of 4096 bytes"),
    ("struct s { int a; §union { int a; }; };", "there is already a field 'a'"),
    ("kernel int §k() { return 1; }", "a kernel must return void"),
    ("kernel void k(float *§a) {}", "did you mean 'global float *'?"),
    ("kernel void k(global int *global *§a) {}", "a kernel cannot be given"),
    ("typedef struct { global int *p; } S; kernel void k(S §s) {}", "cannot be given a 'S'"),
    (
        "kernel __attribute__((§reqd_work_group_size(0, 1, 1))) void k() {}",
        "three positive numbers",
    ),
]

STATEMENTS = [
    ("§cuont = 1;", "'cuont' is not declared; did you mean 'count'?"),
    ("§get_global_idx(0);", "did you mean 'get_global_id'?"),
    ("§barrier();", "'barrier' takes 1 argument, not 0"),
    ("count = §get_work_dim;", "'get_work_dim' is a function, and must be called"),
    ("§count(1);", "'count' is not a function here"),
    (
        "helper(§g);",
        "for argument 1 of 'helper': a pointer to global memory cannot point to private",
    ),
    ("g = (global float *)§row;", "a pointer to private memory cannot point to global memory"),
    ("g = §count;", "cannot convert 'int' to 'global float *'"),
    ("count = §g;", "cannot convert 'global float *' to 'int'"),
    ("count = §helper(row);", "cannot convert 'void' to 'int'"),
    ("v = §n;", "did you mean 'convert_float4'?"),
    ("v = (float4)§n;", "did you mean 'convert_float4'?"),
    ("count = §v;", "cannot convert 'float4' to 'int'"),
    ("v §+ n;", "'+' does not apply to 'float4' and 'int4'"),
    ("n §* 0.5f;", "'*' does not apply to 'int4' and 'float'"),
    ("1 §<< n;", "'<<' does not apply"),
    ("1.5 §% 2;", "did you mean 'fmod'?"),
    ("§~v;", "'~' does not apply to 'float4'"),
    ("count §+= n;", "'+=' does not apply"),
    ("count §+= g;", "'+=' does not apply"),
    ("g §-= g;", "'-=' does not apply"),
    ("g §* 2;", "'*' does not apply"),
    ("g §== row;", "'==' does not apply"),
    ("p §== p;", "'==' does not apply to 'Point' and 'Point'"),
    ("if (§v < 1) {}", "did you mean 'any' or 'all'?"),
    ("count ? §p : 1;", "the choices have the types 'Point' and 'int'"),
    ("§v ? 1 : 2;", "'float4' cannot choose"),
    ("v = §(float4)(1, 2);", "'float4' needs 4 components, not 2"),
    ("v.§xg;", "'float4' has no component 'xg'"),
    ("v.xy.§z;", "'z' goes beyond the components of 'float2'"),
    ("v.§xxxxx;", "there is no vector of 5 components"),
    ("v.xx §= 1;", "a component cannot be assigned twice at once"),
    ("§&v.x;", "the components of a vector have no address"),
    ("p.§heigth;", "'Point' has no field 'heigth'; did you mean 'height'?"),
    ("(&p).§height;", "did you mean '->'?"),
    ("p->§height;", "'Point' is not a pointer"),
    ("count§[0];", "'int' is not an array or a pointer"),
    ("g[§0.5f];", "an index must be an integer"),
    ("§*(global void *)g;", "has no size"),
    ("c[0] §= 1;", "this is in constant memory"),
    ("const int k = 1; k§++;", "'k' is const"),
    ("row §= 0;", "'row' has the type 'float[4]', so it cannot be assigned"),
    ("count + 1 §= 2;", "this is a value"),
    ("(int)count §= 2;", "this is a value"),
    ("(v + v).x §= 2;", "cannot be assigned"),
    ("§&1;", "has no address"),
    ("int §count;", "'count' is already declared"),
    ("int a[§count]; a[0] = 1;", "the length of an array must be an integer constant"),
    ("int a[§0];", "an array cannot have 0 elements"),
    ("int §a[];", "'a' has the incomplete type 'int[]'"),
    ("float §a[1 << 20]; a[count] = 1;", "private memory exceeds the limit of 512 KiB"),
    ("int a[2] = {1, 2, §3};", "there are too many values for 'int[2]'"),
    ("int a[2] = {[§2] = 1};", "this index is out of range"),
    ("int a[2] = §1;", "an array is initialised by a list in braces"),
    ('char a[2] = §"abc";', "this string does not fit"),
    ("Point q = {§.depth = 1};", "has no field 'depth'"),
    ("local int §a = 1;", "it cannot be initialised"),
    ("static int §a;", "outlasts a call"),
    ("global int §a;", "cannot be in global memory"),
    ("§break;", "'break' must be inside a loop or a switch"),
    ("switch (count) { default: §continue; }", "'continue' must be inside a loop"),
    ("switch (§1.5) {}", "a switch needs an integer"),
    ("switch (count) { case 1: §case 2 - 1: break; }", "this switch already has the case 1"),
    ("switch (count) { case §count: break; }", "a case must be an integer constant"),
    ("if (count) §case 1: count++;", "'case' must be inside a switch"),
    ("_Alignof(§count);", "an alignment is that of a type"),
    ('printf(§"\\xff");', "must be UTF-8"),
    ("§vload_half(0, g);", "'half' is not supported"),
    ("§work_group_barrier(1);", "it came after OpenCL C 1.2"),
    ("§return 1;", "'k' is void"),
]

AROUND = """typedef struct { int height; } Point; void helper(float *p) {}
kernel void k(global float *g, constant int *c, int count, float4 v, int4 n, Point p) {
float row[4];
%s
}"""


def translate(text):
    return OpenCLFrontend().parse(Context(), io.BytesIO(text.encode()), "f")


@pytest.mark.parametrize(("text", "message"), PROGRAMS + [(AROUND % s, m) for s, m in STATEMENTS])
def test_a_mistake(text, message, marked_mistakes):
    (found,) = marked_mistakes(translate, text)
    assert message in found


def test_mistakes_are_reported_together_and_only_once(marked_mistakes):
    text = AROUND % "§half h; h = 1; int a = §b; a++; while (§d) { §e(); }"
    assert len(marked_mistakes(translate, text)) == 4
