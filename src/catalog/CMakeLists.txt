podium_layer(catalog base storage iceberg dep::sqlite3)
