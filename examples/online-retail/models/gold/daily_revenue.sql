-- A cancellation has a negative quantity, so it subtracts itself.
SELECT invoice_date::DATE AS day,
       sum(quantity * unit_price) AS revenue,
       coalesce(sum(quantity * unit_price) FILTER (customer_id IS NULL), 0) AS guest_revenue,
       count(DISTINCT invoice_no) AS invoices,
       count(DISTINCT customer_id) AS known_customers
FROM silver.invoice_lines
WHERE invoice_no NOT LIKE 'A%'  -- Bad-debt adjustments are not sales.
GROUP BY ALL
