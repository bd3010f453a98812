// RUN: gpu-opt %s --split-input-file --remarks 2>%t -p 'tile-wavefronts{threads=1024 local_bytes=98304 warps=true},tile-wavefronts' | filecheck %s
// RUN: filecheck %s --check-prefix=REMARK < %t
// RUN: gpu-opt %s --split-input-file --remarks -p tile-wavefronts 2>%t >%t.mlir
// RUN: cat %t %t.mlir | filecheck %s --check-prefix=PORTABLE

// Two rows run together, and the left neighbour comes from a register.
// REMARK: remark: tiled: threads share each wave of tiles
// CHECK-LABEL: func.func @on_threads(
// CHECK:         scf.if
// CHECK:           scf.for
// CHECK:             par.chunks
// CHECK:               %[[BEFORE:.*]] = memref.alloca() : memref<2xi32>
// CHECK:               scf.for
// CHECK-COUNT-2:         %x{{.*}} = memref.load %[[BEFORE]]
// CHECK:         else
// CHECK-NEXT:      par.wavefront antidiagonal %n, %m on host attributes {par.untiled}
func.func @on_threads(%f: !place.buffer<i32>, %n: index, %m: index, %w: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %F = place.acquire readwrite %f in host : !place.buffer<i32> -> memref<?xi32>
  par.wavefront antidiagonal %n, %m on host {
  ^bb0(%r: index, %c: index):
    %row = arith.muli %r, %w : index
    %at = arith.addi %row, %c : index
    %from = arith.subi %at, %c1 : index
    %x = memref.load %F[%from] : memref<?xi32>
    memref.store %x, %F[%at] : memref<?xi32>
    par.yield
  }
  func.return
}

// -----

// With a choice, eight rows run in lanes. Only a block's first point loads its left neighbour.
// CHECK-LABEL: func.func @in_lanes(
// CHECK:         memref.load %F
// CHECK-NOT:     memref.load
// CHECK-COUNT-8: memref.store
// CHECK-NEXT:    {llvmx.independent, llvmx.lanes = 8 : i64}
func.func @in_lanes(%f: !place.buffer<i32>, %n: index, %w: index, %least: i32) {
  %c1 = arith.constant 1 : index
  %F = place.acquire readwrite %f in host : !place.buffer<i32> -> memref<?xi32>
  par.wavefront antidiagonal %n, %n on host {
  ^bb0(%r: index, %c: index):
    %row = arith.muli %r, %w : index
    %at = arith.addi %row, %c : index
    %from = arith.subi %at, %c1 : index
    %x = memref.load %F[%from] : memref<?xi32>
    %y = arith.maxsi %x, %least : i32
    memref.store %y, %F[%at] : memref<?xi32>
    par.yield
  }
  func.return
}

// -----

// REMARK: remark: tiled: 128 x 128 points a work-group
// CHECK-LABEL: func.func @in_local_memory(
// CHECK:         scf.for
// CHECK:           par.groups(%{{.*}}) of(%{{.*}}) on device
// CHECK:             par.local
// CHECK-NOT:         %F[
// CHECK:             simt.await_previous
// CHECK:             par.barrier
// CHECK:             simt.shuffle up
// CHECK-NOT:         %F[
// CHECK:             par.barrier
// CHECK:             memref.store %{{.*}}, %F[
// CHECK:         par.untiled
// PORTABLE: remark: tiled: 64 x 64 points a work-group
// PORTABLE-NOT: simt.
func.func @in_local_memory(%f: !place.buffer<i32>, %n: index, %m: index, %w: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %F = place.acquire readwrite %f in device : !place.buffer<i32> -> memref<?xi32>
  par.wavefront antidiagonal %n, %m on device {
  ^bb0(%r: index, %c: index):
    %row = arith.muli %r, %w : index
    %at = arith.addi %row, %c : index
    %from = arith.subi %at, %w : index
    %x = memref.load %F[%from] : memref<?xi32>
    memref.store %x, %F[%at] : memref<?xi32>
    par.yield
  }
  func.return
}

// -----

// REMARK: remark: tiled: bands of rows run as trapezoids
// CHECK-LABEL: func.func @bands(
// CHECK:         scf.for
// CHECK:           scf.for
// CHECK:             par.groups
// CHECK:               scf.for
// CHECK:                 memref.store
// CHECK:                 par.barrier
// CHECK-NOT:     par.wavefront
func.func @bands(%f: !place.buffer<i32>, %n: index, %m: index, %w: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %F = place.acquire readwrite %f in device : !place.buffer<i32> -> memref<?xi32>
  par.wavefront horizontal %n, %m on device {
  ^bb0(%r: index, %c: index):
    %row = arith.muli %r, %w : index
    %at = arith.addi %row, %c : index
    %up = arith.subi %at, %w : index
    %from = arith.addi %up, %c1 : index
    %x = memref.load %F[%from] : memref<?xi32>
    memref.store %x, %F[%at] : memref<?xi32>
    par.yield
  }
  func.return
}

// -----

// REMARK: remark: runs one wave at a time: it reads 'f' above and to the right
// CHECK-LABEL: func.func @knights_move(
// CHECK-NOT:     scf
// CHECK:         par.wavefront antidiagonal %n, %m on host {
func.func @knights_move(%f: !place.buffer<i32>, %n: index, %m: index, %w: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %F = place.acquire readwrite %f in host : !place.buffer<i32> -> memref<?xi32>
  par.wavefront antidiagonal %n, %m on host {
  ^bb0(%r: index, %c: index):
    %row = arith.muli %r, %w : index
    %at = arith.addi %row, %c : index
    %up = arith.subi %at, %w : index
    %once = arith.addi %up, %c1 : index
    %from = arith.subi %once, %w : index
    %x = memref.load %F[%from] : memref<?xi32>
    memref.store %x, %F[%at] : memref<?xi32>
    par.yield
  }
  func.return
}

// -----

// REMARK: remark: runs one wave at a time: its accesses to 'f' are not all to near neighbours
// CHECK-LABEL: func.func @indirect(
// CHECK-NOT:     scf
// CHECK:         par.wavefront antidiagonal %n, %m on host {
func.func @indirect(%f: !place.buffer<i32>, %n: index, %m: index, %w: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %F = place.acquire readwrite %f in host : !place.buffer<i32> -> memref<?xi32>
  par.wavefront antidiagonal %n, %m on host {
  ^bb0(%r: index, %c: index):
    %row = arith.muli %r, %w : index
    %at = arith.addi %row, %c : index
    %link = memref.load %F[%at] : memref<?xi32>
    %from = arith.index_cast %link : i32 to index
    %x = memref.load %F[%from] : memref<?xi32>
    memref.store %x, %F[%at] : memref<?xi32>
    par.yield
  }
  func.return
}

// -----

// REMARK: remark: runs one wave at a time: its accesses to 'f' are not all near the point's column
// CHECK-LABEL: func.func @halving(
// CHECK-NOT:     scf
// CHECK:         par.wavefront horizontal %n, %m on host {
func.func @halving(%f: !place.buffer<i32>, %n: index, %m: index, %w: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %F = place.acquire readwrite %f in host : !place.buffer<i32> -> memref<?xi32>
  par.wavefront horizontal %n, %m on host {
  ^bb0(%r: index, %c: index):
    %row = arith.muli %r, %w : index
    %at = arith.addi %row, %c : index
    %half = arith.shrui %c, %c1 : index
    %above = arith.subi %row, %w : index
    %from = arith.addi %above, %half : index
    %x = memref.load %F[%from] : memref<?xi32>
    memref.store %x, %F[%at] : memref<?xi32>
    par.yield
  }
  func.return
}
