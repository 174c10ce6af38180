/* Runs a Lua script that covers the interpreter loop, strings, tables, floats, coroutines and errors. */
#include <stdio.h>
#include "lauxlib.h"
#include "lualib.h"

static const char script[] =
    "local function fib(n) if n < 2 then return n end return fib(n - 1) + fib(n - 2) end\n"
    "print('fib', fib(30))\n"
    "local seed = 42\n"
    "local function random(n) seed = (seed * 6364136223846793005 + 1442695040888963407); return (seed >> 33) % n end\n"
    "local t = {}\n"
    "for i = 1, 100000 do t[i] = random(1000000) end\n"
    "table.sort(t, function(a, b) return a > b end)\n"
    "print('sorted', t[1], t[50000], t[#t])\n"
    "local words = {}\n"
    "for i = 1, 50000 do words[#words + 1] = string.format('%x:%5.2f', random(65536), i / 7) end\n"
    "local text = table.concat(words, ' ')\n"
    "print('text', #text, select(2, text:gsub('%a+', string.upper)), text:find('ff:%s*%d+'))\n"
    "local sum = 0.0\n"
    "for i = 1, 500000 do sum = sum + math.tan(i % 100 / 100) * math.sqrt(i) // 1 + 2 ^ (i % 5) % 3 end\n"
    "print('float', string.format('%.6f', sum), math.tointeger(2 ^ 53), 7 // 0.0, -7 % 3, 1e308 * 10)\n"
    "local squares = coroutine.wrap(function() for i = 1, 100000 do coroutine.yield(i * i) end end)\n"
    "local total = 0\n"
    "for i = 1, 100000 do total = total ~ squares() end\n"
    "print('coroutine', total)\n"
    "local caught = 0\n"
    "for i = 1, 50000 do if not pcall(error, {i}) then caught = caught + 1 end end\n"
    "print('errors', caught, pcall(function() return 1 // 0 end))\n"
    "local function tree(d) if d == 0 then return {} end return {tree(d - 1), tree(d - 1)} end\n"
    "local function count(n) return n[1] and 1 + count(n[1]) + count(n[2]) or 1 end\n"
    "print('tree', count(tree(17)), string.unpack('<i3d', string.pack('<i3d', -5, 0.1)), utf8.char(955, 8364))\n"
    "print('dump', load(string.dump(function(a) return a * 6 end))(7))\n";

int main(void) {
  lua_State *lua = luaL_newstate();
  luaL_openlibs(lua);
  int failed = luaL_dostring(lua, script);
  if (failed) fprintf(stderr, "%s\n", lua_tostring(lua, -1));
  lua_close(lua);
  return failed;
}
