podium_layer(engine base dep::duckdb)
