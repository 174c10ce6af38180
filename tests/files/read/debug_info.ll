; Metadata and attributes that do not change the meaning are skipped.
; compile: --stop-after read
; check: nsw G_ADD
; not: dbg
define dso_local noundef range(i32 0, 9) i32 @next(i32 noundef %x) local_unnamed_addr #0 !dbg !3 {
    #dbg_value(i32 %x, !4, !DIExpression(DW_OP_plus_uconst, 1), !5)
  %y = add nsw i32 %x, 1, !dbg !5
  ret i32 %y, !dbg !5
}

attributes #0 = { nounwind memory(none) "frame-pointer"="all" }
!3 = distinct !DISubprogram(name: "next }", line: 1)
!4 = !DILocalVariable(name: "x", arg: 1, scope: !3)
!5 = !DILocation(line: 1, column: 2, scope: !3)
