int third(global int *a) { return a[2]; }  // expected-error {{out of range}}
