long count(long, long);

static long expected(long at, long end) {
    long sum = 0, round = 0, start = at;
    do {
        round++;
        sum += ((at + 2) * at + 2 * round) ^ (start + 3 * round + (unsigned char)(2 * round));
        at += 2;
    } while (at < end);
    return sum + at - 2;
}

int main(void) {
    return count(0, 1) != expected(0, 1) || count(-7, 900) != expected(-7, 900);
}
