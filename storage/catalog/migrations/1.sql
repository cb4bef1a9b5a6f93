-- Version 1: the tables and their seed, in SQL that Postgres and SQLite share.

-- The catalogue proper has the empty scope. A load test writes rows under a
-- scope of its own, which hide the catalogue's from that test alone. A deleted
-- item keeps its row, so that its version goes on rising if it returns.
CREATE TABLE stampede.items (
    id          BIGINT  NOT NULL,
    scope       TEXT    NOT NULL DEFAULT '',
    version     BIGINT  NOT NULL,
    name        TEXT    NOT NULL,
    price_cents BIGINT  NOT NULL,
    has_parts   BOOLEAN NOT NULL DEFAULT FALSE,
    deleted     BOOLEAN NOT NULL DEFAULT FALSE,
    accepted_us BIGINT  NOT NULL DEFAULT 0, -- of the last write-behind flush
    PRIMARY KEY (id, scope)
);

CREATE TABLE stampede.variants (
    item_id BIGINT NOT NULL, n INTEGER NOT NULL,
    sku TEXT NOT NULL, colour TEXT NOT NULL, size TEXT NOT NULL, stock BIGINT NOT NULL,
    PRIMARY KEY (item_id, n)
);

CREATE TABLE stampede.reviews (
    item_id BIGINT NOT NULL, n INTEGER NOT NULL,
    stars BIGINT NOT NULL, title TEXT NOT NULL, body TEXT NOT NULL,
    PRIMARY KEY (item_id, n)
);

CREATE TABLE stampede.attributes (
    item_id BIGINT NOT NULL, n INTEGER NOT NULL,
    kind TEXT NOT NULL, label TEXT NOT NULL, text TEXT NOT NULL, number BIGINT NOT NULL,
    PRIMARY KEY (item_id, n)
);

CREATE TABLE stampede.discounts (
    item_id BIGINT NOT NULL, n INTEGER NOT NULL,
    kind TEXT NOT NULL, number BIGINT NOT NULL,
    PRIMARY KEY (item_id, n)
);

CREATE TEMPORARY TABLE numbers AS
WITH RECURSIVE counter(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counter WHERE n < 10000)
SELECT n FROM counter;

INSERT INTO stampede.items (id, version, name, price_cents)
SELECT n, 1, 'Item ' || n, 100 + (n - 1) * 37 % 9900 FROM numbers;

INSERT INTO stampede.items (id, version, name, price_cents, has_parts)
SELECT 100000 + n, 1, 'Item ' || (100000 + n), 10000 + 100 * n, TRUE FROM numbers WHERE n <= 100;

CREATE TEMPORARY TABLE parts AS
SELECT 100000 + item.n AS id, part.n AS n
FROM (SELECT n FROM numbers WHERE n <= 100) item CROSS JOIN (SELECT n FROM numbers WHERE n <= 300) part
ORDER BY 1, 2;

INSERT INTO stampede.variants
SELECT id, n, 'SKU-' || id || '-' || n, 'colour ' || n % 12, 'size ' || n % 25, (id + 7 * n) % 50 FROM parts;

INSERT INTO stampede.reviews
SELECT id, n, 1 + (id + n) % 5, 'Generated review ' || n,
       replace('##########', '#', 'This is filler text for review ' || n || ' of item number ' || id || '. ')
FROM parts;

INSERT INTO stampede.attributes
SELECT id, n, CASE n % 2 WHEN 0 THEN 'text' ELSE 'number' END, 'attribute ' || n,
       CASE n % 2 WHEN 0 THEN 'value ' || id || '-' || n ELSE '' END, n % 2 * (id % 97 + n)
FROM parts;

INSERT INTO stampede.discounts
SELECT id, n, CASE n WHEN 1 THEN 'percent' ELSE 'cents' END, 5 * n FROM parts WHERE n <= 3;

DROP TABLE parts;
DROP TABLE numbers;
