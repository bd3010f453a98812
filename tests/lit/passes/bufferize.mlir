// RUN: gpu-opt %s -p bufferize --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: func.func @generate(
// CHECK-NEXT:    %[[BUFFER:.*]] = place.alloc %n : !place.buffer<i32>
// CHECK:         %[[M:.*]] = place.acquire write %[[BUFFER]]
// CHECK:         par.for %n
// CHECK-NEXT:    ^bb0(%[[I:.*]]: index):
// CHECK:         memref.store %x, %[[M]][%[[I]]]
// CHECK:         func.return %[[BUFFER]], %{{.*}}, %n : !place.buffer<i32>, index, index
func.func @generate(%n: index, %x: i32) -> !fa.array<i32> {
  %xs = fa.generate %n -> !fa.array<i32> {
  ^bb0(%i: index):
    fa.yield %x : i32
  }
  func.return %xs : !fa.array<i32>
}

// -----

// CHECK-LABEL: func.func private @slice(
// CHECK-SAME:    %[[BUFFER:\w+]]: !place.buffer<i32>, %[[OFFSET:\w+]]: index, %{{\w+}}: index, %i: index, %n: index)
// CHECK-NOT:     place.alloc
// CHECK:         %[[START:.*]] = arith.addi %[[OFFSET]], %i
// CHECK-NEXT:    func.return %[[BUFFER]], %[[START]], %n
func.func private @slice(%xs: !fa.array<i32>, %i: index, %n: index) -> !fa.array<i32> {
  %r = fa.slice %xs[%i, %n] : !fa.array<i32> -> !fa.array<i32>
  func.return %r : !fa.array<i32>
}

// -----

// Rows of one length are written straight to their place in one buffer.
// CHECK-LABEL: func.func private @square(
// CHECK:         place.alloc
// CHECK-NOT:     place.alloc
// CHECK:         par.for %n
// CHECK-NOT:     place.alloc
// CHECK:         par.for %n
// CHECK-NOT:     place.alloc
// CHECK:         func.return
func.func private @square(%n: index, %x: i32) -> !fa.array<!fa.array<i32>> {
  %rows = fa.generate %n -> !fa.array<!fa.array<i32>> {
  ^bb0(%i: index):
    %row = fa.generate %n -> !fa.array<i32> {
    ^bb0(%j: index):
      fa.yield %x : i32
    }
    fa.yield %row : !fa.array<i32>
  }
  func.return %rows : !fa.array<!fa.array<i32>>
}

// -----

// Rows that may differ in length travel with a buffer of their bounds.
// CHECK-LABEL: func.func private @ragged(
// CHECK-SAME:    -> ({{.*}}!place.buffer<index>
func.func private @ragged(%n: index, %x: i32) -> !fa.array<!fa.array<i32>> {
  %rows = fa.generate %n -> !fa.array<!fa.array<i32>> {
  ^bb0(%i: index):
    %row = fa.generate %i -> !fa.array<i32> {
    ^bb0(%j: index):
      fa.yield %x : i32
    }
    fa.yield %row : !fa.array<i32>
  }
  func.return %rows : !fa.array<!fa.array<i32>>
}

// -----

// CHECK-LABEL: func.func @filter(
// CHECK-NEXT:    %[[BUFFER:.*]] = place.alloc %n
// CHECK-NEXT:    %[[M:.*]] = place.acquire write %[[BUFFER]]
// CHECK-NEXT:    %[[COUNT:.*]] = par.compact %n into(%[[M]] :
// CHECK:         par.yield_if %keep, %x
// CHECK:         func.return %[[BUFFER]], %{{.*}}, %[[COUNT]]
func.func @filter(%n: index, %keep: i1, %x: i32) -> !fa.array<i32> {
  %xs = fa.generate %n -> !fa.array<i32> {
  ^bb0(%i: index):
    fa.yield_if %keep, %x : i32
  }
  func.return %xs : !fa.array<i32>
}

// -----

// CHECK-LABEL: func.func @scan(
// CHECK:         %[[BUFFER:.*]] = place.alloc
// CHECK-NEXT:    %[[M:.*]] = place.acquire write %[[BUFFER]]
// CHECK-NEXT:    par.scan {{.*}} fields [0] into(%[[M]] :
func.func @scan(%xs: !fa.array<i32>) -> !fa.array<i32> {
  %r = fa.scan associative %xs : (!fa.array<i32>) -> !fa.array<i32> {
  ^bb0(%a: i32, %b: i32):
    %c = arith.addi %a, %b : i32
    fa.yield %c : i32
  }
  func.return %r : !fa.array<i32>
}

// -----

// CHECK-LABEL: func.func @histogram(
// CHECK:         %[[BUFFER:.*]] = place.alloc zeroed %bins
// CHECK:         %[[M:.*]] = place.acquire readwrite %[[BUFFER]]
// CHECK:         par.histogram %{{.*}} bins %bins into(%[[M]] :
func.func @histogram(%xs: !fa.array<i32>, %bins: index) -> !fa.array<i32> {
  %r = fa.histogram %bins, %xs : !fa.array<i32> -> !fa.array<i32>
  func.return %r : !fa.array<i32>
}

// -----

// CHECK-LABEL: func.func @associative(
// CHECK-NEXT:    par.reduce commutative %n neutral(%zero : index)
func.func @associative(%n: index, %zero: index) -> index {
  %r = fa.generate_reduce associative commutative %n init(%zero : index) -> index {
  ^bb0(%i: index):
    fa.yield %i : index
  } combine {
  ^bb0(%a: index, %b: index):
    %c = arith.addi %a, %b : index
    fa.yield %c : index
  }
  func.return %r : index
}

// -----

// CHECK-LABEL: func.func @sequential(
// CHECK-NOT:     par.
// CHECK:         scf.for %{{.*}} to %n
// CHECK-NOT:     par.
func.func @sequential(%n: index, %zero: index) -> index {
  %r = fa.generate_reduce %n init(%zero : index) -> index {
  ^bb0(%i: index):
    fa.yield %i : index
  } combine {
  ^bb0(%a: index, %b: index):
    %c = arith.subi %a, %b : index
    fa.yield %c : index
  }
  func.return %r : index
}

// -----

func.func private @closure(%f: !fn.closure<(i32) -> i32>, %x: i32) -> i32 {
  // expected-error @below {{closures must be removed before bufferize}}
  %y = fn.apply %f(%x) : (!fn.closure<(i32) -> i32>, i32) -> i32
  func.return %y : i32
}

// -----

func.func @skips_rows(%n: index, %keep: i1, %xs: !fa.array<i32>) -> !fa.array<!fa.array<i32>> {
  // expected-error @below {{a traversal that skips elements can only yield scalars}}
  %rows = fa.generate %n -> !fa.array<!fa.array<i32>> {
  ^bb0(%i: index):
    fa.yield_if %keep, %xs : !fa.array<i32>
  }
  func.return %rows : !fa.array<!fa.array<i32>>
}

// -----

// CHECK-LABEL: func.func private @changes(
// CHECK-SAME:    %[[XS:\w+]]: !place.buffer<i32>, %[[OFFSET:\w+]]: index, %[[N:\w+]]: index,
// CHECK:         %[[OWN:.*]] = place.own %[[XS]][%[[OFFSET]], %[[N]]]
// CHECK:         %[[M:.*]] = place.acquire readwrite %[[OWN]]
// CHECK-NEXT:    memref.store %x, %[[M]][%i]
// CHECK-NOT:     place.own
// CHECK:         place.resize %[[OWN]]
// CHECK:         memref.store %x, %{{\w+}}[%[[N]]]
// CHECK:         func.return %[[OWN]],
func.func private @changes(%xs: !fa.array<i32>, %i: index, %x: i32) -> !fa.array<i32> {
  %a = fa.update %xs[%i] = %x : !fa.array<i32>, i32 -> !fa.array<i32>
  %b = fa.append %a, %x : (!fa.array<i32>, i32) -> !fa.array<i32>
  func.return %b : !fa.array<i32>
}

// -----

// CHECK-LABEL: func.func private @kernel(
// CHECK:         %[[OWN:.*]] = place.own
// CHECK:         par.for %n {{.*}}place.on_device
// CHECK:         place.acquire readwrite %[[OWN]]
// CHECK:         func.return %[[OWN]],
func.func private @kernel(%xs: !fa.array<i32>, %n: index, %x: i32) -> !fa.array<i32> {
  %r = fa.forall %n carrying(%xs : !fa.array<i32>) -> !fa.array<i32> attributes {place.on_device} {
  ^bb0(%i: index, %a: !fa.array<i32>):
    %b = fa.update %a[%i] = %x : !fa.array<i32>, i32 -> !fa.array<i32>
    fa.yield %b : !fa.array<i32>
  }
  func.return %r : !fa.array<i32>
}

// -----

// CHECK-LABEL: func.func private @output(
// CHECK-DAG:     %[[BYTES:.*]] = arith.constant 5 : index
// CHECK-DAG:     %[[S:.*]] = place.constant "caf\C3\A9"
// CHECK:         %[[M:.*]] = place.acquire read %[[S]]
// CHECK-NEXT:    text.write %[[M]][%{{\w+}}, %[[BYTES]]]
func.func private @output() {
  %s = fa.string "café"
  text.print %s
  func.return
}
