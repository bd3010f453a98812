// RUN: gpu-opt %s --split-input-file --print-debuginfo | filecheck %s

// CHECK: arith.constant 1 : i32 loc("{{.*}}locations.mlir":4:1)
%a = arith.constant 1 : i32

// CHECK: arith.constant 2 : i32 loc("kept.hywar":7:9)
%b = arith.constant 2 : i32 loc("kept.hywar":7:9)

// -----

// CHECK: arith.constant 3 : i32 loc("{{.*}}locations.mlir":12:5)
    %c = arith.constant 3 : i32
