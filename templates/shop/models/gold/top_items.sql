WITH activity AS (
    SELECT item_id,
           count(*) FILTER (event_type = 'view') AS views,
           count(*) FILTER (event_type = 'purchase') AS purchases,
           coalesce(sum(amount) FILTER (event_type = 'purchase'), 0) AS revenue
    FROM silver.events
    GROUP BY item_id
)
-- silver.items has a row for each version of an item, so take the current one.
SELECT item_id, category, price, views, purchases, revenue
FROM activity
JOIN silver.items USING (item_id)
WHERE is_current
ORDER BY revenue DESC, item_id
LIMIT 100
