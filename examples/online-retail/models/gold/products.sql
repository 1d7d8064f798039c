-- Lines with no price are stock corrections, and their descriptions are notes such as "damaged".
SELECT stock_code,
       arg_max(description, (invoice_date, description)) AS latest_description,
       sum(quantity)::BIGINT AS units,
       sum(quantity * unit_price) AS revenue
FROM silver.invoice_lines
WHERE unit_price > 0 AND invoice_no NOT LIKE 'A%'
GROUP BY ALL
