-- A window's Top-N takes only ROW_NUMBER, which would miss ties. So it keeps more rows than ever tie, and only those are joined.
WITH bids AS (
    SELECT * FROM TABLE(TUMBLE(TABLE bid, DESCRIPTOR(event_time), INTERVAL '10' SECOND))
), best AS (
    SELECT auction, bidder, price, `dateTime`, extra, window_start, window_end
    FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY window_start, window_end ORDER BY price DESC) AS place FROM bids)
    WHERE place <= 50
), highest AS (
    SELECT MAX(price) AS price, window_start, window_end FROM bids GROUP BY window_start, window_end
)
SELECT b.auction, b.bidder, b.price, b.`dateTime`, b.extra
FROM best b JOIN highest h ON b.window_start = h.window_start AND b.window_end = h.window_end AND b.price = h.price
