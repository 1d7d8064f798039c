SELECT ordered_at::DATE AS day,
       count(*) AS orders,
       count(DISTINCT customer_id) AS customers,
       sum(amount) AS revenue,
       coalesce(sum(amount) FILTER (tier_at_order = 'premium'), 0) AS premium_revenue
FROM silver.orders
WHERE status NOT IN ('cancelled', 'returned')
GROUP BY ALL
