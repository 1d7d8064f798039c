SELECT customer_id,
       min(invoice_date) AS first_invoice_at,
       max(invoice_date) AS last_invoice_at,
       count(DISTINCT invoice_no) FILTER (invoice_no NOT LIKE 'C%') AS orders,
       count(DISTINCT invoice_no) FILTER (invoice_no LIKE 'C%') AS cancellations,
       sum(quantity * unit_price) AS revenue
FROM silver.invoice_lines
WHERE customer_id IS NOT NULL
GROUP BY ALL
