// RUN: gpu-opt %s --split-input-file --verify-diagnostics

// An error in a macro is at its use.
#define TWICE(x) (x + missing)
kernel void k(global int *a) {
    a[0] = TWICE(1);  // expected-error {{missing}}
}

// -----

// The comment may be in the header,
#include "Inputs/announced.h"

// -----

// or name it.
#include "Inputs/silent.h"  // expected-error@silent.h:1 {{absent}}

// -----

#error stop here  // expected-error {{stop here}}

// -----

#warning take care  /* expected-remark {{take care}} */
kernel void k(global int *a) { a[0] = 1; }
