; Constant expressions on lanes, which clang leaves when it packs small floats into registers.
define i32 @main() {
  %high = zext i16 extractelement (<2 x i16> bitcast (<1 x float> splat (float 1.0) to <2 x i16>), i32 1) to i32
  %pair = bitcast <2 x i16> insertelement (<2 x i16> bitcast (<1 x i32> splat (i32 7) to <2 x i16>), i16 1, i32 1) to i32
  %sum = add i32 %high, %pair
  %status = sub i32 %sum, 81799
  ret i32 %status
}
