-- A slowly changing dimension: one row per version of a customer.
SELECT md5(customer_id || '@' || effective_from) AS customer_key,  -- The same in every rebuild.
       customer_id,
       email,
       country,
       tier,
       effective_from,
       effective_to,
       is_current,
       effective_from = min(effective_from) OVER (PARTITION BY customer_id) AS is_first
FROM silver.customers
