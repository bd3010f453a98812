// RUN: ROUNDTRIP

func.func @format(%x: f32) {
  %length, %a, %b, %c = text.format %x : f32 -> i64, i64, i64
  func.return
}
// CHECK-LABEL: func.func @format(%x: f32) {
// CHECK-NEXT:    %length, %a, %b, %c = text.format %x : f32 -> i64, i64, i64
// CHECK-NEXT:    func.return
// CHECK-NEXT:  }

func.func @output(%line: !fa.array<i8>, %bytes: memref<?xi8>, %i: index, %n: index) {
  text.print %line
  text.write %bytes[%i, %n] : memref<?xi8>
  func.return
}
// CHECK-LABEL: func.func @output(%line: !fa.array<i8>, %bytes: memref<?xi8>, %i: index, %n: index) {
// CHECK-NEXT:    text.print %line
// CHECK-NEXT:    text.write %bytes[%i, %n] : memref<?xi8>
// CHECK-NEXT:    func.return
// CHECK-NEXT:  }

func.func @together(%x: i64) {
  text.begin
  %length, %a, %b, %c = text.format unsigned %x : i64 -> i64, i64, i64
  text.end
  func.return
}
// CHECK-LABEL: func.func @together(%x: i64) {
// CHECK-NEXT:    text.begin
// CHECK-NEXT:    %length, %a, %b, %c = text.format unsigned %x : i64 -> i64, i64, i64
// CHECK-NEXT:    text.end
// CHECK-NEXT:    func.return
// CHECK-NEXT:  }

func.func @show(%x: f32, %u: i8, %name: memref<?xi8>, %n: index) {
  text.show "{:8.3f} {unsigned:x} {:>9}"(%x, %u, %name, %n : f32, i8, memref<?xi8>, index)
  %line = text.render "{unsigned list}"(%name, %n : memref<?xi8>, index)
  text.show "done"
  text.flush
  func.return
}
// CHECK-LABEL: func.func @show(%x: f32, %u: i8, %name: memref<?xi8>, %n: index) {
// CHECK-NEXT:    text.show "{:8.3f} {unsigned:x} {:>9}"(%x, %u, %name, %n : f32, i8, memref<?xi8>, index)
// CHECK-NEXT:    %line = text.render "{unsigned list}"(%name, %n : memref<?xi8>, index)
// CHECK-NEXT:    text.show "done"
// CHECK-NEXT:    text.flush
// CHECK-NEXT:    func.return
// CHECK-NEXT:  }

func.func @input(%path: memref<?xi8>, %n: index) {
  %file = text.open %path, %n : memref<?xi8>
  %x = text.read %file : f32
  %u = text.read unsigned %file : i16
  func.return
}
// CHECK-LABEL: func.func @input(%path: memref<?xi8>, %n: index) {
// CHECK-NEXT:    %file = text.open %path, %n : memref<?xi8>
// CHECK-NEXT:    %x = text.read %file : f32
// CHECK-NEXT:    %u = text.read unsigned %file : i16
// CHECK-NEXT:    func.return
// CHECK-NEXT:  }
