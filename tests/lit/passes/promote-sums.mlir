// RUN: gpu-opt %s -p promote-sums,promote-sums --split-input-file | filecheck %s

// CHECK-LABEL: func.func @may_be_the_same(
// CHECK:         arith.cmpi slt, %from, %n
// CHECK:         place.same %y, %x
// CHECK:         scf.if
// CHECK:         %[[FIRST:.*]] = memref.load %ys
// CHECK:         %[[SUM:.*]] = scf.for {{.*}} = %[[FIRST]])
// CHECK-NOT:     %ys
// CHECK:         scf.yield
// CHECK:         memref.store %[[SUM]], %ys
// CHECK:         else
// CHECK-NEXT:    par.for %m on host attributes {cpu.settled}
// CHECK-NOT:     iter_args
func.func @may_be_the_same(
  %x: !place.buffer<none>, %y: !place.buffer<none>, %m: index, %from: index, %n: index
) {
  %c1 = arith.constant 1 : index
  %xs = place.acquire read %x in host : !place.buffer<none> -> memref<?xf32>
  %ys = place.acquire readwrite %y in host : !place.buffer<none> -> memref<?xf32>
  par.for %m on host {
  ^bb0(%i: index):
    scf.for %j = %from to %n step %c1 {
      %old = memref.load %ys[%i] : memref<?xf32>
      %term = memref.load %xs[%j] : memref<?xf32>
      %new = arith.addf %old, %term : f32
      memref.store %new, %ys[%i] : memref<?xf32>
    }
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @is_the_same(
// CHECK-NOT:     iter_args
func.func @is_the_same(%y: !place.buffer<none>, %m: index, %from: index, %n: index) {
  %c1 = arith.constant 1 : index
  %ys = place.acquire readwrite %y in host : !place.buffer<none> -> memref<?xf32>
  par.for %m on host {
  ^bb0(%i: index):
    scf.for %j = %from to %n step %c1 {
      %old = memref.load %ys[%i] : memref<?xf32>
      %term = memref.load %ys[%j] : memref<?xf32>
      %new = arith.addf %old, %term : f32
      memref.store %new, %ys[%i] : memref<?xf32>
    }
    par.yield
  }
  func.return
}
