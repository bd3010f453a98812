// RUN: ROUNDTRIP

func.func @for(%n: index) {
  par.for %n on device {
  ^bb0(%i: index):
    par.for %i attributes {note} {
    ^bb0(%j: index):
      par.yield
    }
    par.yield
  }
  func.return
}
// CHECK-LABEL: func.func @for(%n: index) {
// CHECK-NEXT:    par.for %n on device {
// CHECK-NEXT:    ^bb0(%i: index):
// CHECK-NEXT:      par.for %i attributes {note} {
// CHECK-NEXT:      ^bb0(%j: index):
// CHECK-NEXT:        par.yield
// CHECK-NEXT:      }
// CHECK-NEXT:      par.yield
// CHECK-NEXT:    }
// CHECK-NEXT:    func.return
// CHECK-NEXT:  }

func.func @reduce(%n: index, %x: i32, %y: f32) {
  %p, %q = par.reduce %n neutral(%x, %y : i32, f32) -> i32, f32 {
  ^bb0(%i: index):
    par.yield %x, %y : i32, f32
  } combine {
  ^bb0(%a: i32, %b: f32, %c: i32, %d: f32):
    par.yield %a, %d : i32, f32
  }
  %r = par.reduce commutative %n on host neutral(%x : i32) -> i32 {
  ^bb0(%j: index):
    par.yield %x : i32
  } combine {
  ^bb0(%e: i32, %f: i32):
    par.yield %e : i32
  }
  func.return
}
// CHECK-LABEL: func.func @reduce(%n: index, %x: i32, %y: f32) {
// CHECK-NEXT:    %p, %q = par.reduce %n neutral(%x, %y : i32, f32) -> i32, f32 {
// CHECK-NEXT:    ^bb0(%i: index):
// CHECK-NEXT:      par.yield %x, %y : i32, f32
// CHECK-NEXT:    } combine {
// CHECK-NEXT:    ^bb0(%a: i32, %b: f32, %c: i32, %d: f32):
// CHECK-NEXT:      par.yield %a, %d : i32, f32
// CHECK-NEXT:    }
// CHECK-NEXT:    %r = par.reduce commutative %n on host neutral(%x : i32) -> i32 {
// CHECK-NEXT:    ^bb0(%j: index):
// CHECK-NEXT:      par.yield %x : i32
// CHECK-NEXT:    } combine {
// CHECK-NEXT:    ^bb0(%e: i32, %f: i32):
// CHECK-NEXT:      par.yield %e : i32
// CHECK-NEXT:    }
// CHECK-NEXT:    func.return
// CHECK-NEXT:  }

func.func @scan(%n: index, %x: i32, %y: f32, %keep: i1, %m: memref<?xi32>) {
  %all = par.scan %n neutral(%y, %x : f32, i32) fields [1] into(%m : memref<?xi32>) {
  ^bb0(%i: index):
    par.yield %y, %x : f32, i32
  } combine {
  ^bb0(%a: f32, %b: i32, %c: f32, %d: i32):
    par.yield %a, %d : f32, i32
  }
  %some = par.scan commutative %n on device neutral(%x : i32) fields [] into() {
  ^bb0(%j: index):
    par.yield_if %keep, %x : i32
  } combine {
  ^bb0(%e: i32, %f: i32):
    par.yield %e : i32
  }
  func.return
}
// CHECK-LABEL: func.func @scan(%n: index, %x: i32, %y: f32, %keep: i1, %m: memref<?xi32>) {
// CHECK-NEXT:    %all = par.scan %n neutral(%y, %x : f32, i32) fields [1] into(%m : memref<?xi32>) {
// CHECK-NEXT:    ^bb0(%i: index):
// CHECK-NEXT:      par.yield %y, %x : f32, i32
// CHECK-NEXT:    } combine {
// CHECK-NEXT:    ^bb0(%a: f32, %b: i32, %c: f32, %d: i32):
// CHECK-NEXT:      par.yield %a, %d : f32, i32
// CHECK-NEXT:    }
// CHECK-NEXT:    %some = par.scan commutative %n on device neutral(%x : i32) fields [] into() {
// CHECK-NEXT:    ^bb0(%j: index):
// CHECK-NEXT:      par.yield_if %keep, %x : i32
// CHECK-NEXT:    } combine {
// CHECK-NEXT:    ^bb0(%e: i32, %f: i32):
// CHECK-NEXT:      par.yield %e : i32
// CHECK-NEXT:    }
// CHECK-NEXT:    func.return
// CHECK-NEXT:  }

func.func @compact(%n: index, %x: i32, %keep: i1, %m: memref<?xi32>) {
  %stored = par.compact %n on host into(%m : memref<?xi32>) {
  ^bb0(%i: index):
    par.yield_if %keep, %x : i32
  }
  %counted = par.compact %n into() {
  ^bb0(%j: index):
    par.yield_if %keep
  }
  func.return
}
// CHECK-LABEL: func.func @compact(%n: index, %x: i32, %keep: i1, %m: memref<?xi32>) {
// CHECK-NEXT:    %stored = par.compact %n on host into(%m : memref<?xi32>) {
// CHECK-NEXT:    ^bb0(%i: index):
// CHECK-NEXT:      par.yield_if %keep, %x : i32
// CHECK-NEXT:    }
// CHECK-NEXT:    %counted = par.compact %n into() {
// CHECK-NEXT:    ^bb0(%j: index):
// CHECK-NEXT:      par.yield_if %keep
// CHECK-NEXT:    }
// CHECK-NEXT:    func.return
// CHECK-NEXT:  }

func.func @histogram(%n: index, %bins: index, %m: memref<?xi32>) {
  par.histogram %n bins %bins into(%m : memref<?xi32>) {
  ^bb0(%i: index):
    par.yield %i : index
  }
  par.histogram %n on device bins %bins into(%m : memref<?xi32>) {
  ^bb0(%j: index):
    par.yield %j : index
  }
  func.return
}
// CHECK-LABEL: func.func @histogram(%n: index, %bins: index, %m: memref<?xi32>) {
// CHECK-NEXT:    par.histogram %n bins %bins into(%m : memref<?xi32>) {
// CHECK-NEXT:    ^bb0(%i: index):
// CHECK-NEXT:      par.yield %i : index
// CHECK-NEXT:    }
// CHECK-NEXT:    par.histogram %n on device bins %bins into(%m : memref<?xi32>) {
// CHECK-NEXT:    ^bb0(%j: index):
// CHECK-NEXT:      par.yield %j : index
// CHECK-NEXT:    }
// CHECK-NEXT:    func.return
// CHECK-NEXT:  }

func.func @chunks(%n: index) {
  %threads = par.threads
  par.chunks %n {
  ^bb0(%chunk: index):
    %same = par.ordered -> index {
      par.yield %chunk : index
    }
    par.ordered {
      par.yield
    }
    par.yield
  }
  func.return
}
// CHECK-LABEL: func.func @chunks(%n: index) {
// CHECK-NEXT:    %threads = par.threads
// CHECK-NEXT:    par.chunks %n {
// CHECK-NEXT:    ^bb0(%chunk: index):
// CHECK-NEXT:      %same = par.ordered -> index {
// CHECK-NEXT:        par.yield %chunk : index
// CHECK-NEXT:      }
// CHECK-NEXT:      par.ordered {
// CHECK-NEXT:        par.yield
// CHECK-NEXT:      }
// CHECK-NEXT:      par.yield
// CHECK-NEXT:    }
// CHECK-NEXT:    func.return
// CHECK-NEXT:  }

func.func @tasks(%c: i1) -> i1 {
  %r = par.sync if %c -> i1 {
    par.spawn if %c {
      par.yield
    }
    par.yield %c : i1
  }
  par.sync {
    par.spawn {
      par.yield
    }
    par.yield
  }
  %wanted = par.wants_tasks
  func.return %r : i1
}
// CHECK-LABEL: func.func @tasks(%c: i1) -> i1 {
// CHECK-NEXT:    %r = par.sync if %c -> i1 {
// CHECK-NEXT:      par.spawn if %c {
// CHECK-NEXT:        par.yield
// CHECK-NEXT:      }
// CHECK-NEXT:      par.yield %c : i1
// CHECK-NEXT:    }
// CHECK-NEXT:    par.sync {
// CHECK-NEXT:      par.spawn {
// CHECK-NEXT:        par.yield
// CHECK-NEXT:      }
// CHECK-NEXT:      par.yield
// CHECK-NEXT:    }
// CHECK-NEXT:    %wanted = par.wants_tasks
// CHECK-NEXT:    func.return %r : i1
// CHECK-NEXT:  }

func.func @locks(%b: !place.buffer<none>, %m: memref<?xi32>, %at: index, %x: i32) {
  par.release {
    par.atomic reeval 1 {
      par.take {
        %held = par.want "n" %b[%at]
        %raw = par.want "n" [%at]
        par.yield
      }
      %y = par.locked "n" %b[%at] -> i32 {
        par.yield %x : i32
      }
      par.take {
        par.yield
      }
      par.yield
    }
    par.yield
  }
  %old = par.update add "n" %b[%at], %x : !place.buffer<none>, i32 -> i32
  %now = par.update keep %m[%at], %x : memref<?xi32>, i32 -> i32
  "test.op"() {change = #par<change umax>} : () -> ()
  func.return
}
// CHECK-LABEL: func.func @locks(%b: !place.buffer<none>, %m: memref<?xi32>, %at: index, %x: i32) {
// CHECK-NEXT:    par.release {
// CHECK-NEXT:      par.atomic reeval 1 {
// CHECK-NEXT:        par.take {
// CHECK-NEXT:          %held = par.want "n" %b[%at]
// CHECK-NEXT:          %raw = par.want "n"[%at]
// CHECK-NEXT:          par.yield
// CHECK-NEXT:        }
// CHECK-NEXT:        %y = par.locked "n" %b[%at] -> i32 {
// CHECK-NEXT:          par.yield %x : i32
// CHECK-NEXT:        }
// CHECK-NEXT:        par.take {
// CHECK-NEXT:          par.yield
// CHECK-NEXT:        }
// CHECK-NEXT:        par.yield
// CHECK-NEXT:      }
// CHECK-NEXT:      par.yield
// CHECK-NEXT:    }
// CHECK-NEXT:    %old = par.update add "n" %b[%at], %x : !place.buffer<none>, i32 -> i32
// CHECK-NEXT:    %now = par.update keep %m[%at], %x : memref<?xi32>, i32 -> i32
// CHECK-NEXT:    "test.op"() {change = #par<change umax>} : () -> ()
// CHECK-NEXT:    func.return
// CHECK-NEXT:  }

func.func @groups(%n: index, %m: index) {
  par.groups(%n, %m) of(%m, %n) on host {
  ^bb0(%gx: index, %gy: index, %x: index, %y: index):
    %t = par.local %n : memref<?xf32, 3 : i32>
    par.barrier
    %first = arith.cmpi eq, %x, %y : index
    %some = par.any %first
    %most = par.group_reduce %n start(%x : index) -> index {
    ^bb1(%k: index):
      par.yield %k : index
    } combine {
    ^bb2(%a: index, %b: index):
      %c = arith.maxsi %a, %b : index
      par.yield %c : index
    }
    par.yield
  }
  func.return
}
// CHECK-LABEL: func.func @groups
// CHECK-NEXT:    par.groups(%n, %m) of(%m, %n) on host {
// CHECK-NEXT:    ^bb0(%gx: index, %gy: index, %x: index, %y: index):
// CHECK-NEXT:      %t = par.local %n : memref<?xf32, 3 : i32>
// CHECK-NEXT:      par.barrier
// CHECK:           %some = par.any %first
// CHECK-NEXT:      %most = par.group_reduce %n start(%x : index) -> index {
// CHECK:           } combine {

func.func @wavefronts(%n: index, %m: index) {
  par.wavefront antidiagonal %n, %m tile [32, 64] on device {
  ^bb0(%r: index, %c: index):
    par.yield
  }
  "par.wavefront"(%n, %m) <{waves = #par<waves horizontal>}> ({
  ^bb0(%r: index, %c: index):
    par.yield
  }) {like = #par<waves horizontal>} : (index, index) -> ()
  func.return
}
// CHECK-LABEL: func.func @wavefronts
// CHECK-NEXT:    par.wavefront antidiagonal %n, %m tile [32, 64] on device {
// CHECK:         par.wavefront horizontal %n, %m attributes {like = #par<waves horizontal>} {

// CHECK-LABEL: func.func @dependences
func.func @dependences(%xs: !place.buffer<f32>, %ys: !place.buffer<i32>, %at: index, %n: index) {
// CHECK: par.task (read %xs[%at, %n] : !place.buffer<f32>, readwrite %ys[%at, %n] rows %n stride %at : !place.buffer<i32>) {
  par.task (read %xs[%at, %n] : !place.buffer<f32>, readwrite %ys[%at, %n] rows %n stride %at : !place.buffer<i32>) {
// CHECK-NEXT: %m = place.acquire read %xs[%at, %n] in host : !place.buffer<f32> -> memref<?xf32>
    %m = place.acquire read %xs[%at, %n] in host : !place.buffer<f32> -> memref<?xf32>
// CHECK-NEXT: par.task () attributes {note} {
    par.task () attributes {note} {
      par.yield
    }
    par.yield
  }
  func.return
}
