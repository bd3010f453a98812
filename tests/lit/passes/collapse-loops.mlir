// RUN: gpu-opt %s -p collapse-loops --split-input-file | filecheck %s

// A thread takes a run of two elements of 64 bits.
// CHECK-LABEL: func.func @rectangle(
// CHECK:         par.for %{{.*}} on device
// CHECK-NEXT:    ^bb0(%[[K:.*]]: index):
// CHECK-NEXT:    %row = arith.divui %[[K]], %[[RUNS:.*]] : index
// CHECK-NEXT:    arith.remui %[[K]], %[[RUNS]]
// CHECK:         simd.copy 2, %{{.*}} to %out
// CHECK-NOT:     par.for
func.func @rectangle(%out: memref<?xindex>, %m: index, %n: index) {
  par.for %m on device {
  ^bb0(%i: index):
    %row = arith.muli %i, %n : index
    par.for %n {
    ^bb0(%j: index):
      %at = arith.addi %row, %j : index
      memref.store %j, %out[%at] : memref<?xindex>
      par.yield
    }
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @triangle(
// CHECK-NEXT:    par.for %m on device
// CHECK:         par.for %i
func.func @triangle(%out: memref<?xindex>, %m: index, %n: index) {
  par.for %m on device {
  ^bb0(%i: index):
    %row = arith.muli %i, %n : index
    par.for %i {
    ^bb0(%j: index):
      %at = arith.addi %row, %j : index
      memref.store %j, %out[%at] : memref<?xindex>
      par.yield
    }
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @on_the_host(
// CHECK-NEXT:    par.for %m on host
// CHECK:         par.for %n
func.func @on_the_host(%out: memref<?xindex>, %m: index, %n: index) {
  par.for %m on host {
  ^bb0(%i: index):
    %row = arith.muli %i, %n : index
    par.for %n {
    ^bb0(%j: index):
      %at = arith.addi %row, %j : index
      memref.store %j, %out[%at] : memref<?xindex>
      par.yield
    }
    par.yield
  }
  func.return
}

// -----

// Another thread might overwrite the pivot before this one had read it.
// CHECK-LABEL: func.func @pivot(
// CHECK:         %[[BUFFER:.*]] = place.alloc
// CHECK:         %[[SAVED:.*]] = place.acquire write %[[BUFFER]] in device
// CHECK:         par.for %m on device
// CHECK:           %x = memref.load %out
// CHECK-NEXT:      memref.store %x, %[[SAVED]]
// CHECK:         par.for %{{.*}} on device
// CHECK:           memref.load %[[SAVED]][%row
// CHECK-NOT:       par.for
// CHECK:         place.release %[[BUFFER]]
func.func @pivot(%out: memref<?xindex>, %m: index, %n: index, %zero: index) {
  par.for %m on device {
  ^bb0(%i: index):
    %row = arith.muli %i, %n : index
    %x = memref.load %out[%row] : memref<?xindex>
    par.for %n {
    ^bb0(%j: index):
      %at = arith.addi %row, %j : index
      memref.store %x, %out[%at] : memref<?xindex>
      par.yield
    }
    par.yield
  }
  func.return
}

// -----

// With no columns, the check still counts.
// CHECK-LABEL: func.func @checked(
// CHECK:         scf.if
// CHECK-NEXT:      par.for %m on device
// CHECK:             check.that
// CHECK:         par.for %{{.*}} on device
// CHECK:           check.that
// CHECK-NOT:       par.for
func.func @checked(%out: memref<?xindex>, %m: index, %n: index, %zero: index, %flag: i1) {
  par.for %m on device {
  ^bb0(%i: index):
    %row = arith.muli %i, %n : index
    %x = arith.addi %i, %n : index
    %ok = arith.cmpi ne, %i, %n : index
    scf.if %ok {
      check.that %flag, "no"
    }
    par.for %n {
    ^bb0(%j: index):
      %at = arith.addi %row, %j : index
      memref.store %x, %out[%at] : memref<?xindex>
      par.yield
    }
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @epilogue(
// CHECK:         par.for %{{.*}} on device
// CHECK:           simd.copy
// CHECK:         par.for %m on device
// CHECK-NOT:       par.for
// CHECK:           memref.store %zero
func.func @epilogue(%out: memref<?xindex>, %m: index, %n: index, %zero: index) {
  par.for %m on device {
  ^bb0(%i: index):
    %row = arith.muli %i, %n : index
    %x = arith.addi %i, %n : index
    par.for %n {
    ^bb0(%j: index):
      %at = arith.addi %row, %j : index
      memref.store %x, %out[%at] : memref<?xindex>
      par.yield
    }
    memref.store %zero, %out[%row] : memref<?xindex>
    par.yield
  }
  func.return
}

// -----

// These go down columns. Along rows, they would be left to form-teams.
// CHECK-LABEL: func.func @two_reductions(
// CHECK:         par.for %m on device
// CHECK:           %first = par.reduce
// CHECK:         par.for %m on device
// CHECK:           %second = par.reduce
func.func @two_reductions(%out: memref<?xindex>, %m: index, %n: index, %zero: index, %totals: memref<?xindex>) {
  par.for %m on device {
  ^bb0(%i: index):
    %first = par.reduce commutative %n neutral(%zero : index) -> index {
    ^bb0(%j: index):
      %row = arith.muli %j, %m : index
      %at = arith.addi %row, %i : index
      %y = memref.load %out[%at] : memref<?xindex>
      par.yield %y : index
    } combine {
    ^bb0(%a: index, %b: index):
      %c = arith.addi %a, %b : index
      par.yield %c : index
    }
    %second = par.reduce commutative %n neutral(%zero : index) -> index {
    ^bb0(%j: index):
      %at = arith.addi %first, %j : index
      %y = memref.load %out[%at] : memref<?xindex>
      par.yield %y : index
    } combine {
    ^bb0(%a: index, %b: index):
      %c = arith.addi %a, %b : index
      par.yield %c : index
    }
    memref.store %second, %totals[%i] : memref<?xindex>
    par.yield
  }
  func.return
}

// -----

// A thread's own memory cannot pass to another kernel.
// CHECK-LABEL: func.func @own_memory(
// CHECK-NEXT:    par.for %m on device
// CHECK:           par.for %n {
func.func @own_memory(%out: memref<?xindex>, %m: index, %n: index, %zero: index) {
  par.for %m on device {
  ^bb0(%i: index):
    %row = arith.muli %i, %n : index
    %own = memref.alloca() : memref<64xindex>
    par.for %n {
    ^bb0(%j: index):
      memref.store %row, %own[%j] : memref<64xindex>
      par.yield
    }
    par.yield
  }
  func.return
}

// -----

// CHECK-LABEL: func.func @sum_of_sums(
// CHECK-NOT:     par.for
// CHECK:         par.reduce commutative %{{.*}} on device
// CHECK-NOT:       par.reduce
// CHECK:           simd.copy 2, %out
func.func @sum_of_sums(%out: memref<?xindex>, %m: index, %n: index, %zero: index) -> index {
  %all = par.reduce commutative %m on device neutral(%zero : index) -> index {
  ^bb0(%i: index):
    %row = arith.muli %i, %n : index
    %r = par.reduce commutative %n neutral(%zero : index) -> index {
    ^bb0(%j: index):
      %at = arith.addi %row, %j : index
      %y = memref.load %out[%at] : memref<?xindex>
      par.yield %y : index
    } combine {
    ^bb0(%a: index, %b: index):
      %c = arith.addi %a, %b : index
      par.yield %c : index
    }
    par.yield %r : index
  } combine {
  ^bb0(%a: index, %b: index):
    %c = arith.addi %a, %b : index
    par.yield %c : index
  }
  func.return %all : index
}

// -----

// CHECK-LABEL: func.func @sum_of_maxima(
// CHECK:         par.for %m on device
// CHECK:           %r = par.reduce
// CHECK:         %all = par.reduce commutative %m on device
// CHECK-NEXT:    ^bb0
// CHECK-NEXT:      memref.load
// CHECK-NEXT:      par.yield
func.func @sum_of_maxima(%out: memref<?xindex>, %m: index, %n: index, %zero: index) -> index {
  %all = par.reduce commutative %m on device neutral(%zero : index) -> index {
  ^bb0(%i: index):
    %row = arith.muli %i, %n : index
    %r = par.reduce commutative %n neutral(%zero : index) -> index {
    ^bb0(%j: index):
      %at = arith.addi %row, %j : index
      %y = memref.load %out[%at] : memref<?xindex>
      par.yield %y : index
    } combine {
    ^bb0(%a: index, %b: index):
      %c = arith.maxui %a, %b : index
      par.yield %c : index
    }
    par.yield %r : index
  } combine {
  ^bb0(%a: index, %b: index):
    %c = arith.addi %a, %b : index
    par.yield %c : index
  }
  func.return %all : index
}

// -----

// CHECK-LABEL: func.func @under_a_condition(
// CHECK:         %[[LENGTH:.*]] = arith.select %wanted, %n, %{{.*}} : index
// CHECK-NOT:     scf.if
// CHECK:         par.reduce commutative %[[LENGTH]]
func.func @under_a_condition(%out: memref<?xindex>, %m: index, %n: index, %zero: index, %wanted: i1) {
  par.for %m on device {
  ^bb0(%i: index):
    %total = scf.if %wanted -> (index) {
      %sum = par.reduce commutative %n neutral(%zero : index) -> index {
      ^bb0(%j: index):
        %term = arith.muli %i, %j : index
        par.yield %term : index
      } combine {
      ^bb0(%a: index, %b: index):
        %c = arith.addi %a, %b : index
        par.yield %c : index
      }
      scf.yield %sum : index
    } else {
      scf.yield %i : index
    }
    memref.store %total, %out[%i] : memref<?xindex>
    par.yield
  }
  func.return
}
