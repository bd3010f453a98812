// Pi, as the integral of 4 / (1 + x * x) from 0 to 1: a parallel reduction in upstream MLIR.
//
//   gpu-run examples/pi.mlir 100000000

func.func @pi(%n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %half = arith.constant 0.5 : f64
  %one = arith.constant 1.0 : f64
  %four = arith.constant 4.0 : f64
  %steps = arith.index_cast %n : index to i64
  %count = arith.sitofp %steps : i64 to f64
  %width = arith.divf %one, %count : f64
  %sum = scf.parallel (%i) = (%c0) to (%n) step (%c1) init (%zero) -> f64 {
    %step = arith.index_cast %i : index to i64
    %left = arith.sitofp %step : i64 to f64
    %middle = arith.addf %left, %half : f64
    %x = arith.mulf %middle, %width : f64
    %below = math.fma %x, %x, %one : f64
    %height = arith.divf %four, %below : f64
    scf.reduce(%height : f64) {
    ^bb0(%a: f64, %b: f64):
      %total = arith.addf %a, %b : f64
      scf.reduce.return %total : f64
    }
  }
  %area = arith.mulf %sum, %width : f64
  return %area : f64
}
