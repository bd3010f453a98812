// RUN: gpu-opt %s -p drop-temporaries --split-input-file | filecheck %s

// CHECK-LABEL: func.func @unread(
// CHECK-NOT:   place.alloc
// CHECK:       par.task (readwrite %y[%c0, %n] : !place.buffer<f32>) {
// CHECK:       memref.store
// CHECK-NOT:   memref.store
func.func @unread(%n: index, %count: index, %x: f32, %y: !place.buffer<f32>) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %t = place.alloc zeroed %n : !place.buffer<f32>
  par.task (readwrite %t[%c0, %n] : !place.buffer<f32>, readwrite %y[%c0, %n] : !place.buffer<f32>) {
    %m = place.acquire readwrite %t[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    %out = place.acquire readwrite %y[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    par.groups(%count) of(%c64) attributes {par.fused} {
    ^bb0(%g: index, %l: index):
      %first = arith.muli %g, %c64 : index
      %i = arith.addi %first, %l : index
      memref.store %x, %m[%i] : memref<?xf32>
      memref.store %x, %out[%i] : memref<?xf32>
      par.yield
    }
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @read_later(
// CHECK:       memref.store %x
func.func @read_later(%n: index, %count: index, %x: f32, %y: !place.buffer<f32>) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %t = place.alloc zeroed %n : !place.buffer<f32>
  par.task (readwrite %t[%c0, %n] : !place.buffer<f32>) {
    %out = place.acquire readwrite %t[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    par.groups(%count) of(%c64) attributes {par.fused} {
    ^bb0(%g: index, %l: index):
      %first = arith.muli %g, %c64 : index
      %i = arith.addi %first, %l : index
      memref.store %x, %out[%i] : memref<?xf32>
      par.yield
    }
    par.yield
  }
  par.task (read %t[%c0, %n] : !place.buffer<f32>, readwrite %y[%c0, %n] : !place.buffer<f32>) {
    %in = place.acquire read %t[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    %out = place.acquire readwrite %y[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    par.groups(%count) of(%c64) {
    ^bb0(%g: index, %l: index):
      %first = arith.muli %g, %c64 : index
      %i = arith.addi %first, %l : index
      %v = memref.load %in[%i] : memref<?xf32>
      memref.store %v, %out[%i] : memref<?xf32>
      par.yield
    }
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @read_by_the_other_version(
// CHECK-NOT:   memref.store %x
func.func @read_by_the_other_version(%n: index, %count: index, %x: f32, %y: !place.buffer<f32>, %c: i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c64 = arith.constant 64 : index
  %t = place.alloc zeroed %n : !place.buffer<f32>
  scf.for %turn = %c0 to %c8 step %c1 {
    scf.if %c {
      par.task (readwrite %t[%c0, %n] : !place.buffer<f32>) {
        %out = place.acquire readwrite %t[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
        par.groups(%count) of(%c64) attributes {par.fused} {
        ^bb0(%g: index, %l: index):
          %first = arith.muli %g, %c64 : index
          %i = arith.addi %first, %l : index
          memref.store %x, %out[%i] : memref<?xf32>
          par.yield
        }
        par.yield
      }
    } else {
      par.task (read %t[%c0, %n] : !place.buffer<f32>, readwrite %y[%c0, %n] : !place.buffer<f32>) {
        %in = place.acquire read %t[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
        %out = place.acquire readwrite %y[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
        par.groups(%count) of(%c64) {
        ^bb0(%g: index, %l: index):
          %first = arith.muli %g, %c64 : index
          %i = arith.addi %first, %l : index
          %v = memref.load %in[%i] : memref<?xf32>
          memref.store %v, %out[%i] : memref<?xf32>
          par.yield
        }
        par.yield
      }
    }
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @version_changes_by_turn(
// CHECK:       memref.store %x
func.func @version_changes_by_turn(%n: index, %count: index, %x: f32, %y: !place.buffer<f32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c64 = arith.constant 64 : index
  %t = place.alloc zeroed %n : !place.buffer<f32>
  scf.for %turn = %c0 to %c8 step %c1 {
    %c = arith.cmpi slt, %turn, %n : index
    scf.if %c {
      par.task (readwrite %t[%c0, %n] : !place.buffer<f32>) {
        %out = place.acquire readwrite %t[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
        par.groups(%count) of(%c64) attributes {par.fused} {
        ^bb0(%g: index, %l: index):
          %first = arith.muli %g, %c64 : index
          %i = arith.addi %first, %l : index
          memref.store %x, %out[%i] : memref<?xf32>
          par.yield
        }
        par.yield
      }
    } else {
      par.task (read %t[%c0, %n] : !place.buffer<f32>, readwrite %y[%c0, %n] : !place.buffer<f32>) {
        %in = place.acquire read %t[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
        %out = place.acquire readwrite %y[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
        par.groups(%count) of(%c64) {
        ^bb0(%g: index, %l: index):
          %first = arith.muli %g, %c64 : index
          %i = arith.addi %first, %l : index
          %v = memref.load %in[%i] : memref<?xf32>
          memref.store %v, %out[%i] : memref<?xf32>
          par.yield
        }
        par.yield
      }
    }
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @read_in_the_next_turn(
// CHECK:       memref.store %x
func.func @read_in_the_next_turn(%n: index, %count: index, %x: f32, %y: !place.buffer<f32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c64 = arith.constant 64 : index
  %t = place.alloc zeroed %n : !place.buffer<f32>
  scf.for %turn = %c0 to %c8 step %c1 {
    par.task (read %t[%c0, %n] : !place.buffer<f32>, readwrite %y[%c0, %n] : !place.buffer<f32>) {
      %in = place.acquire read %t[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
      %out = place.acquire readwrite %y[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
      par.groups(%count) of(%c64) {
      ^bb0(%g: index, %l: index):
        %first = arith.muli %g, %c64 : index
        %i = arith.addi %first, %l : index
        %v = memref.load %in[%i] : memref<?xf32>
        memref.store %v, %out[%i] : memref<?xf32>
        par.yield
      }
      par.yield
    }
    par.task (readwrite %t[%c0, %n] : !place.buffer<f32>) {
      %out = place.acquire readwrite %t[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
      par.groups(%count) of(%c64) attributes {par.fused} {
      ^bb0(%g: index, %l: index):
        %first = arith.muli %g, %c64 : index
        %i = arith.addi %first, %l : index
        memref.store %x, %out[%i] : memref<?xf32>
        par.yield
      }
      par.yield
    }
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @not_its_own(
// CHECK:       memref.store %x
func.func @not_its_own(%n: index, %count: index, %x: f32, %t: !place.buffer<f32>) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  par.task (readwrite %t[%c0, %n] : !place.buffer<f32>) {
    %out = place.acquire readwrite %t[%c0, %n] : !place.buffer<f32> -> memref<?xf32>
    par.groups(%count) of(%c64) attributes {par.fused} {
    ^bb0(%g: index, %l: index):
      %first = arith.muli %g, %c64 : index
      %i = arith.addi %first, %l : index
      memref.store %x, %out[%i] : memref<?xf32>
      par.yield
    }
    par.yield
  }
  func.return
}
