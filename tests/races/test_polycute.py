import pytest

from .marks import checked, marked, reported

DECLARATIONS = """\
int 32 x, y; int 32 lock a, b; struct Pair { int 8 p; int 8 q; int 32 [] v; }
struct Node { int 32 key; struct Node ref next; } struct Link { struct Link lock ref next; }
extern int 32 pointer malloc(int 64 size);
"""

PROGRAMS = {
    "a spawn and what follows": """void main() { sync {
        spawn x = 1; //! r
        y = x; //! r
    } }""",
    "before the spawn and after the sync": """void main() {
        x = 1; sync { spawn y = x; spawn print(x); } x = y;
    }""",
    "the same value": """void main() {
        sync for (int 32 i to 2) spawn x = 1; //! r
    }""",
    "every pair of lines": """void main() { sync {
        spawn {
            x = 1; //! r
            x = 2; //! s
        }
        y = x; //! r s
    } }""",
    "a spawn outlives its function": """void Start() {
        spawn x = 1; //! r
    }
    void main() {
        sync Start();
        y = x;
        Start();
        y = x; //! r
    }""",
    "a spawn outlives its parent": """void main() { sync {
        spawn { spawn x = 1; } //! r
        spawn { sync spawn y = 1; y = 2; }
        print(x); //! r
    } x = y; }""",
    "a sync waits only for its own": """void main() { sync {
        spawn x = 1; //! r
        sync spawn y = 1;
        y = x; //! r
    } }""",
    "conditions": """void main() { sync {
        spawn (a == 1) x = 1;
        x = 2;
        sync (a == 1) spawn (a == 0) y = 1; //! r
        y = 2; //! r
    } }""",
    "elements": """void main() {
        int 32 [] v = int 32 [5], w = int 32 [5];
        sync for (int 32 i to 4) spawn { int 32 own = v[i + 1]; own += v[0]; w[i] = own; }
        sync for (int 32 i to 4) spawn {
            int 32 own = v[i + 1]; //! r
            v[i] = own; //! r
        }
    }""",
    "a variable for each iteration, or for all": """void main() { sync {
        for (int 32 i = 0; i < 3; i++) spawn print(i);
        int 32 k = 0;
        while (k < 3) {
            spawn print(k); //! r
            k += 1; //! r
        }
    } }""",
    "fields": """void main() { struct Pair s, t; sync {
        spawn s.p = 1;
        spawn s.q = 1; //! r
        spawn t.p = s.q; //! r
    } }""",
    "refs": """void Set(int 32 ref r) {
        deref r = 1; //! r
    }
    void main() { int 32 [] v = {1, 2}; sync {
        spawn Set(ref v[0]);
        v[1] = 0;
        y = v[0]; //! r
    } }""",
    "copies": """int 32 First(int 32 [] v) { v[0] += 1; return v[0]; } //! r
    void main() {
        int 32 [] v = {1, 2}; struct Pair [] pairs = struct Pair [2]; pairs[1].v = v;
        sync for (int 32 i to 2) spawn First(v);
        sync {
            spawn First(v);
            v[1] = 0; //! r
            spawn pairs[1].v[1] = 0; //! s
            struct Pair [] others = pairs; //! s
        }
    }""",
    "assigning a vector": """void main() { int 32 [] v = {1, 2}; sync {
        spawn print(length(v)); //! r
        v = int 32 [3]; //! r
    } }""",
    "free": """void main() { int 32 ref r = alloc(int 32); sync {
        spawn y = deref r; //! r
        free(r); //! r
    } }""",
    "memory that is used again": """void main() { sync for (int 32 i to 20) spawn {
        int 32 ref r = alloc(int 32); deref r = i; free(r);
        int 32 pointer p = malloc(8); p[1] = i; free(p);
        int 32 own; p = pointer own; deref p = i;
    } }""",
    "pointers": """void main() {
        int 32 [] v = {1, 2}; int 32 pointer p = data(v), q = malloc(8);
        sync {
            spawn cast(int 8 pointer, p)[5] = 1; //! r
            v[0] = 1;
            y = v[1]; //! r
            spawn q[0] = 1; //! s
            free(q); //! s
        }
    }""",
    "locks": """void main() { int 32 lock [] v = int 32 lock [3];
        sync for (int 32 i to 6) spawn { a += 1; v[i % 3]++; atomic { x += v[i % 3]; b = x; } }
        sync for (int 32 i to 2) spawn atomic y += 1;
    }""",
    "different locks": """void main() { sync {
        spawn atomic { a++; x++; } //! r
        spawn atomic { a++; b++; x++; }
        spawn atomic { b++; x++; } //! r
        spawn atomic { a++; y++; } //! s
        spawn atomic y++; //! s
    } }""",
    "a lock for each element": """void main() { int 32 lock [] v = int 32 lock [3];
        sync for (int 32 i to 3) spawn atomic x += v[i]; //! r
    }""",
    "a lock that was let go": """void main() { sync {
        spawn { x = 1; a = 1; } //! r
        spawn { a = 2; x = 2; } //! r
    } }""",
    "a ref bypasses the lock": """void main() { struct Node lock n; int 32 ref r = ref n.key; sync {
        spawn n.key = 1; //! r
        deref r = 2; //! r
    } }""",
    "locks in callees": """void Add() { a += 1; x += 1; }
    void main() { sync for (int 32 i to 3) spawn atomic Add(); }""",
    "many locks in one atomic": """void main() { int 32 lock [] v = int 32 lock [99];
        sync for (int 32 t to 2) spawn atomic for (int 32 i to 99) { v[i]++; x++; }
        sync { spawn atomic for (int 32 i to 99) v[i]++; v[98]++; }
    }""",
    "second locks": """void main() { sync for (int 32 i to 2) spawn atomic {
        x++;
        sync for (int 32 j to 2) spawn atomic { a++; x++; }
        sync spawn x++;
        sync for (int 32 j to 2) spawn y++; //! r
    } }""",
    "a lender must take its turn": """void main() { atomic sync {
        spawn atomic { a++; x++; } //! r
        x++; //! r
    } }""",
    "a spawn directly in an atomic": """void main() { atomic { spawn x = a; x = 2; } }""",
    "parked locks": """void main() { sync for (int 32 i to 2) spawn {
        release { atomic reeval a++; x++; }
        y++; //! r
    } }""",
    "a spawn under parked locks": """void main() { int 32 z; sync {
        spawn release {
            z = 1;
            atomic reeval a++;
            spawn { a += z; x = 1; } //! r
            spawn y = 1; //! s
            print(x); //! r
        }
        print(y); //! s
    } z = x; }""",
    "hand over hand": """void main() {
        struct Link lock ref head = alloc(struct Link lock);
        sync for (int 32 i to 5) spawn {
            struct Link lock ref at = head;
            release while (at != null) atomic reeval {
                if (at->next != null) at = at->next;
                else { at->next = alloc(struct Link lock); at = null; }
            }
        }
    }""",
    "a locked stack of plain nodes": """struct Node ref lock top, done;
    void Push(struct Node ref lock ref stack, struct Node ref n) {
        atomic { n->next = deref stack; deref stack = n; }
    }
    struct Node ref Pop(struct Node ref lock ref stack) {
        struct Node ref n;
        atomic { n = deref stack; if (n != null) deref stack = n->next; }
        return n;
    }
    void main() { sync for (int 32 i to 3) {
        spawn { struct Node ref n = alloc(struct Node); n->key = i; Push(ref top, n); }
        spawn atomic { struct Node ref n = top; if (n != null) b += n->key; }
        spawn { struct Node ref n = Pop(ref top); if (n != null) { n->key++; Push(ref done, n); } }
        spawn { struct Node ref n = Pop(ref done); if (n != null) { a += n->key; free(n); } }
    } }""",
    "a node that is written after it is shared": """struct Node ref lock top;
    void main() { sync {
        spawn {
            struct Node ref n = alloc(struct Node);
            n->key = 1;
            top = n;
            n->key = 2; //! r
        }
        struct Node ref n = top;
        if (n != null) y = n->key; //! r
    } }""",
    "a node that both had from the start": """struct Node ref lock top;
    void main() { struct Node ref n = alloc(struct Node); sync {
        spawn { n->key = 1; top = n; } //! r
        y = n->key; //! r
    } }""",
    "a deep recursion": """void Down(int 32 n) { if (n > 0) spawn Down(n - 1); else x = 1; } //! r
    void main() {
        Down(1000);
        x = 2; //! r
    }""",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_program(name):
    source = DECLARATIONS + PROGRAMS[name]
    assert reported(checked(source, "polycute")) == marked(source)
