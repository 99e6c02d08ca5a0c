-- A window's Top-N takes only ROW_NUMBER, which would miss ties. So it keeps more rows than ever tie, and only those are joined.
WITH counts AS (
    SELECT auction, COUNT(*) AS bids, window_start, window_end
    FROM TABLE(HOP(TABLE bid, DESCRIPTOR(event_time), INTERVAL '2' SECOND, INTERVAL '10' SECOND))
    GROUP BY auction, window_start, window_end
), best AS (
    SELECT auction, bids, window_start, window_end
    FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY window_start, window_end ORDER BY bids DESC) AS place FROM counts)
    WHERE place <= 10
), most AS (
    SELECT MAX(bids) AS bids, window_start, window_end FROM counts GROUP BY window_start, window_end
)
SELECT c.auction, c.bids,
    CAST(TIMESTAMPDIFF(SECOND, TIMESTAMP '1970-01-01 00:00:00', c.window_start) AS BIGINT) * 1000 AS window_start,
    CAST(TIMESTAMPDIFF(SECOND, TIMESTAMP '1970-01-01 00:00:00', c.window_end) AS BIGINT) * 1000 AS window_end
FROM best c JOIN most m ON c.window_start = m.window_start AND c.window_end = m.window_end AND c.bids = m.bids
