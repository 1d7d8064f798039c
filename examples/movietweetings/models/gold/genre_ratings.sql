-- A rating counts once for each of its movie's genres.
SELECT genre,
       count(DISTINCT movie_id) AS movies,
       count(*) AS ratings,
       round(avg(rating), 2) AS average_rating
FROM (SELECT movie_id, unnest(genres) AS genre FROM silver.movies)
JOIN silver.ratings USING (movie_id)
GROUP BY ALL
