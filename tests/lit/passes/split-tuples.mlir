// RUN: gpu-opt %s -p split-tuples --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: func.func @swap(
// CHECK-SAME:    %[[A:\w+]]: i32, %[[B:\w+]]: f32) -> (f32, i32)
// CHECK-NEXT:    func.return %[[B]], %[[A]]
func.func @swap(%p: tuple<i32, f32>) -> tuple<f32, i32> {
  %a = rec.get %p[0] : tuple<i32, f32> -> i32
  %b = rec.get %p[1] : tuple<i32, f32> -> f32
  %q = rec.make(%b, %a) : (f32, i32) -> tuple<f32, i32>
  func.return %q : tuple<f32, i32>
}

// -----

// CHECK-LABEL: func.func @array_of_pairs(
// CHECK-SAME:    %[[XS:\w+]]: !fa.array<i32>, %[[YS:\w+]]: !fa.array<f32>, %i: index)
// CHECK-NEXT:    %n = fa.length %[[XS]]
// CHECK-NEXT:    %[[X:.*]] = fa.extract %[[XS]][%i]
// CHECK-NEXT:    %[[Y:.*]] = fa.extract %[[YS]][%i]
// CHECK-NEXT:    func.return %n, %[[X]], %[[Y]]
func.func @array_of_pairs(%ps: !fa.array<tuple<i32, f32>>, %i: index) -> (index, tuple<i32, f32>) {
  %n = fa.length %ps : !fa.array<tuple<i32, f32>>
  %p = fa.extract %ps[%i] : !fa.array<tuple<i32, f32>> -> tuple<i32, f32>
  func.return %n, %p : index, tuple<i32, f32>
}

// -----

// An array of empty tuples must keep its length.
// CHECK-LABEL: func.func private @units(
// CHECK-SAME:    !fa.array<i1>, !fn.closure<(i32, f32) -> i1>)
func.func private @units(!fa.array<tuple<>>, !fn.closure<(tuple<i32, f32>) -> tuple<>>)

// -----

// CHECK-LABEL: func.func @no_tuples(%xs: !fa.array<i32>)
// CHECK-NEXT:    func.return %xs
func.func @no_tuples(%xs: !fa.array<i32>) -> !fa.array<i32> {
  func.return %xs : !fa.array<i32>
}

// -----

// expected-error @below {{branches between blocks are not supported}}
func.func @blocks(%p: tuple<i32>) {
  cf.br ^exit
^exit:
  func.return
}

// -----

// CHECK-LABEL: func.func @changes(
// CHECK-SAME:    %[[XS:\w+]]: !fa.array<i32>, %[[YS:\w+]]: !fa.array<f32>, %i: index, %[[X:\w+]]: i32, %[[Y:\w+]]: f32)
// CHECK-NEXT:    %[[A:.*]] = fa.update %[[XS]][%i] = %[[X]]
// CHECK-NEXT:    %[[B:.*]] = fa.update %[[YS]][%i] = %[[Y]]
// CHECK-NEXT:    %[[C:.*]] = fa.append %[[A]], %[[X]]
// CHECK-NEXT:    %[[D:.*]] = fa.append %[[B]], %[[Y]]
// CHECK-NEXT:    rec.cell(%[[C]], %[[D]] :
func.func @changes(%ps: !fa.array<tuple<i32, f32>>, %i: index, %p: tuple<i32, f32>) {
  %qs = fa.update %ps[%i] = %p : !fa.array<tuple<i32, f32>>, tuple<i32, f32> -> !fa.array<tuple<i32, f32>>
  %rs = fa.append %qs, %p : (!fa.array<tuple<i32, f32>>, tuple<i32, f32>) -> !fa.array<tuple<i32, f32>>
  %v = rec.cell(%rs : !fa.array<tuple<i32, f32>>)
  func.return
}
