-- current_date is the run's clock, so old interactions drop out when the date changes.
SELECT person_id,
       item_id,
       count(*) FILTER (event_type = 'view') AS views,
       count(*) FILTER (event_type = 'cart') AS carts,
       count(*) FILTER (event_type = 'purchase') AS purchases,
       coalesce(sum(amount) FILTER (event_type = 'purchase'), 0) AS spend,
       max(event_time) AS last_seen
FROM silver.events
WHERE event_time >= current_date - INTERVAL 90 DAY
  AND person_id IS NOT NULL
  AND item_id IS NOT NULL
GROUP BY ALL
