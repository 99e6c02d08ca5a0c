-- The answer to each query, for SQLite, over the files in the folder data. A view's column "key" stands for
-- the record's key, and "rank" for a row's place in a list.
.mode tabs
CREATE TABLE person_lines (line);
CREATE TABLE auction_lines (line);
CREATE TABLE bid_lines (line);
CREATE TABLE side_lines (line);
.import data/person.jsonl person_lines
.import data/auction.jsonl auction_lines
.import data/bid.jsonl bid_lines
.import data/side.jsonl side_lines

CREATE TABLE person AS SELECT
    line ->> 'id' id, line ->> 'name' name, line ->> 'city' city, line ->> 'state' state, line ->> 'dateTime' dateTime
FROM person_lines;
CREATE TABLE auction AS SELECT
    line ->> 'id' id, line ->> 'itemName' itemName, line ->> 'description' description, line ->> 'initialBid' initialBid,
    line ->> 'reserve' reserve, line ->> 'dateTime' dateTime, line ->> 'expires' expires, line ->> 'seller' seller,
    line ->> 'category' category, line ->> 'extra' extra
FROM auction_lines;
CREATE TABLE bid AS SELECT
    line ->> 'auction' auction, line ->> 'bidder' bidder, line ->> 'price' price, line ->> 'channel' channel,
    line ->> 'url' url, line ->> 'dateTime' dateTime, line ->> 'extra' extra
FROM bid_lines;
CREATE TABLE side AS SELECT line ->> 'key' id, line ->> 'value' value FROM side_lines;

CREATE VIEW q0 AS SELECT * FROM bid;

CREATE VIEW q1 AS SELECT auction, bidder, price * 908 / 1000.0 price, dateTime, extra FROM bid;

CREATE VIEW q2 AS SELECT auction, price FROM bid WHERE auction % 123 = 0;

CREATE VIEW q3 AS SELECT a.id key, name, city, state, a.id
FROM auction a JOIN person p ON seller = p.id WHERE category = 10 AND state IN ('OR', 'ID', 'CA');

CREATE VIEW q9 AS SELECT
    a.id key, a.*, bidder, price, b.dateTime bid_dateTime, b.extra bid_extra
FROM auction a JOIN (
    SELECT b.*, row_number() OVER (PARTITION BY auction ORDER BY price DESC, b.dateTime) place
    FROM bid b JOIN auction a ON a.id = auction AND b.dateTime BETWEEN a.dateTime AND expires
) b ON a.id = auction AND place = 1;

CREATE VIEW q4 AS SELECT category key, avg(price) average FROM q9 GROUP BY category;

CREATE VIEW q5 AS SELECT auction, bids, window_start, window_start + 10000 window_end FROM (
    SELECT *, max(bids) OVER (PARTITION BY window_start) most FROM (
        SELECT auction, (dateTime / 2000 - hop.value) * 2000 window_start, count(*) bids
        FROM bid, generate_series(0, 4) hop GROUP BY 1, 2)
) WHERE bids = most;

CREATE VIEW q6 AS SELECT seller key, avg(price) average FROM (
    SELECT *, row_number() OVER (PARTITION BY seller ORDER BY expires DESC, id DESC) place FROM q9
) WHERE place <= 10 GROUP BY seller;

CREATE VIEW q7 AS SELECT auction, bidder, price, dateTime, extra FROM (
    SELECT *, max(price) OVER (PARTITION BY dateTime / 10000) highest FROM bid
) WHERE price = highest;

CREATE VIEW q8 AS SELECT DISTINCT p.id, name, p.dateTime / 10000 * 10000 window_start
FROM person p JOIN auction a ON seller = p.id AND a.dateTime / 10000 = p.dateTime / 10000;

CREATE VIEW q11 AS SELECT bidder, count(*) bids, min(dateTime) window_start, max(dateTime) window_end FROM (
    SELECT *, total(pause > 10000) OVER (PARTITION BY bidder ORDER BY dateTime) session FROM (
        SELECT *, dateTime - lag(dateTime) OVER (PARTITION BY bidder ORDER BY dateTime) pause FROM bid)
) GROUP BY bidder, session;

-- Which window a bid falls in depends on the clock, so this is the sum over a bidder's windows.
CREATE VIEW q12 AS SELECT bidder, count(*) bids FROM bid GROUP BY bidder;

CREATE VIEW q13 AS SELECT auction, bidder, price, dateTime, value FROM bid JOIN side ON id = auction % 10000;

CREATE VIEW q14 AS SELECT
    auction, bidder, price, dateTime, extra,
    CASE WHEN hour BETWEEN '08' AND '18' THEN 'dayTime' WHEN hour IN ('07', '19') THEN 'otherTime' ELSE 'nightTime' END bidTimeType,
    length(extra) - length(replace(extra, 'c', '')) c_counts
FROM (SELECT *, strftime('%H', dateTime / 1000, 'unixepoch') hour FROM q1) WHERE price > 1000000 AND price < 50000000;

CREATE VIEW ranked AS SELECT
    *, dateTime / 86400000 * 86400000 day, 1 + (price >= 10000) + (price >= 1000000) r
FROM bid;

-- Once for each channel, and once for all of them, under a null.
CREATE VIEW statistics AS SELECT
    part channel, max(strftime('%H:%M', dateTime / 1000, 'unixepoch')) minute, day window_start, day + 86400000 window_end,
    count(*) total_bids, sum(r = 1) rank1_bids, sum(r = 2) rank2_bids, sum(r = 3) rank3_bids,
    count(DISTINCT bidder) total_bidders, count(DISTINCT bidder) FILTER (WHERE r = 1) rank1_bidders,
    count(DISTINCT bidder) FILTER (WHERE r = 2) rank2_bidders, count(DISTINCT bidder) FILTER (WHERE r = 3) rank3_bidders,
    count(DISTINCT auction) total_auctions, count(DISTINCT auction) FILTER (WHERE r = 1) rank1_auctions,
    count(DISTINCT auction) FILTER (WHERE r = 2) rank2_auctions, count(DISTINCT auction) FILTER (WHERE r = 3) rank3_auctions
FROM (SELECT channel part, * FROM ranked UNION ALL SELECT NULL, * FROM ranked) GROUP BY part, day;

CREATE VIEW q15 AS SELECT
    window_start, window_end, total_bids, rank1_bids, rank2_bids, rank3_bids, total_bidders, rank1_bidders,
    rank2_bidders, rank3_bidders, total_auctions, rank1_auctions, rank2_auctions, rank3_auctions
FROM statistics WHERE channel IS NULL;

CREATE VIEW q16 AS SELECT * FROM statistics WHERE channel IS NOT NULL;

CREATE VIEW q17 AS SELECT
    auction, day window_start, day + 86400000 window_end,
    count(*) total_bids, sum(r = 1) rank1_bids, sum(r = 2) rank2_bids, sum(r = 3) rank3_bids,
    min(price) min_price, max(price) max_price, avg(price) avg_price, sum(price) sum_price
FROM ranked GROUP BY auction, day;

CREATE VIEW q18 AS SELECT bid.* FROM bid
JOIN (SELECT bidder, auction, max(dateTime) dateTime FROM bid GROUP BY 1, 2) USING (bidder, auction, dateTime);

CREATE VIEW q19 AS SELECT * FROM (
    SELECT auction key, *, row_number() OVER (PARTITION BY auction ORDER BY price DESC, dateTime) rank FROM bid
) WHERE rank <= 10;

CREATE VIEW q20 AS SELECT
    b.*, itemName, description, initialBid, reserve, expires, seller, category, a.dateTime auction_dateTime, a.extra auction_extra
FROM bid b JOIN auction a ON a.id = auction WHERE category = 10;

CREATE VIEW q21 AS SELECT * FROM (
    SELECT auction, bidder, price, channel, CASE
        WHEN channel LIKE 'apple' THEN '0' WHEN channel LIKE 'google' THEN '1'
        WHEN channel LIKE 'facebook' THEN '2' WHEN channel LIKE 'baidu' THEN '3'
        WHEN instr(url, '&channel_id=') THEN substr(url, instr(url, '&channel_id=') + 12)
    END channel_id FROM bid
) WHERE channel_id IS NOT NULL;

CREATE VIEW q22 AS SELECT auction, bidder, price, channel, parts ->> 3 dir1, parts ->> 4 dir2, parts ->> 5 dir3
FROM (SELECT *, '["' || replace(url, '/', '","') || '"]' parts FROM bid);
