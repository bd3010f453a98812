int one(void) { return missing; }  // expected-error {{missing}}
