# Chains of insertvalue and of aliases take linear time and memory, and older values of a chain stay as they were.
ulimit -d 1000000
ulimit -t 30
awk 'BEGIN {
  t = "[30000 x i32]"
  print "define i32 @main(i32 %n) {\n  %v0 = insertvalue " t " zeroinitializer, i32 %n, 0"
  for (i = 1; i < 30000; i++) print "  %v" i " = insertvalue " t " %v" i - 1 ", i32 " i ", " i "\n  %e" i " = extractvalue " t " %v" i ", " i - 1
  print "  %fork = insertvalue " t " %v10, i32 -5, 11"
  print "  %a = extractvalue " t " %v29999, 11\n  %b = extractvalue " t " %v10, 11\n  %c = extractvalue " t " %fork, 11"
  print "  %d = extractvalue " t " %fork, 12\n  %ab = add i32 %a, %b\n  %cd = add i32 %c, %d\n  %s = add i32 %ab, %cd"
  print "  %t = add i32 %s, %e29999\n  %r = icmp ne i32 %t, 30004\n  %z = zext i1 %r to i32\n  ret i32 %z\n}"
}' > values.ll
$BACKEND values.ll -o values.o
gcc values.o -o t
./t
awk 'BEGIN {
  print "@a0 = global [200001 x i8] zeroinitializer"
  for (i = 200000; i > 0; i--) print "@a" i " = alias i8, getelementptr (i8, ptr @a" i - 1 ", i64 1)"
}' > aliases.ll
$BACKEND aliases.ll -o aliases.o
nm aliases.o | grep '0030d40 B a200000'
printf '@a = alias i8, ptr @b\n@b = alias i8, ptr @a\n' > cycle.ll
refuses 'leads to no definition' $BACKEND cycle.ll -o cycle.o
awk 'BEGIN { print "define void @f(ptr %p) {"; for (i = 0; i < 1000; i++) print "  %v" i " = load [30000 x i8], ptr %p"; print "  ret void\n}" }' > copies.ll
refuses 'members of aggregate values' $BACKEND copies.ll -o copies.o
awk 'BEGIN {
  print "define void @f(<4096 x i8> %v) {"
  for (i = 0; i < 20000; i++) print "  %v" i " = shufflevector <4096 x i8> %v, <4096 x i8> %v, <4096 x i32> zeroinitializer"
  print "  ret void\n}"
}' > masks.ll
refuses 'more than 8388608 lanes' $BACKEND masks.ll -o masks.o
