// RUN: gpu-opt %s -p expand-group-reductions,simplify --split-input-file | filecheck %s

// CHECK-LABEL: func.func @tree(
// CHECK:         %[[WIDTH:.*]] = arith.minsi %size
// CHECK:         %[[LENGTH:.*]] = arith.maxsi %n
// CHECK:         par.groups
// CHECK:           par.barrier
// CHECK:             scf.for %{{.*}} = %{{.*}} to %[[LENGTH]] step %[[WIDTH]]
// CHECK-COUNT-3:   par.barrier
// CHECK-NOT:       par.barrier
// CHECK:           arith.addf %x,
func.func @tree(%n: index, %size: index, %x: f32, %out: memref<?xf32>) {
  par.groups(%n) of(%size) on device {
  ^bb0(%group: index, %item: index):
    %t = par.local %n : memref<?xf32, 3 : i32>
    %sum = par.group_reduce %n start(%x : f32) -> f32 {
    ^bb1(%k: index):
      %e = memref.load %t[%k] : memref<?xf32, 3 : i32>
      par.yield %e : f32
    } combine {
    ^bb2(%a: f32, %b: f32):
      %c = arith.addf %a, %b : f32
      par.yield %c : f32
    }
    memref.store %sum, %out[%item] : memref<?xf32>
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @host(
// CHECK:           par.barrier
// CHECK:           arith.cmpi eq, %item
// CHECK:             scf.for
// CHECK:               arith.addf {{.*}} fastmath<reassoc>
// CHECK:           par.barrier
// CHECK-NOT:       par.barrier
func.func @host(%n: index, %size: index, %x: f32, %in: memref<?xf32>, %out: memref<?xf32>) {
  par.groups(%n) of(%size) on host {
  ^bb0(%group: index, %item: index):
    %sum = par.group_reduce %n start(%x : f32) -> f32 {
    ^bb1(%k: index):
      %e = memref.load %in[%k] : memref<?xf32>
      par.yield %e : f32
    } combine {
    ^bb2(%a: f32, %b: f32):
      %c = arith.addf %a, %b : f32
      par.yield %c : f32
    }
    memref.store %sum, %out[%item] : memref<?xf32>
    par.yield
  }
  func.return
}

// -----

// A difference is not regrouped, and starts from `start`.
// CHECK-LABEL: func.func @in_sequence(
// CHECK:           scf.for %{{.*}} to %n step %{{.*}} iter_args(%{{.*}} = %x)
// CHECK:             arith.subf %{{[^ ]*}}, %{{[^ ]*}} : f32
// CHECK-NOT:       arith.subf
func.func @in_sequence(%n: index, %size: index, %x: f32, %in: memref<?xf32>, %out: memref<?xf32>) {
  par.groups(%n) of(%size) on device {
  ^bb0(%group: index, %item: index):
    %rest = par.group_reduce %n start(%x : f32) -> f32 {
    ^bb1(%k: index):
      %e = memref.load %in[%k] : memref<?xf32>
      par.yield %e : f32
    } combine {
    ^bb2(%a: f32, %b: f32):
      %c = arith.subf %a, %b : f32
      par.yield %c : f32
    }
    memref.store %rest, %out[%item] : memref<?xf32>
    par.yield
  }
  func.return
}

// -----

// The first item may have left, so those that come choose one.
// CHECK-LABEL: func.func @some_have_left(
// CHECK:           par.update replace
// CHECK-NEXT:      par.barrier
func.func @some_have_left(%n: index, %size: index, %out: memref<?xindex>) {
  par.groups(%n) of(%size) on device {
  ^bb0(%group: index, %item: index):
    %stays = arith.cmpi sgt, %item, %n : index
    scf.if %stays {
      %sum = par.group_reduce %n start(%n : index) -> index {
      ^bb1(%k: index):
        par.yield %k : index
      } combine {
      ^bb2(%a: index, %b: index):
        %c = arith.addi %a, %b : index
        par.yield %c : index
      }
      memref.store %sum, %out[%item] : memref<?xindex>
    }
    par.yield
  }
  func.return
}
