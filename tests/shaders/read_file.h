/* Reads a whole file. The runner that includes this has defined DIE. */
#include <stdio.h>
#include <stdlib.h>

static void *read_file(const char *path, size_t *size) {
    FILE *f = fopen(path, "rb");
    if (!f || fseek(f, 0, SEEK_END)) DIE("cannot read %s", path);
    long n = ftell(f);
    if (n <= 0) DIE("%s is empty", path);
    rewind(f);
    void *data = malloc(n);
    if (!data || fread(data, 1, n, f) != (size_t)n) DIE("cannot read %s", path);
    fclose(f);
    *size = n;
    return data;
}
