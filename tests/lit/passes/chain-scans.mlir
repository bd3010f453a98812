// RUN: gpu-opt %s -p chain-scans --split-input-file | filecheck %s

// CHECK-LABEL: func.func @filtered(
// CHECK-NOT:     %sums
// CHECK:         gpu.launch_func {{.*}}@scan_and_read
// CHECK-NOT:     %sums
// CHECK:         func.return
func.func @filtered(%given: !place.buffer<f32>, %n: index, %zero: f32) -> (index, !place.buffer<f32>) {
  %xs = place.acquire read %given in device : !place.buffer<f32> -> memref<?xf32>
  %sums = place.alloc %n : !place.buffer<f32>
  %into = place.acquire write %sums in device : !place.buffer<f32> -> memref<?xf32>
  %all = par.scan %n on device neutral(%zero : f32) fields [0] into(%into : memref<?xf32>) {
  ^bb0(%i: index):
    %x = memref.load %xs[%i] : memref<?xf32>
    par.yield %x : f32
  } combine {
  ^bb0(%l: f32, %r: f32):
    %lr = arith.addf %l, %r : f32
    par.yield %lr : f32
  }
  %kept = place.alloc %n : !place.buffer<f32>
  %to = place.acquire write %kept in device : !place.buffer<f32> -> memref<?xf32>
  %from = place.acquire read %sums in device : !place.buffer<f32> -> memref<?xf32>
  %count = par.compact %n on device into(%to : memref<?xf32>) {
  ^bb0(%i: index):
    %s = memref.load %from[%i] : memref<?xf32>
    %positive = arith.cmpf ogt, %s, %zero : f32
    par.yield_if %positive, %s : f32
  }
  place.release %sums : !place.buffer<f32>
  func.return %count, %kept : index, !place.buffer<f32>
}

// -----

// That element may be in another tile.
// CHECK-LABEL: func.func @mirrored(
// CHECK-NOT:     gpu.launch_func
func.func @mirrored(%given: !place.buffer<f32>, %n: index, %zero: f32) -> (index, !place.buffer<f32>) {
  %xs = place.acquire read %given in device : !place.buffer<f32> -> memref<?xf32>
  %sums = place.alloc %n : !place.buffer<f32>
  %into = place.acquire write %sums in device : !place.buffer<f32> -> memref<?xf32>
  %all = par.scan %n on device neutral(%zero : f32) fields [0] into(%into : memref<?xf32>) {
  ^bb0(%i: index):
    %x = memref.load %xs[%i] : memref<?xf32>
    par.yield %x : f32
  } combine {
  ^bb0(%l: f32, %r: f32):
    %lr = arith.addf %l, %r : f32
    par.yield %lr : f32
  }
  %kept = place.alloc %n : !place.buffer<f32>
  %to = place.acquire write %kept in device : !place.buffer<f32> -> memref<?xf32>
  %from = place.acquire read %sums in device : !place.buffer<f32> -> memref<?xf32>
  %count = par.compact %n on device into(%to : memref<?xf32>) {
  ^bb0(%i: index):
    %mirror = arith.subi %n, %i : index
    %s = memref.load %from[%mirror] : memref<?xf32>
    %positive = arith.cmpf ogt, %s, %zero : f32
    par.yield_if %positive, %s : f32
  }
  place.release %sums : !place.buffer<f32>
  func.return %count, %kept : index, !place.buffer<f32>
}

// -----

// The prefixes are needed in memory.
// CHECK-LABEL: func.func @returned(
// CHECK-NOT:     gpu.launch_func
func.func @returned(%given: !place.buffer<f32>, %n: index, %zero: f32) -> (index, !place.buffer<f32>) {
  %xs = place.acquire read %given in device : !place.buffer<f32> -> memref<?xf32>
  %sums = place.alloc %n : !place.buffer<f32>
  %into = place.acquire write %sums in device : !place.buffer<f32> -> memref<?xf32>
  %all = par.scan %n on device neutral(%zero : f32) fields [0] into(%into : memref<?xf32>) {
  ^bb0(%i: index):
    %x = memref.load %xs[%i] : memref<?xf32>
    par.yield %x : f32
  } combine {
  ^bb0(%l: f32, %r: f32):
    %lr = arith.addf %l, %r : f32
    par.yield %lr : f32
  }
  %kept = place.alloc %n : !place.buffer<f32>
  %to = place.acquire write %kept in device : !place.buffer<f32> -> memref<?xf32>
  %from = place.acquire read %sums in device : !place.buffer<f32> -> memref<?xf32>
  %count = par.compact %n on device into(%to : memref<?xf32>) {
  ^bb0(%i: index):
    %s = memref.load %from[%i] : memref<?xf32>
    %positive = arith.cmpf ogt, %s, %zero : f32
    par.yield_if %positive, %s : f32
  }
  place.release %kept : !place.buffer<f32>
  func.return %count, %sums : index, !place.buffer<f32>
}
