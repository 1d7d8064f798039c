-- A person reaches a step only with the steps before it, on the same day.
WITH steps AS (
    SELECT person_id,
           event_time::DATE AS day,
           bool_or(event_type = 'view') AS viewed,
           bool_or(event_type = 'cart') AS carted,
           bool_or(event_type = 'purchase') AS purchased
    FROM silver.events
    WHERE person_id IS NOT NULL
    GROUP BY ALL
)
SELECT day,
       count(*) AS viewers,
       count(*) FILTER (carted) AS carters,
       count(*) FILTER (carted AND purchased) AS buyers,
       round(buyers / viewers, 3) AS conversion
FROM steps
WHERE viewed
GROUP BY day
