// REQUIRES: spirv-tools
// RUN: gpu-opt %s -p '' -t spirv -o %t.spv && spirv-val %t.spv && spirv-dis %t.spv | filecheck %s

// Left to itself, LLVM's back end merges each pair into one `and` of operands of two widths.
"gpu.module"() <{sym_name = "kernels"}> ({
  // CHECK: OpUConvert %ushort
  // CHECK: OpUConvert %uint
  llvm.func @low_half(%x: i64) -> i32 {
    %narrow = llvm.trunc %x : i64 to i16
    %wide = llvm.zext %narrow : i16 to i32
    llvm.return %wide : i32
  }
  // CHECK: OpSelect %uchar
  llvm.func @low_bit(%x: i32) -> i8 {
    %narrow = llvm.trunc %x : i32 to i1
    %wide = llvm.zext %narrow : i1 to i8
    llvm.return %wide : i8
  }
}) {llvmx.arch = "spirv64"} : () -> ()
