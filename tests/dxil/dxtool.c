/* A server for Microsoft's dxil.dll and dxcompiler.dll. It is a Windows program, and runs under Wine.
 *
 * A request on standard input is a line, "SIZE VERB [ARGUMENTS]", and then SIZE bytes:
 *
 *   sign                     validate a container, and give it back signed
 *   disassemble              a container
 *   assemble                 LLVM 3.7 assembly
 *   compile PROFILE OPTIONS  HLSL whose entry point is "main"
 *
 * The reply is a line, "SIZE ok" or "SIZE error", and then the result or the messages.
 */
#include <fcntl.h>
#include <io.h>
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

#define DIE(...) (fprintf(stderr, "dxtool: " __VA_ARGS__), fputc('\n', stderr), exit(2))

/* A COM object is a pointer to a table of functions. These are the slots used. */
typedef struct { void **table; } Object;
enum { RELEASE = 2, POINTER = 3, SIZE_OF = 4, STATUS = 3, RESULT = 4, ERRORS = 5 };
enum { VALIDATE = 3, ASSEMBLE = 3, COMPILE = 3, DISASSEMBLE = 5, SIGN_IN_PLACE = 1 };
#define CALL(type, object, slot, ...) ((type (*)())(object)->table[slot])(object, ##__VA_ARGS__)

static Object *create(const char *dll, const wchar_t *class_id, const wchar_t *interface_id) {
    HMODULE module = LoadLibraryA(dll);
    HRESULT (*make)() = module ? (void *)GetProcAddress(module, "DxcCreateInstance") : NULL;
    if (!make) DIE("cannot load %s", dll);
    GUID class, interface_;
    IIDFromString(class_id, &class);
    IIDFromString(interface_id, &interface_);
    Object *object;
    if (FAILED(make(&class, &interface_, &object))) DIE("%s has no class %ls", dll, class_id);
    return object;
}

/* The bytes of the request, as an IDxcBlob. */
static char *data;
static size_t size;
static HRESULT query(Object *self, const GUID *id, void **out) { return (void)self, (void)id, *out = NULL, E_NOINTERFACE; }
static ULONG count(void) { return 1; }
static void *pointer(void) { return data; }
static size_t length(void) { return size; }
static Object input = {(void *[]){query, count, count, pointer, length}};

static void reply(const char *word, Object *blob) {
    size_t bytes = blob ? CALL(size_t, blob, SIZE_OF) : 0;
    printf("%lu %s\n", (unsigned long)bytes, word);
    if (blob) fwrite(CALL(char *, blob, POINTER), 1, bytes, stdout), CALL(ULONG, blob, RELEASE);
    fflush(stdout);
}

int main(void) {
    _setmode(0, _O_BINARY), _setmode(1, _O_BINARY);
    Object *validator = create("dxil.dll", L"{8ca3e215-f728-4cf3-8cdd-88af917587a1}", L"{a6e82bd2-1fd7-4826-9811-2857e797f49a}");
    Object *compiler = create("dxcompiler.dll", L"{73e22d93-e6ce-47f3-b5bf-f0664f39c1b0}", L"{8c210bf3-011f-4422-8d70-6f9acb8db617}");
    Object *assembler = create("dxcompiler.dll", L"{d728db68-f903-4f80-94cd-dccf76ec7151}", L"{091f7a26-1c1f-4948-904b-e6e3a8a771d5}");
    for (char line[512]; fgets(line, sizeof line, stdin); free(data)) {
        wchar_t wide[512], *words[256];
        int n = 0;
        mbstowcs(wide, line, 512);
        for (wchar_t *word = wcstok(wide, L" \n"); word; word = wcstok(NULL, L" \n")) words[n++] = word;
        size = strtoul(line, NULL, 10);
        data = calloc(size + 1, 1);
        if (n < 2 || !data || fread(data, 1, size, stdin) != size) DIE("a request is cut short");

        Object *operation = NULL, *out = NULL;
        HRESULT status;
        if (!wcscmp(words[1], L"sign")) {
            status = CALL(HRESULT, validator, VALIDATE, &input, SIGN_IN_PLACE, &operation);
            out = &input;
        } else if (!wcscmp(words[1], L"disassemble")) {
            status = CALL(HRESULT, compiler, DISASSEMBLE, &input, &out);
        } else if (!wcscmp(words[1], L"assemble")) {
            status = CALL(HRESULT, assembler, ASSEMBLE, &input, &operation);
        } else if (!wcscmp(words[1], L"compile") && n > 2) {
            status = CALL(HRESULT, compiler, COMPILE, &input, L"shader.hlsl", L"main", words[2], words + 3, n - 3, NULL, 0, NULL, &operation);
        } else {
            DIE("unknown request: %s", line);
        }
        if (operation) {
            CALL(HRESULT, operation, STATUS, &status);
            if (FAILED(status) || !out) CALL(HRESULT, operation, FAILED(status) ? ERRORS : RESULT, &out);
            CALL(ULONG, operation, RELEASE);
        }
        reply(FAILED(status) ? "error" : "ok", out);
    }
    return 0;
}
