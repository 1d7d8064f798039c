-- A customer who has never ordered gets nulls. Returned orders count towards lifetime value.
SELECT c.customer_id,
       c.first_name,
       c.last_name,
       min(o.order_date) AS first_order,
       max(o.order_date) AS most_recent_order,
       nullif(count(o.order_id), 0) AS number_of_orders,
       sum(o.amount) AS customer_lifetime_value
FROM silver.customers AS c
LEFT JOIN gold.orders AS o USING (customer_id)
GROUP BY ALL
