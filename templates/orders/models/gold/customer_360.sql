-- The left join keeps customers who have never ordered.
SELECT c.customer_id,
       c.email,
       c.country,
       c.tier,
       c.signed_up_on,
       count(o.order_id) AS orders,
       count(*) FILTER (o.status = 'cancelled') AS cancelled,
       count(*) FILTER (o.status = 'returned') AS returned,
       coalesce(sum(o.amount) FILTER (o.status NOT IN ('cancelled', 'returned')), 0) AS revenue,
       min(o.ordered_at) AS first_order_at,
       max(o.ordered_at) AS last_order_at
FROM silver.customers AS c
LEFT JOIN silver.orders AS o USING (customer_id)
WHERE c.is_current
GROUP BY ALL
