; compile: -O2 --passes number --stop-after combine
; check: function @rebuilt
; check: G_RETURN %0
; check: function @taken_back
; check: G_RETURN %1
define <2 x float> @rebuilt(<2 x float> %v) {
  %x = extractelement <2 x float> %v, i32 0
  %y = extractelement <2 x float> %v, i32 1
  %half = insertelement <2 x float> poison, float %x, i32 0
  %whole = insertelement <2 x float> %half, float %y, i32 1
  ret <2 x float> %whole
}

define i32 @taken_back(i32 %x, i32 %y, <2 x i32> %v) {
  %half = insertelement <2 x i32> %v, i32 %x, i32 0
  %whole = insertelement <2 x i32> %half, i32 %y, i32 1
  %lane = extractelement <2 x i32> %whole, i32 1
  ret i32 %lane
}
