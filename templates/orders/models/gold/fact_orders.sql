-- An order points at its customer as they were when they ordered. Before a customer's first
-- version, the first applies; a customer who has not been exported yet leaves the key null.
SELECT o.order_id, o.ordered_at::DATE AS day, c.customer_key, o.status, o.amount
FROM silver.orders AS o
LEFT JOIN gold.dim_customer AS c
       ON c.customer_id = o.customer_id
      AND (o.ordered_at >= c.effective_from OR c.is_first)
      AND (o.ordered_at < c.effective_to OR c.is_current)
