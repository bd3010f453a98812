// RUN: ROUNDTRIP

func.func private @types(!fa.array<i32>, !fa.array<!fa.array<i32>>, !fa.array<tuple<i1, f64>>) -> ()
// CHECK-LABEL: func.func private @types(!fa.array<i32>, !fa.array<!fa.array<i32>>, !fa.array<tuple<i1, f64>>) -> ()

func.func @views(%xs: !fa.array<i32>, %x: i32, %i: index, %n: index) {
  %empty = fa.literal[] : !fa.array<i32>
  %pair = fa.literal[%x, %x : i32, i32] : !fa.array<i32>
  %length = fa.length %xs : !fa.array<i32>
  %element = fa.extract %xs[%i] : !fa.array<i32> -> i32
  %slice = fa.slice %xs[%i, %n] : !fa.array<i32> -> !fa.array<i32>
  %reversed = fa.reverse %xs {note} : !fa.array<i32> -> !fa.array<i32>
  %joined = fa.concat %xs, %pair : (!fa.array<i32>, !fa.array<i32>) -> !fa.array<i32>
  %counts = fa.histogram %n, %xs : !fa.array<i32> -> !fa.array<i64>
  func.return
}
// CHECK-LABEL: func.func @views(%xs: !fa.array<i32>, %x: i32, %i: index, %n: index) {
// CHECK-NEXT:    %empty = fa.literal[] : !fa.array<i32>
// CHECK-NEXT:    %pair = fa.literal[%x, %x : i32, i32] : !fa.array<i32>
// CHECK-NEXT:    %length = fa.length %xs : !fa.array<i32>
// CHECK-NEXT:    %element = fa.extract %xs[%i] : !fa.array<i32> -> i32
// CHECK-NEXT:    %slice = fa.slice %xs[%i, %n] : !fa.array<i32> -> !fa.array<i32>
// CHECK-NEXT:    %reversed = fa.reverse %xs {note} : !fa.array<i32> -> !fa.array<i32>
// CHECK-NEXT:    %joined = fa.concat %xs, %pair : (!fa.array<i32>, !fa.array<i32>) -> !fa.array<i32>
// CHECK-NEXT:    %counts = fa.histogram %n, %xs : !fa.array<i32> -> !fa.array<i64>
// CHECK-NEXT:    func.return
// CHECK-NEXT:  }

func.func @matrices(%m: !fa.array<!fa.array<i32>>) {
  %width = fa.width %m : !fa.array<!fa.array<i32>>
  %checked = fa.width %m at loc("a.hywar":3:5) : !fa.array<!fa.array<i32>>
  %t = fa.transpose %m : !fa.array<!fa.array<i32>> -> !fa.array<!fa.array<i32>>
  %u = fa.transpose %m at loc("a.hywar":3:5) : !fa.array<!fa.array<i32>> -> !fa.array<!fa.array<i32>>
  func.return
}
// CHECK-LABEL: func.func @matrices(%m: !fa.array<!fa.array<i32>>) {
// CHECK-NEXT:    %width = fa.width %m : !fa.array<!fa.array<i32>>
// CHECK-NEXT:    %checked = fa.width %m at loc("a.hywar":3:5) : !fa.array<!fa.array<i32>>
// CHECK-NEXT:    %t = fa.transpose %m : !fa.array<!fa.array<i32>> -> !fa.array<!fa.array<i32>>
// CHECK-NEXT:    %u = fa.transpose %m at loc("a.hywar":3:5) : !fa.array<!fa.array<i32>> -> !fa.array<!fa.array<i32>>
// CHECK-NEXT:    func.return
// CHECK-NEXT:  }

func.func @map_and_filter(%xs: !fa.array<i32>, %ys: !fa.array<f32>, %keep: i1) {
  %p, %q = fa.map %xs, %ys : (!fa.array<i32>, !fa.array<f32>) -> (!fa.array<f32>, !fa.array<i32>) {
  ^bb0(%x: i32, %y: f32):
    fa.yield %y, %x : f32, i32
  }
  %kept = fa.filter %xs : (!fa.array<i32>) -> !fa.array<i32> {
  ^bb0(%z: i32):
    fa.yield %keep : i1
  }
  func.return
}
// CHECK-LABEL: func.func @map_and_filter(%xs: !fa.array<i32>, %ys: !fa.array<f32>, %keep: i1) {
// CHECK-NEXT:    %p, %q = fa.map %xs, %ys : (!fa.array<i32>, !fa.array<f32>) -> (!fa.array<f32>, !fa.array<i32>) {
// CHECK-NEXT:    ^bb0(%x: i32, %y: f32):
// CHECK-NEXT:      fa.yield %y, %x : f32, i32
// CHECK-NEXT:    }
// CHECK-NEXT:    %kept = fa.filter %xs : (!fa.array<i32>) -> !fa.array<i32> {
// CHECK-NEXT:    ^bb0(%z: i32):
// CHECK-NEXT:      fa.yield %keep : i1
// CHECK-NEXT:    }
// CHECK-NEXT:    func.return
// CHECK-NEXT:  }

func.func @reduce(%xs: !fa.array<i32>, %start: f32) {
  %first = fa.reduce associative commutative %xs at loc("a.hywar":3:5) : (!fa.array<i32>) -> i32 {
  ^bb0(%a: i32, %b: i32):
    fa.yield %a : i32
  }
  %same = fa.reduce %xs init(%start : f32) : (!fa.array<i32>) -> f32 {
  ^bb0(%c: f32, %d: i32):
    fa.yield %c : f32
  }
  func.return
}
// CHECK-LABEL: func.func @reduce(%xs: !fa.array<i32>, %start: f32) {
// CHECK-NEXT:    %first = fa.reduce associative commutative %xs at loc("a.hywar":3:5) : (!fa.array<i32>) -> i32 {
// CHECK-NEXT:    ^bb0(%a: i32, %b: i32):
// CHECK-NEXT:      fa.yield %a : i32
// CHECK-NEXT:    }
// CHECK-NEXT:    %same = fa.reduce %xs init(%start : f32) : (!fa.array<i32>) -> f32 {
// CHECK-NEXT:    ^bb0(%c: f32, %d: i32):
// CHECK-NEXT:      fa.yield %c : f32
// CHECK-NEXT:    }
// CHECK-NEXT:    func.return
// CHECK-NEXT:  }

func.func @scan(%xs: !fa.array<i32>) {
  %firsts = fa.scan %xs : (!fa.array<i32>) -> !fa.array<i32> {
  ^bb0(%a: i32, %b: i32):
    fa.yield %a : i32
  }
  %lasts = fa.scan associative commutative %xs : (!fa.array<i32>) -> !fa.array<i32> {
  ^bb0(%c: i32, %d: i32):
    fa.yield %d : i32
  }
  func.return
}
// CHECK-LABEL: func.func @scan(%xs: !fa.array<i32>) {
// CHECK-NEXT:    %firsts = fa.scan %xs : (!fa.array<i32>) -> !fa.array<i32> {
// CHECK-NEXT:    ^bb0(%a: i32, %b: i32):
// CHECK-NEXT:      fa.yield %a : i32
// CHECK-NEXT:    }
// CHECK-NEXT:    %lasts = fa.scan associative commutative %xs : (!fa.array<i32>) -> !fa.array<i32> {
// CHECK-NEXT:    ^bb0(%c: i32, %d: i32):
// CHECK-NEXT:      fa.yield %d : i32
// CHECK-NEXT:    }
// CHECK-NEXT:    func.return
// CHECK-NEXT:  }

func.func @generate(%n: index, %x: i32, %keep: i1) {
  %all = fa.generate %n -> !fa.array<i32> {
  ^bb0(%i: index):
    fa.yield %x : i32
  }
  %some = fa.generate %n -> !fa.array<i32> attributes {note} {
  ^bb0(%j: index):
    fa.yield_if %keep, %x : i32
  }
  fa.generate %n {
  ^bb0(%k: index):
    fa.yield_if %keep
  }
  %counts = fa.generate_histogram %n bins %n -> !fa.array<i32> {
  ^bb0(%l: index):
    fa.yield %l : index
  }
  func.return
}
// CHECK-LABEL: func.func @generate(%n: index, %x: i32, %keep: i1) {
// CHECK-NEXT:    %all = fa.generate %n -> !fa.array<i32> {
// CHECK-NEXT:    ^bb0(%i: index):
// CHECK-NEXT:      fa.yield %x : i32
// CHECK-NEXT:    }
// CHECK-NEXT:    %some = fa.generate %n -> !fa.array<i32> attributes {note} {
// CHECK-NEXT:    ^bb0(%j: index):
// CHECK-NEXT:      fa.yield_if %keep, %x : i32
// CHECK-NEXT:    }
// CHECK-NEXT:    fa.generate %n {
// CHECK-NEXT:    ^bb0(%k: index):
// CHECK-NEXT:      fa.yield_if %keep
// CHECK-NEXT:    }
// CHECK-NEXT:    %counts = fa.generate_histogram %n bins %n -> !fa.array<i32> {
// CHECK-NEXT:    ^bb0(%l: index):
// CHECK-NEXT:      fa.yield %l : index
// CHECK-NEXT:    }
// CHECK-NEXT:    func.return
// CHECK-NEXT:  }

func.func @generate_reduce(%n: index, %x: i32, %keep: i1) {
  %plain = fa.generate_reduce %n init(%x : i32) -> i32 {
  ^bb0(%i: index):
    fa.yield %i : index
  } combine {
  ^bb0(%a: i32, %b: index):
    fa.yield %a : i32
  }
  %flagged = fa.generate_reduce associative commutative %n init(%x : i32) -> i32 {
  ^bb0(%j: index):
    fa.yield_if %keep, %x : i32
  } combine {
  ^bb0(%c: i32, %d: i32):
    fa.yield %d : i32
  }
  func.return
}
// CHECK-LABEL: func.func @generate_reduce(%n: index, %x: i32, %keep: i1) {
// CHECK-NEXT:    %plain = fa.generate_reduce %n init(%x : i32) -> i32 {
// CHECK-NEXT:    ^bb0(%i: index):
// CHECK-NEXT:      fa.yield %i : index
// CHECK-NEXT:    } combine {
// CHECK-NEXT:    ^bb0(%a: i32, %b: index):
// CHECK-NEXT:      fa.yield %a : i32
// CHECK-NEXT:    }
// CHECK-NEXT:    %flagged = fa.generate_reduce associative commutative %n init(%x : i32) -> i32 {
// CHECK-NEXT:    ^bb0(%j: index):
// CHECK-NEXT:      fa.yield_if %keep, %x : i32
// CHECK-NEXT:    } combine {
// CHECK-NEXT:    ^bb0(%c: i32, %d: i32):
// CHECK-NEXT:      fa.yield %d : i32
// CHECK-NEXT:    }
// CHECK-NEXT:    func.return
// CHECK-NEXT:  }

func.func @generate_scan(%n: index, %x: i32, %y: f32) {
  %xs, %ys = fa.generate_scan associative %n init(%x, %y : i32, f32) -> !fa.array<i32>, !fa.array<f32> {
  ^bb0(%i: index):
    fa.yield %x, %y : i32, f32
  } combine {
  ^bb0(%a: i32, %b: f32, %c: i32, %d: f32):
    fa.yield %a, %d : i32, f32
  }
  func.return
}
// CHECK-LABEL: func.func @generate_scan(%n: index, %x: i32, %y: f32) {
// CHECK-NEXT:    %xs, %ys = fa.generate_scan associative %n init(%x, %y : i32, f32) -> !fa.array<i32>, !fa.array<f32> {
// CHECK-NEXT:    ^bb0(%i: index):
// CHECK-NEXT:      fa.yield %x, %y : i32, f32
// CHECK-NEXT:    } combine {
// CHECK-NEXT:    ^bb0(%a: i32, %b: f32, %c: i32, %d: f32):
// CHECK-NEXT:      fa.yield %a, %d : i32, f32
// CHECK-NEXT:    }
// CHECK-NEXT:    func.return
// CHECK-NEXT:  }

func.func @string() {
  %empty = fa.string ""
  %word = fa.string "word"
  func.return
}
// CHECK-LABEL: func.func @string() {
// CHECK-NEXT:    %empty = fa.string ""
// CHECK-NEXT:    %word = fa.string "word"
// CHECK-NEXT:    func.return
// CHECK-NEXT:  }

func.func @changes(%xs: !fa.array<i32>, %rows: !fa.array<!fa.array<i32>>, %i: index, %x: i32) {
  %set = fa.update %xs[%i] = %x : !fa.array<i32>, i32 -> !fa.array<i32>
  %deep = fa.update %rows[%i, %i] = %x : !fa.array<!fa.array<i32>>, i32 -> !fa.array<!fa.array<i32>>
  %row = fa.update %rows[%i] = %xs : !fa.array<!fa.array<i32>>, !fa.array<i32> -> !fa.array<!fa.array<i32>>
  %longer = fa.append %xs, %x : (!fa.array<i32>, i32) -> !fa.array<i32>
  %wider = fa.append %rows[%i], %x : (!fa.array<!fa.array<i32>>, i32) -> !fa.array<!fa.array<i32>>
  %both = fa.extend %xs, %xs : (!fa.array<i32>, !fa.array<i32>) -> !fa.array<i32>
  %own = fa.own %xs : !fa.array<i32> -> !fa.array<i32>
  func.return
}
// CHECK-LABEL: func.func @changes(%xs: !fa.array<i32>, %rows: !fa.array<!fa.array<i32>>, %i: index, %x: i32) {
// CHECK-NEXT:    %set = fa.update %xs[%i] = %x : !fa.array<i32>, i32 -> !fa.array<i32>
// CHECK-NEXT:    %deep = fa.update %rows[%i, %i] = %x : !fa.array<!fa.array<i32>>, i32 -> !fa.array<!fa.array<i32>>
// CHECK-NEXT:    %row = fa.update %rows[%i] = %xs : !fa.array<!fa.array<i32>>, !fa.array<i32> -> !fa.array<!fa.array<i32>>
// CHECK-NEXT:    %longer = fa.append %xs, %x : (!fa.array<i32>, i32) -> !fa.array<i32>
// CHECK-NEXT:    %wider = fa.append %rows[%i], %x : (!fa.array<!fa.array<i32>>, i32) -> !fa.array<!fa.array<i32>>
// CHECK-NEXT:    %both = fa.extend %xs, %xs : (!fa.array<i32>, !fa.array<i32>) -> !fa.array<i32>
// CHECK-NEXT:    %own = fa.own %xs : !fa.array<i32> -> !fa.array<i32>
// CHECK-NEXT:    func.return
// CHECK-NEXT:  }

func.func @forall(%n: index, %xs: !fa.array<i32>, %y: f32) {
  fa.forall %n attributes {place.on_device} {
  ^bb0(%i: index):
    fa.yield
  }
  %ys, %last = fa.forall %n carrying(%xs : !fa.array<i32>) -> !fa.array<f32>, !fa.array<i32> {
  ^bb0(%j: index, %carried: !fa.array<i32>):
    fa.yield %y, %carried : f32, !fa.array<i32>
  }
  func.return
}
// CHECK-LABEL: func.func @forall(%n: index, %xs: !fa.array<i32>, %y: f32) {
// CHECK-NEXT:    fa.forall %n attributes {place.on_device} {
// CHECK-NEXT:    ^bb0(%i: index):
// CHECK-NEXT:      fa.yield
// CHECK-NEXT:    }
// CHECK-NEXT:    %ys, %last = fa.forall %n carrying(%xs : !fa.array<i32>) -> !fa.array<f32>, !fa.array<i32> {
// CHECK-NEXT:    ^bb0(%j: index, %carried: !fa.array<i32>):
// CHECK-NEXT:      fa.yield %y, %carried : f32, !fa.array<i32>
// CHECK-NEXT:    }
// CHECK-NEXT:    func.return
// CHECK-NEXT:  }

// CHECK-LABEL: func.func @rooms(
// CHECK-NEXT:    %roomy = fa.reserve %m, %n : !fa.array<!fa.array<i8>> -> !fa.array<!fa.array<i8>>
// CHECK-NEXT:    %new = fa.update fits %roomy[%n] = %row
func.func @rooms(%m: !fa.array<!fa.array<i8>>, %row: !fa.array<i8>, %n: index) {
  %roomy = fa.reserve %m, %n : !fa.array<!fa.array<i8>> -> !fa.array<!fa.array<i8>>
  %new = fa.update fits %roomy[%n] = %row : !fa.array<!fa.array<i8>>, !fa.array<i8> -> !fa.array<!fa.array<i8>>
  func.return
}
