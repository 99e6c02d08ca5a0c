-- What happens once the snapshot is taken.
INSERT INTO orders VALUES (13, 1, -5.10, NULL);
UPDATE orders SET customer_id = 1, amount = 0.01 WHERE id = 11;
UPDATE customers SET tier = 'bronze' WHERE id = 3;
DELETE FROM customers WHERE id = 2;
UPDATE orders SET id = 14 WHERE id = 10;
ALTER TABLE customers ADD COLUMN credit numeric(8, 3);
INSERT INTO customers VALUES (4, 'Di', 'gold', 12.5);

INSERT INTO kinds (day, price, double, local_us) VALUES ('0001-01-01', 0, 'NaN', 'infinity');

INSERT INTO keyless VALUES (1);
UPDATE keyless SET n = 2;
TRUNCATE keyless;

-- Each row has one long value. The inserts are not recorded, for their size.
INSERT INTO toasted (id, body) SELECT 1, string_agg(md5(n::text), '') FROM generate_series(1, 500) n;
INSERT INTO toasted (id, raw) SELECT 2, string_agg(sha256(n::text::bytea), '') FROM generate_series(1, 500) n;
INSERT INTO toasted (id, words) SELECT 3, array_agg(md5(n::text)) FROM generate_series(1, 500) n;
INSERT INTO toasted (id, numbers) SELECT 4, array_agg(hashint4(n)) FROM generate_series(1, 5000) n;
INSERT INTO toasted (id, ids) SELECT 5, array_agg(md5(n::text)::uuid) FROM generate_series(1, 500) n;
INSERT INTO toasted (id, pairs) SELECT 6, hstore(array_agg(md5(n::text))) FROM generate_series(1, 500) n;
INSERT INTO toasted (id, doc) SELECT 7, jsonb_agg(md5(n::text)) FROM generate_series(1, 500) n;
UPDATE toasted SET n = 1;

-- The recording ends with this.
SELECT pg_logical_emit_message(true, 'end', '');
