#include <string.h>

void parts(const int *, int *);

int main(void) {
    const int from[8] = {1, 2, 3, 4, 5, 6, 7, 8}, expected[16] = {5, 6, 7, 8, 1, 2, 3, 4, 5, 6, 7, 8, 2, 3, 4, 5};
    int to[16];
    parts(from, to);
    return memcmp(to, expected, sizeof to) != 0;
}
