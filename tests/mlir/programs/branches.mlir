// Two ways out of a loop, and a value that is defined within it.
func.func @find(%xs: memref<?xi32>, %x: i32) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %xs, %c0 : memref<?xi32>
  cf.br ^head(%c0 : index)
^head(%i: index):
  %more = arith.cmpi slt, %i, %n : index
  cf.cond_br %more, ^body, ^none
^body:
  %v = memref.load %xs[%i] : memref<?xi32>
  %hit = arith.cmpi eq, %v, %x : i32
  %next = arith.addi %i, %c1 : index
  cf.cond_br %hit, ^found, ^head(%next : index)
^found:
  return %next : index
^none:
  return %c0 : index
^unreached:
  cf.br ^found
}

// A cycle with two ways in.
func.func @irreducible(%n: i32, %odd: i1) -> i32 {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c3 = arith.constant 3 : i32
  cf.cond_br %odd, ^add(%n, %c1 : i32, i32), ^triple(%n, %c1 : i32, i32)
^add(%k: i32, %x: i32):
  %sum = arith.addi %x, %k : i32
  %less = arith.subi %k, %c1 : i32
  %over = arith.cmpi sle, %less, %c0 : i32
  cf.cond_br %over, ^end(%sum : i32), ^triple(%less, %sum : i32, i32)
^triple(%l: i32, %y: i32):
  %product = arith.muli %y, %c3 : i32
  cf.br ^add(%l, %product : i32, i32)
^end(%r: i32):
  return %r : i32
}

func.func @classify(%xs: memref<?xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %xs, %c0 : memref<?xi32>
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    func.call @classify_one(%xs, %i) : (memref<?xi32>, index) -> ()
    scf.reduce
  }
  return
}

func.func private @classify_one(%xs: memref<?xi32>, %i: index) {
  %x = memref.load %xs[%i] : memref<?xi32>
  %ten = arith.constant 10 : i32
  cf.switch %x : i32, [
    default: ^store(%ten : i32),
    -1: ^double(%ten : i32),
    2: ^double(%x : i32),
    3: ^skip
  ]
^double(%y: i32):
  %twice = arith.addi %y, %y : i32
  cf.br ^store(%twice : i32)
^store(%z: i32):
  memref.store %z, %xs[%i] : memref<?xi32>
  cf.br ^skip
^skip:
  return
}

// The arguments of a block trade places, and are arrays.
func.func @trade(%a: memref<2xi32>, %b: memref<2xi32>, %n: i32) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  cf.br ^loop(%a, %b, %n : memref<2xi32>, memref<2xi32>, i32)
^loop(%from: memref<2xi32>, %to: memref<2xi32>, %k: i32):
  %x = memref.load %from[%c0] : memref<2xi32>
  %y = arith.addi %x, %k : i32
  memref.store %y, %to[%c0] : memref<2xi32>
  %less = arith.subi %k, %one : i32
  %over = arith.cmpi eq, %less, %zero : i32
  cf.cond_br %over, ^end, ^loop(%to, %from, %less : memref<2xi32>, memref<2xi32>, i32)
^end:
  cf.assert %over, "the loop has ended"
  return
}
