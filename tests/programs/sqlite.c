/* Fills an in-memory database and prints the results of joins, aggregates, windows and text functions. */
#include <stdio.h>
#include "sqlite3.h"

static const char script[] =
    "CREATE TABLE item(id INTEGER PRIMARY KEY, shelf INT, name TEXT, price REAL);"
    "CREATE TABLE shelf(id INTEGER PRIMARY KEY, label TEXT UNIQUE, moves INT DEFAULT 0);"
    "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 499)"
    "  INSERT INTO shelf(id, label) SELECT i, printf('shelf-%04x', i * 37) FROM n;"
    "WITH RECURSIVE n(i, r) AS (SELECT 1, 7 UNION ALL SELECT i + 1, (r * 1103515245 + 12345) % 2147483648"
    "  FROM n WHERE i < 120000) INSERT INTO item SELECT i, r / 7 % 500, hex(r), r % 100000 / 100.0 FROM n;"
    "CREATE INDEX by_name ON item(name);"
    "CREATE INDEX by_shelf ON item(shelf, price);"
    "CREATE TRIGGER moved AFTER UPDATE OF shelf ON item BEGIN"
    "  UPDATE shelf SET moves = moves + 1 WHERE id = new.shelf; END;"
    "SELECT count(*), sum(price), avg(price), min(name), max(name) FROM item;"
    "SELECT label, count(*), round(total(price), 2) FROM item JOIN shelf ON shelf.id = item.shelf"
    "  GROUP BY label ORDER BY 3 DESC LIMIT 5;"
    "UPDATE item SET shelf = (shelf * 3 + 1) % 500 WHERE id % 7 = 0;"
    "BEGIN; DELETE FROM item WHERE id % 3 = 0; ROLLBACK;"
    "DELETE FROM item WHERE name LIKE '%3939%';"
    "SELECT count(*), max(moves), (SELECT count(DISTINCT substr(name, 1, 8)) FROM item) FROM shelf;"
    "SELECT id, rank() OVER w, sum(price) OVER w FROM item WINDOW w AS (PARTITION BY shelf ORDER BY price, id)"
    "  ORDER BY 3 DESC, 1 LIMIT 5;"
    "SELECT json_extract(json_group_array(json_object('n', name, 'p', price)), '$[17]') FROM item WHERE id < 900;"
    "SELECT datetime(1700000000, 'unixepoch', '+400 days'), 9223372036854775807 + 1, 1e-7, CAST('12.5e3' AS REAL);"
    "PRAGMA integrity_check;";

static int print_row(void *unused, int count, char **values, char **names) {
  for (int i = 0; i < count; i++) printf("%s%c", values[i] ? values[i] : "NULL", i + 1 < count ? '|' : '\n');
  return 0;
}

int main(void) {
  sqlite3 *db;
  char *error = 0;
  if (sqlite3_open(":memory:", &db) != SQLITE_OK) return 1;
  if (sqlite3_exec(db, script, print_row, 0, &error) != SQLITE_OK) return fprintf(stderr, "%s\n", error), 2;
  return sqlite3_close(db);
}
