// RUN: gpu-opt %s --split-input-file --verify-diagnostics | filecheck %s

// CHECK: @weights : memref<2xf32> = dense<[1.000000e+00, 2.000000e+00]>
memref.global constant @weights : memref<2xf32> = dense_resource<weights>
// CHECK: arith.constant dense<[7, -1]> : tensor<2xi16>
%bias = arith.constant dense_resource<bias> : tensor<2xi16>
{-# dialect_resources: {builtin: {weights: "0x040000000000803F00000040", bias: "0x020000000700FFFF"}} #-}

// -----

// expected-error @below {{the file does not hold the elements of '__elided__', a tensor<2xi16>}}
%bias = arith.constant dense_resource<__elided__> : tensor<2xi16>
