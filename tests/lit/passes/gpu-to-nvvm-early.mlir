// RUN: gpu-opt %s -p gpu-to-nvvm | filecheck %s

// The launch is told which operand lets it start early.
// CHECK-LABEL: llvm.func @wave(
// CHECK-SAME:    llvmx.early_if = 1
// CHECK:         llvm.nvvm.griddepcontrol.wait
// CHECK-NEXT:    llvm.nvvm.griddepcontrol.launch.dependents

// A launch cannot know a value that each thread computes, so it starts in turn.
// CHECK-LABEL: llvm.func @computed(
// CHECK-NOT:     early_if
// CHECK-NOT:     griddepcontrol
"gpu.module"() <{sym_name = "kernels"}> ({
  "gpu.func"() <{function_type = (i32, i1) -> (), kernel}> ({
  ^bb0(%n: i32, %follows: i1):
    simt.await_previous %follows
    "gpu.return"() : () -> ()
  }) {sym_name = "wave"} : () -> ()
  "gpu.func"() <{function_type = (i32, i32) -> (), kernel}> ({
  ^bb0(%n: i32, %m: i32):
    %follows = arith.cmpi slt, %n, %m : i32
    simt.await_previous %follows
    "gpu.return"() : () -> ()
  }) {sym_name = "computed"} : () -> ()
}) : () -> ()
