-- A model can read another model. Podium builds them in order.
SELECT customer_id,
       tier,
       orders - cancelled - returned AS kept_orders,
       revenue AS lifetime_value,
       (revenue / kept_orders)::DECIMAL(12, 2) AS average_order_value,
       ntile(5) OVER (ORDER BY revenue DESC, customer_id) AS quintile  -- 1 spends the most.
FROM gold.customer_360
WHERE orders > cancelled + returned
