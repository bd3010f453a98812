import numpy as np
import pytest

from .marks import checked, marked, reported

FRAME = """\
typedef struct { char c; char d; int n; } Item;
kernel void k(global int *a, global int *b, local int *given) {
    local int t[4]; int g = get_global_id(0), l = get_local_id(0);
BODY
}"""

KERNELS = {
    "disjoint elements and private memory": """
        int own[2]; own[l & 1] = b[0]; a[g] += own[l & 1]; t[l] = given[l] = g;""",
    "a missing barrier": """
        t[l] = g; //! r
        a[g] = t[3 - l]; //! r""",
    "a barrier": "t[l] = g; barrier(CLK_LOCAL_MEM_FENCE); a[g] = t[3 - l];",
    "a missing second barrier": """
        for (int round = 0; round < 2; round++) {
            given[l] = round; //! r
            barrier(CLK_LOCAL_MEM_FENCE);
            a[g] = given[3 - l]; //! r
        }""",
    "a tree": """
        t[l] = a[g];
        for (int s = 2; s; s /= 2) { barrier(CLK_LOCAL_MEM_FENCE); if (l < s) t[l] += t[l + s]; }
        if (l == 0) b[get_group_id(0)] = t[0];""",
    "a warp does not run in step": """
        volatile local int *v = t; v[l] = 0; barrier(CLK_LOCAL_MEM_FENCE);
        if (l < 2) v[l] += v[l + 2]; //! r
        if (l < 1) v[l] += v[l + 1]; //! r""",
    "a barrier orders global memory in a group": """
        a[g] = 1; barrier(CLK_GLOBAL_MEM_FENCE); b[g] = a[g ^ 3];""",
    "but not between groups": """
        a[g] = 1; //! r
        barrier(CLK_GLOBAL_MEM_FENCE);
        b[g] = a[g ^ 4]; //! r""",
    "items that have ended": """
        t[l] = g; if (l > 1) return; barrier(CLK_LOCAL_MEM_FENCE); a[g] = t[l + 2];""",
    "atomics": """
        if (l == 0) t[0] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_inc(t); atomic_max(a, g); atomic_cmpxchg(a, 0, g);
        volatile global int *p = b; int old;
        do old = *p; while (atomic_cmpxchg(p, old, old + g) != old);""",
    "an atomic and a plain access": """
        atomic_add(a, 1); //! r
        b[g] = a[0]; //! r
        if (l == 0) t[0] = 0; //! s
        atomic_inc(t); //! s""",
    "bytes of one element": """
        ((global char *)a)[g] = 1; ((local short *)t)[l] = 1;
        if (g < 2) ((global Item *)b)->c = 1; //! r
        if (g == 2) ((global Item *)b)->d = 1;
        if (g == 3) ((global Item *)b)->n = 1;""",
    "an element and its byte": """
        if (g == 0) a[1] = 1; //! r
        if (g == 1) ((global char *)a)[7] = 1; //! r
        if (g == 2) ((global char *)a)[8] = 1; //! s
        if (g == 3) b[0] = ((global long *)a)[1]; //! s""",
    "vectors": """
        if (g < 2) ((global int4 *)a)[g] = 1; //! r
        if (g == 2) ((global int4 *)b)->x = 1;
        if (g == 3) ((global int4 *)b)->yz = vload2(0, a + 7); //! r""",
    "a copy that is waited for": """
        event_t e = async_work_group_copy(t, b, 4, 0); wait_group_events(1, &e);
        a[g] = t[3 - l];""",
    "a copy that is not": """
        event_t e = async_work_group_copy(t, b, 4, 0); //! r
        a[g] = t[3 - l]; //! r""",
}


def launch(source, a, b):
    return reported(checked(source, "cl")["k"], a, b, 4, global_size=(8,), local_size=(4,))


@pytest.mark.parametrize("name", KERNELS)
def test_kernel(name):
    source = FRAME.replace("BODY", KERNELS[name])
    assert launch(source, *np.zeros((2, 16), np.int32)) == marked(source)


def test_one_array_for_two_parameters():
    source = FRAME.replace("BODY", "int next = b[g + 1]; //! r\n a[g] = next; //! r")
    a, b = np.zeros((2, 16), np.int32)
    assert launch(source, a, b) == []
    assert launch(source, a, a) == marked(source)
