SELECT movie_id,
       title,
       year,
       genres,
       count(*) AS ratings,
       round(avg(rating), 2) AS average_rating
FROM silver.ratings
JOIN silver.movies USING (movie_id)
GROUP BY ALL
