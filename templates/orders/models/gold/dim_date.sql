WITH days AS (
    SELECT unnest(generate_series(min(ordered_at::DATE), max(ordered_at::DATE), INTERVAL 1 DAY))::DATE AS day
    FROM silver.orders
)
SELECT day,
       year(day) AS year,
       quarter(day) AS quarter,
       month(day) AS month,
       dayname(day) AS weekday,
       isodow(day) >= 6 AS is_weekend
FROM days
