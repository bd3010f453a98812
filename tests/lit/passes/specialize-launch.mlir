// RUN: gpu-opt %s -p 'specialize-launch{rank=1 sizes=64 offset=false ragged=false same=a,b},simplify' --split-input-file --verify-diagnostics | filecheck %s
// RUN: gpu-opt %s -p specialize-launch --split-input-file | filecheck %s --check-prefix=GENERAL

// The promised numbers become constants, and both pointers use one memref. Each still returns its own array.
// CHECK-LABEL:   func.func @k(
// CHECK-DAG:       %[[ONE:.*]] = arith.constant 1 : index
// CHECK-DAG:       %[[SIZE:.*]] = arith.constant 64 : index
// CHECK:           %[[BOTH:.*]] = place.acquire readwrite %a
// CHECK-NOT:       place.acquire
// CHECK:           par.groups(%cx, %[[ONE]]) of(%[[SIZE]], %[[ONE]])
// CHECK-NOT:         %ox
// CHECK:             memref.load %[[BOTH]]
// CHECK:             memref.store %{{.*}}, %[[BOTH]]
// CHECK:           func.return %a, %{{.*}}, %n, %b, %{{.*}}, %m
// With no promise, nothing changes.
// GENERAL:         place.acquire read %a
// GENERAL:         place.acquire readwrite %b
// GENERAL:         par.groups(%cx, %cy) of(%sx, %sy)
// GENERAL:           arith.addi %x, %ox
func.func @k(%a: !place.buffer<f32>, %n: index, %b: !place.buffer<f32>, %m: index,
             %cx: index, %cy: index, %cz: index, %sx: index, %sy: index, %sz: index, %ox: index, %oy: index, %oz: index,
             %lx: index, %ly: index, %lz: index, %rank: index, %ragged: index)
    -> (!place.buffer<f32>, index, index, !place.buffer<f32>, index, index)
    attributes {fn.signature = #fn.signature<"k", ["a", "b", "range"], (!fn.written<!fn.pointer<f32, f32>>, !fn.written<!fn.pointer<f32, f32>>, !fn.range<[], false>) -> (), loc(unknown)>} {
  %zero = arith.constant 0 : index
  %from = place.acquire read %a : !place.buffer<f32> -> memref<?xf32>
  %to = place.acquire readwrite %b : !place.buffer<f32> -> memref<?xf32>
  par.groups(%cx, %cy) of(%sx, %sy) {
  ^bb0(%gx: index, %gy: index, %x: index, %y: index):
    %i = arith.addi %x, %ox : index
    %v = memref.load %from[%i] : memref<?xf32>
    %w = arith.negf %v : f32
    memref.store %w, %to[%i] : memref<?xf32>
    par.yield
  }
  func.return %a, %zero, %n, %b, %zero, %m : !place.buffer<f32>, index, index, !place.buffer<f32>, index, index
}

// -----

// What is no kernel is left alone.
// CHECK-LABEL:   func.func @f(%x: index) -> index
// CHECK-NEXT:      func.return %x
func.func @f(%x: index) -> index {
  func.return %x : index
}

// -----

// The passes after `place` may have counted on the two arrays lying apart.
// expected-error @below {{'a' and 'b' are given one array, but this IR was placed for two}}
func.func @placed(%a: !place.buffer<f32>, %n: index, %b: !place.buffer<f32>, %m: index,
             %cx: index, %cy: index, %cz: index, %sx: index, %sy: index, %sz: index, %ox: index, %oy: index, %oz: index,
             %lx: index, %ly: index, %lz: index, %rank: index, %ragged: index)
    attributes {fn.signature = #fn.signature<"placed", ["a", "b", "range"], (!fn.pointer<f32, f32>, !fn.pointer<f32, f32>, !fn.range<[], false>) -> (), loc(unknown)>} {
  par.groups(%cx) of(%sx) on device {
  ^bb0(%group: index, %item: index):
    par.yield
  }
  func.return
}
