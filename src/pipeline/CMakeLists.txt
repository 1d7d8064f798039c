podium_layer(pipeline silver gold features dep::curl)
