// RUN: gpu-opt %s -p extend-in-place --split-input-file | filecheck %s

// CHECK-LABEL: func.func @accumulates(
// CHECK:         %[[FIRST:.*]] = fa.extend %s, %word
// CHECK-NEXT:    %[[SECOND:.*]] = fa.extend %[[FIRST]], %word
// CHECK-NEXT:    scf.yield %[[SECOND]]
func.func @accumulates(%word: !fa.array<i8>, %n: index) -> !fa.array<i8> {
  %r = scf.for %i = %n to %n step %n iter_args(%s = %word) -> (!fa.array<i8>) {
    %t = fa.concat %s, %word, %word : (!fa.array<i8>, !fa.array<i8>, !fa.array<i8>) -> !fa.array<i8>
    scf.yield %t : !fa.array<i8>
  }
  func.return %r : !fa.array<i8>
}

// -----

// CHECK-LABEL: func.func @needed_again(
// CHECK-NOT:     fa.extend
func.func @needed_again(%word: !fa.array<i8>, %n: index) -> !fa.array<i8> {
  %r = scf.for %i = %n to %n step %n iter_args(%s = %word) -> (!fa.array<i8>) {
    %t = fa.concat %s, %word : (!fa.array<i8>, !fa.array<i8>) -> !fa.array<i8>
    text.print %s
    scf.yield %t : !fa.array<i8>
  }
  func.return %r : !fa.array<i8>
}

// -----

// CHECK-LABEL: func.func @variable(
// CHECK:         fa.extend %s, %word
func.func @variable(%v: !rec.box, %word: !fa.array<i8>) {
  %s = rec.load %v : !fa.array<i8>
  %t = fa.concat %s, %word : (!fa.array<i8>, !fa.array<i8>) -> !fa.array<i8>
  rec.store %v(%t : !fa.array<i8>)
  func.return
}

// -----

// CHECK-LABEL: func.func @would_fuse(
// CHECK-NOT:     fa.extend
func.func @would_fuse(%v: !rec.box, %word: !fa.array<i8>, %i: index) -> (i8, !fa.array<i8>) {
  %s = rec.load %v : !fa.array<i8>
  %only_read = fa.concat %s, %word : (!fa.array<i8>, !fa.array<i8>) -> !fa.array<i8>
  %x = fa.extract %only_read[%i] : !fa.array<i8> -> i8
  %made_here = fa.reverse %word : !fa.array<i8> -> !fa.array<i8>
  %t = fa.concat %made_here, %word : (!fa.array<i8>, !fa.array<i8>) -> !fa.array<i8>
  func.return %x, %t : i8, !fa.array<i8>
}

// -----

// CHECK-LABEL:   func.func @many_that_cannot_fuse(
// CHECK-COUNT-4:   fa.extend
// CHECK:           %read = fa.concat
func.func @many_that_cannot_fuse(%s: !fa.array<i8>, %i: index) -> i8 {
  %a = fa.concat %s, %s : (!fa.array<i8>, !fa.array<i8>) -> !fa.array<i8>
  text.print %a
  %b = fa.concat %s, %s : (!fa.array<i8>, !fa.array<i8>) -> !fa.array<i8>
  text.print %b
  %c = fa.concat %s, %s : (!fa.array<i8>, !fa.array<i8>) -> !fa.array<i8>
  text.print %c
  %d = fa.concat %s, %s : (!fa.array<i8>, !fa.array<i8>) -> !fa.array<i8>
  text.print %d
  %read = fa.concat %s, %s : (!fa.array<i8>, !fa.array<i8>) -> !fa.array<i8>
  %x = fa.extract %read[%i] : !fa.array<i8> -> i8
  func.return %x : i8
}
