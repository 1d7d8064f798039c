-- person_id counts a buyer once, before and after logging in.
SELECT event_time::DATE AS day,
       category,
       sum(amount) AS revenue,
       count(DISTINCT person_id) AS buyers
FROM silver.events
WHERE event_type = 'purchase'
GROUP BY ALL
