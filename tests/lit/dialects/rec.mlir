// RUN: ROUNDTRIP

func.func @records(%x: i32, %y: f32) {
  %unit = rec.make() : () -> tuple<>
  %pair = rec.make(%x, %y) : (i32, f32) -> tuple<i32, f32>
  %second = rec.get %pair[1] : tuple<i32, f32> -> f32
  func.return
}
// CHECK-LABEL: func.func @records(%x: i32, %y: f32) {
// CHECK-NEXT:    %unit = rec.make() : () -> tuple<>
// CHECK-NEXT:    %pair = rec.make(%x, %y) : (i32, f32) -> tuple<i32, f32>
// CHECK-NEXT:    %second = rec.get %pair[1] : tuple<i32, f32> -> f32
// CHECK-NEXT:    func.return
// CHECK-NEXT:  }

func.func @boxes(%x: i32, %y: f32) {
  %empty = rec.box()
  %full = rec.box(%x, %y : i32, f32)
  rec.unbox %empty
  %a, %b = rec.unbox %full : i32, f32
  func.return
}
// CHECK-LABEL: func.func @boxes(%x: i32, %y: f32) {
// CHECK-NEXT:    %empty = rec.box()
// CHECK-NEXT:    %full = rec.box(%x, %y : i32, f32)
// CHECK-NEXT:    rec.unbox %empty
// CHECK-NEXT:    %a, %b = rec.unbox %full : i32, f32
// CHECK-NEXT:    func.return
// CHECK-NEXT:  }

func.func private @type(!rec.box) -> ()
// CHECK-LABEL: func.func private @type(!rec.box) -> ()

func.func @cells(%x: i32, %y: f32) {
  %empty = rec.cell()
  %full = rec.cell(%x, %y : i32, f32)
  rec.load %empty
  %a, %b = rec.load %full : i32, f32
  rec.store %empty()
  rec.store %full(%a, %b : i32, f32)
  func.return
}
// CHECK-LABEL: func.func @cells(%x: i32, %y: f32) {
// CHECK-NEXT:    %empty = rec.cell()
// CHECK-NEXT:    %full = rec.cell(%x, %y : i32, f32)
// CHECK-NEXT:    rec.load %empty
// CHECK-NEXT:    %a, %b = rec.load %full : i32, f32
// CHECK-NEXT:    rec.store %empty()
// CHECK-NEXT:    rec.store %full(%a, %b : i32, f32)
// CHECK-NEXT:    func.return
// CHECK-NEXT:  }
