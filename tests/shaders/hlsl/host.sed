# Rewrites the syntax of HLSL as C++ for host.h.
s/ : register\([ut]([0-9]+)\);/{\1};/
s/ : (SV_\w+)/ = \1/g
s/\[numthreads\((.*)\)\]/const uint3 host::threads = {\1};/
s/\[(unroll|loop|branch|flatten)\]//g
s/\b(in)?out (\w+) /\2 \&/g
s/^void main\(/void shader(/
s/^static (u?int|float|bool)/thread_local \1/
$a void host::invoke() { shader(); }
$a }
