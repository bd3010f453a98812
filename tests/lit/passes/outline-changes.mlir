// RUN: gpu-opt %s -p outline-changes --split-input-file | filecheck %s

// CHECK-LABEL:   func.func @often(
// CHECK-COUNT-4:   func.call @extend(
// CHECK:         func.func private @extend(
// CHECK-NEXT:      fa.extend
func.func @often(%s0: !fa.array<i8>, %word: !fa.array<i8>) -> !fa.array<i8> {
  %s1 = fa.extend %s0, %word : (!fa.array<i8>, !fa.array<i8>) -> !fa.array<i8>
  %s2 = fa.extend %s1, %word : (!fa.array<i8>, !fa.array<i8>) -> !fa.array<i8>
  %s3 = fa.extend %s2, %word : (!fa.array<i8>, !fa.array<i8>) -> !fa.array<i8>
  %s4 = fa.extend %s3, %word : (!fa.array<i8>, !fa.array<i8>) -> !fa.array<i8>
  func.return %s4 : !fa.array<i8>
}

// -----

// CHECK-LABEL:   func.func @seldom(
// CHECK-NOT:       func.call
func.func @seldom(%s0: !fa.array<i8>, %word: !fa.array<i8>) -> !fa.array<i8> {
  %s1 = fa.extend %s0, %word : (!fa.array<i8>, !fa.array<i8>) -> !fa.array<i8>
  %s2 = fa.extend %s1, %word : (!fa.array<i8>, !fa.array<i8>) -> !fa.array<i8>
  %s3 = fa.extend %s2, %word : (!fa.array<i8>, !fa.array<i8>) -> !fa.array<i8>
  func.return %s3 : !fa.array<i8>
}

// -----

// CHECK-LABEL:   func.func @literals(
// CHECK-COUNT-4:   func.call @append(
// CHECK-NEXT:      %dense = fa.literal[%a, %b, %a, %b
func.func @literals() {
  %a = fa.string "a"
  %b = fa.string "b"
  %long = fa.string "long"
  %ragged = fa.literal[%a, %b, %a, %long : !fa.array<i8>, !fa.array<i8>, !fa.array<i8>, !fa.array<i8>] : !fa.array<!fa.array<i8>>
  %dense = fa.literal[%a, %b, %a, %b : !fa.array<i8>, !fa.array<i8>, !fa.array<i8>, !fa.array<i8>] : !fa.array<!fa.array<i8>>
  func.return
}
