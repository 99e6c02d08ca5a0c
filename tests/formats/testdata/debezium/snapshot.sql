-- What the database holds when Debezium starts.
CREATE EXTENSION hstore;

CREATE TABLE customers (id int PRIMARY KEY, name text, tier text);
INSERT INTO customers VALUES (1, 'Ana', 'gold'), (2, 'Bo', 'silver'), (3, 'Zoë', 'silver');

CREATE TABLE orders (id bigint PRIMARY KEY, customer_id int, amount numeric(10, 2), placed date);
INSERT INTO orders VALUES (10, 1, 19.99, '2024-01-31'), (11, 2, 0.05, '2024-02-29'), (12, 3, 100.00, '1969-12-31');

-- A column of each type that needs converting, and a key of two.
CREATE TABLE kinds (
    day date, price numeric(6, 2),
    any_scale numeric, wide numeric(38, 10), prices numeric(6, 2)[], single real, double float8, raw bytea,
    clock_ms time(3), clock_us time, local_ms timestamp(3), local_us timestamp, instant timestamptz,
    id uuid, doc jsonb, paid boolean,
    PRIMARY KEY (day, price));
INSERT INTO kinds VALUES (
    '2024-01-31', -1.50,
    3.14159, 1234567890123456789012345678.0123456789, '{1.10,NULL}', 0.1, 2, '\x00ff',
    '13:45:00.25', '13:45:00.000001', '1969-12-31 23:59:59.999', '2024-01-31 13:45:00.25', '2024-01-31 14:45:00.25+01',
    '123e4567-e89b-12d3-a456-426614174000', '{"a": 1}', true);

-- PostgreSQL stores long values apart (TOAST), and leaves them out of an update that does not change them.
CREATE TABLE toasted (
    id int PRIMARY KEY, n int,
    body text, raw bytea, words text[], numbers int[], ids uuid[], pairs hstore, doc jsonb);

CREATE TABLE keyless (n int);
ALTER TABLE keyless REPLICA IDENTITY FULL;
