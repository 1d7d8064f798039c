SELECT o.order_id,
       o.customer_id,
       o.order_date,
       o.status,
       coalesce(sum(p.amount) FILTER (p.payment_method = 'credit_card'), 0) AS credit_card_amount,
       coalesce(sum(p.amount) FILTER (p.payment_method = 'coupon'), 0) AS coupon_amount,
       coalesce(sum(p.amount) FILTER (p.payment_method = 'bank_transfer'), 0) AS bank_transfer_amount,
       coalesce(sum(p.amount) FILTER (p.payment_method = 'gift_card'), 0) AS gift_card_amount,
       coalesce(sum(p.amount), 0) AS amount
FROM silver.orders AS o
LEFT JOIN silver.payments AS p USING (order_id)
GROUP BY ALL
