; compile: -O2 --passes flow --stop-after combine
; check: function @diamond
; check: G_SELECT
; check: function @guarded_division
; check: G_BRCOND
; check: G_UDIV
; check: function @guarded_load
; check: G_BRCOND
; check: G_LOAD
define i32 @diamond(i1 %c, i32 %x) {
  br i1 %c, label %yes, label %no
yes:
  %more = add i32 %x, 1
  br label %end
no:
  br label %end
end:
  %y = phi i32 [%more, %yes], [0, %no]
  ret i32 %y
}

define i32 @guarded_division(i1 %c, i32 %x) {
start:
  br i1 %c, label %yes, label %end
yes:
  %quotient = udiv i32 100, %x
  br label %end
end:
  %y = phi i32 [%quotient, %yes], [0, %start]
  ret i32 %y
}

define i32 @guarded_load(i1 %c, ptr %p) {
start:
  br i1 %c, label %yes, label %end
yes:
  %loaded = load i32, ptr %p
  br label %end
end:
  %y = phi i32 [%loaded, %yes], [0, %start]
  ret i32 %y
}
